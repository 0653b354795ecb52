/*
 * A map from an object's number to a few bytes, at a cost of about two more bytes for each object.
 * Objects are added in any order, then the store is indexed once, and then it is only read.
 *
 * The numbers are divided into regions. A region is a list of records in order of number, each with
 * the distance from the one before. Most collectors dump the heap in that order. ZGC and Shenandoah
 * do not, and their regions are sorted at the end.
 */
#ifndef JDIAG_FORMATS_HPROF_GRAPH_STORE_H
#define JDIAG_FORMATS_HPROF_GRAPH_STORE_H

#include "core/buffer.h"
#include "core/table.h"

#define STORE_REGION_SHIFT 20
#define STORE_MAX_REGIONS (1U << 17)

struct store_region;

struct object_store {
	struct table regions;
	struct store_region *recent; /* the one that was used last, or NULL */
	uint64_t bytes;		     /* of all records */
};

struct stored_object {
	const uint8_t *at, *end;
	const uint8_t *region_end;
};

void object_store_init(struct object_store *store);
void object_store_deinit(struct object_store *store);

/* Returns ERROR_NONE, ERROR_MEMORY, or ERROR_LIMIT if there are too many regions. */
enum error_code object_store_add(struct object_store *store, uint64_t number, const uint8_t *bytes,
				 size_t count);

/* Calls `visit` once for each object. Fails for lack of memory. */
bool object_store_index(struct object_store *store,
			void (*visit)(void *context, const struct stored_object *object),
			void *context);

/* If several objects have this number, it finds one of them. */
bool object_store_find(struct object_store *store, uint64_t number, struct stored_object *found);

/* How much higher the next object's number is; 0 if that is not known. */
uint64_t object_store_distance(const struct stored_object *object);

#endif

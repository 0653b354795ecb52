/* The size and the reference fields of each class that a heap walk has met, read from its Klass. */
#ifndef JDIAG_HOTSPOT_HEAP_CLASS_TABLE_H
#define JDIAG_HOTSPOT_HEAP_CLASS_TABLE_H

#include "heap/schema.h"
#include "hotspot/objects.h"

#define CLASS_TABLE_RECENT_BITS 12

enum object_shape {
	SHAPE_INSTANCE,
	SHAPE_MIRROR,	   /* a Class, with the static fields of the class that it stands for */
	SHAPE_STACK_CHUNK, /* a virtual thread's frames follow its fields */
	SHAPE_REFERENCE_ARRAY,
	SHAPE_OTHER_ARRAY,
};

struct reference_field {
	uint32_t offset;
	heap_field_id field;
};

/* Indexes of class_table.fields. */
struct field_range {
	uint32_t first, count;
};

struct class_layout {
	uint64_t klass;
	heap_class_id id;
	uint32_t bytes; /* of an instance, or of an array's header */
	uint8_t shape;	/* enum object_shape */
	uint8_t element_shift;
	bool can_unload;	   /* its loader is not one of the JDK's own three */
	struct field_range fields; /* with the inherited ones */
	struct field_range statics;
};

/* The pointers are borrowed. */
struct class_table {
	struct objects *objects;
	struct heap_schema *schema;
	struct table layouts;
	struct table fields;					   /* struct reference_field */
	struct class_layout recent[1U << CLASS_TABLE_RECENT_BITS]; /* a direct-mapped cache */
};

/* The struct must be zeroed. */
void class_table_init(struct class_table *table, struct objects *objects,
		      struct heap_schema *schema);
void class_table_deinit(struct class_table *table);

bool class_table_load(struct class_table *table, uint64_t klass, struct class_layout *layout);

/* NULL if the address is not that of a Klass. Valid until the next call. */
static inline const struct class_layout *class_table_find(struct class_table *table, uint64_t klass)
{
	struct class_layout *recent = &table->recent[klass * UINT64_C(0x9e3779b97f4a7c15) >>
						     (64 - CLASS_TABLE_RECENT_BITS)];
	return klass && (recent->klass == klass || class_table_load(table, klass, recent)) ? recent
											   : NULL;
}

/* Whether the class belongs to a loader other than the boot, platform and application loaders. */
bool class_table_can_unload(struct class_table *table, uint64_t klass);

#endif

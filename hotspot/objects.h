/*
 * Java objects, read where they lie while the collector may be moving them. An object is its plain
 * address, and 0 stands for null and for every failure. Only threads, the sets that list them
 * and locks are ever looked at.
 */
#ifndef JDIAG_HOTSPOT_OBJECTS_H
#define JDIAG_HOTSPOT_OBJECTS_H

#include "hotspot/zgc.h"

#define OBJECT_STRING_MAX_CHARACTERS 1024
#define OBJECT_ELEMENTS_AT_ONCE 64
#define GC_EPOCH_IN_PAUSE UINT64_MAX

struct narrow_encoding {
	bool used;
	uint64_t base;
	unsigned shift;
};

struct objects {
	struct hotspot *vm;
	struct narrow_encoding references;
	struct narrow_encoding classes;
	bool compact_headers;
	bool forwards_in_marks; /* Shenandoah: references lead to old copies while the JVM runs */
	bool mirror_is_handle;
	uint32_t field_optionals;
	uint64_t array_tag_shift, reference_array_tag;
	uint64_t heap; /* HotSpot's record of it */
	struct zgc zgc;
	uint64_t thread_class;
	uint64_t string_class;
	uint64_t string_array_class; /* of the array in the last string that was read */
	bool has_char_strings;
	uint64_t mirrored_class_offset;
	struct table fields;
};

void objects_init(struct objects *objects, struct hotspot *vm);
void objects_deinit(struct objects *objects);

/* Changes with each collection, and is GC_EPOCH_IN_PAUSE while one has stopped the JVM. */
uint64_t objects_gc_epoch(const struct objects *objects);

/* From a reference as the heap or a handle stores it in full width, and from a narrow one. */
uint64_t objects_decode(const struct objects *objects, uint64_t reference);
uint64_t objects_decode_narrow(const struct objects *objects, uint64_t narrow);

/* From a thread's or compiled code's reference to an object that is locked. */
uint64_t objects_decode_locked(const struct objects *objects, uint64_t reference);

/* The same for every reference to one object. */
uint64_t objects_canonical_address(const struct objects *objects, uint64_t object);

/*
 * A number that stays with a contended monitor's object when it is moved; 0 for other objects.
 * Where it is the object's hash, two can have the same.
 */
uint64_t objects_monitor_key(const struct objects *objects, uint64_t object);

uint64_t objects_class(const struct objects *objects, uint64_t object);

bool objects_has_field(struct objects *objects, uint64_t class, const char *field);

/* A field of the object that `class`, or the nearest class above it, declares. */
uint64_t objects_number_field(struct objects *objects, uint64_t object, uint64_t class,
			      const char *field, size_t width);
uint64_t objects_reference_field(struct objects *objects, uint64_t object, uint64_t class,
				 const char *field);

/* The same, by the object's own class. */
uint64_t objects_follow_field(struct objects *objects, uint64_t object, const char *field);

/* A class's java.lang.Class, which has its static fields. */
uint64_t objects_mirror(const struct objects *objects, uint64_t class);

uint32_t objects_array_length(const struct objects *objects, uint64_t array);

/* Reads references from `first` on. Returns how many: 0 if there is no such array or element. */
uint32_t objects_array_elements(const struct objects *objects, uint64_t array, uint32_t first,
				uint64_t elements[OBJECT_ELEMENTS_AT_ONCE]);

/* Appends a java.lang.String, cut to the limit. Returns false if the object is none. */
bool objects_append_string(struct objects *objects, uint64_t string, struct buffer *out);

/* Fills in a lock's object and class. Returns false if the address holds no object. */
bool objects_describe_lock(const struct objects *objects, uint64_t object, struct dump_lock *lock);

#endif

/*
 * Reads Java objects from the live heap, while the garbage collector may be moving them. An object
 * is represented by its decoded address, and 0 means null or any failure. struct objects borrows
 * its struct hotspot.
 */
#ifndef JDIAG_HOTSPOT_OBJECTS_H
#define JDIAG_HOTSPOT_OBJECTS_H

#include "hotspot/zgc.h"

#define OBJECT_STRING_MAX_CHARACTERS 1024
#define SUPERCLASSES_MAX 64
#define OBJECT_ELEMENTS_AT_ONCE 64
#define GC_EPOCH_IN_PAUSE UINT64_MAX

/* From markWord.hpp, and Klass::_layout_helper in klass.hpp. */
#define MARK_BYTES 8
#define MARK_LOCK_MASK 3
#define MARK_UNLOCKED 1
#define MARK_HAS_MONITOR 2
#define MARK_FORWARDED 3
#define MARK_AGE_END 7
#define COMPACT_CLASS_SHIFT 42
#define ARRAY_HEADER_SHIFT 16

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
	/*
	 * Shenandoah: a reference can lead to an old copy, whose mark word points to the new one.
	 */
	bool has_forwarding_pointers;
	bool mirror_is_handle;
	uint64_t array_tag_shift, reference_array_tag;
	uint64_t heap; /* the CollectedHeap */
	struct zgc zgc;
	uint64_t thread_class;
	uint64_t string_class;
	uint64_t string_array_class; /* the Klass of String.value, once a string has been read */
	bool has_char_strings;
	uint64_t mirrored_class_offset;
	struct table fields;
};

void objects_init(struct objects *objects, struct hotspot *vm);
void objects_deinit(struct objects *objects);

/* Whether the collector moves objects between its pauses too. */
static inline bool objects_move_concurrently(const struct objects *objects)
{
	return objects->zgc.kind || objects->has_forwarding_pointers;
}

/* A number that changes with each garbage collection; GC_EPOCH_IN_PAUSE during a GC pause. */
uint64_t objects_gc_epoch(const struct objects *objects);

/* Decode a full-width reference from the heap or a handle, and a compressed one (narrowOop). */
uint64_t objects_decode(const struct objects *objects, uint64_t reference);
uint64_t objects_decode_narrow(const struct objects *objects, uint64_t narrow);

/* Decodes a reference to a locked object that is held by a thread or by compiled code. */
uint64_t objects_decode_locked(const struct objects *objects, uint64_t reference);

/* Removes ZGC's color bits, so that all references to one object compare equal. */
uint64_t objects_canonical_address(const struct objects *objects, uint64_t object);

/*
 * Identifies an object with an inflated monitor, even after the object has been moved. Returns 0
 * for other objects. On some JVMs the key is the identity hash, so two objects can have the same
 * key.
 */
uint64_t objects_monitor_key(const struct objects *objects, uint64_t object);

uint64_t objects_class(const struct objects *objects, uint64_t object);

bool objects_has_field(struct objects *objects, uint64_t class, const char *field);

/* Read a field that `class` or its nearest superclass declares. Both return 0 if there is none. */
uint64_t objects_number_field(struct objects *objects, uint64_t object, uint64_t class,
			      const char *field, size_t width);
uint64_t objects_reference_field(struct objects *objects, uint64_t object, uint64_t class,
				 const char *field);

/* As objects_reference_field, with the object's own class. */
uint64_t objects_follow_field(struct objects *objects, uint64_t object, const char *field);

/* The mirror of a class: its java.lang.Class object, which holds the static fields. */
uint64_t objects_mirror(const struct objects *objects, uint64_t class);

uint64_t objects_length_offset(const struct objects *objects);
uint32_t objects_array_length(const struct objects *objects, uint64_t array);

/* Reads an object array from index `first`. Returns the count: 0 at the end or on failure. */
uint32_t objects_array_elements(const struct objects *objects, uint64_t array, uint32_t first,
				uint64_t elements[OBJECT_ELEMENTS_AT_ONCE]);

/* Appends a String as UTF-8, truncated to the limit. Returns false if it is not a String. */
bool objects_append_string(struct objects *objects, uint64_t string, struct buffer *out);

/* Fills in a lock's object and class. Returns false if the address holds no object. */
bool objects_describe_lock(const struct objects *objects, uint64_t object, struct dump_lock *lock);

#endif

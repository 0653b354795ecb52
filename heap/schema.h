/*
 * The classes and reference fields of one heap, by name, and what the JDK's own classes mean for a
 * walk. The source of a heap graph fills it, also during the walk. Its names are not redacted.
 */
#ifndef JDIAG_HEAP_SCHEMA_H
#define JDIAG_HEAP_SCHEMA_H

#include <stdbool.h>

#include "core/model/strings.h"

#define HEAP_MAX_CLASSES (1U << 20)
#define HEAP_MAX_FIELDS (4U << 20)

/* Id 0 is "none", and also what a full table returns. */
typedef uint32_t heap_class_id;
typedef uint32_t heap_field_id;

/* The first fields are not Java fields. They label the other edges of the graph. */
enum {
	HEAP_EDGE_NONE,
	HEAP_EDGE_ELEMENT, /* from an array to an element */

	/*
	 * From an object to its Class, or from a Class to its superclass or loader. A source may
	 * leave out the edges to classes that are never unloaded.
	 */
	HEAP_EDGE_CLASS,

	HEAP_ROOT_CLASS,  /* a Class of the boot, platform or application class loader */
	HEAP_ROOT_THREAD, /* a live Thread */
	HEAP_ROOT_JNI,	  /* a global JNI handle */

	/* From here on, a root keeps only what the roots before it do not reach. */
	HEAP_ROOT_STACK,
	HEAP_ROOT_OTHER,
	HEAP_ROOT_SOFT, /* this and the next two are the walk's own */
	HEAP_ROOT_CLEANER,
	HEAP_ROOT_FINALIZER,
	HEAP_FIRST_FIELD,
};

/* What a class is, or inherits from. */
enum heap_trait {
	TRAIT_NONE,
	TRAIT_WEAK_REFERENCE, /* also a phantom one */
	TRAIT_SOFT_REFERENCE,
	TRAIT_FINAL_REFERENCE,
	TRAIT_LINKED_MAP,

	/* The walk examines each object that has one of the following. */
	TRAIT_THREAD_LOCAL,
	TRAIT_THREAD_LOCAL_ENTRY,
	TRAIT_BUFFER,
	TRAIT_INFLATER,
	TRAIT_DEFLATER,
	TRAIT_CLASS_LOADER,
	TRAIT_DESCRIPTOR,
};

enum heap_field_role {
	FIELD_PLAIN,
	FIELD_INTERNAL, /* it keeps its object, but a path does not show it */
	FIELD_NEXT, /* internal too: Reference.next, which is set once the referent is unreachable
		     */
	FIELD_REFERENT,
	FIELD_CLEANER, /* of the JDK's lists of cleanup actions, which own nothing that others reach
			*/
	FIELD_IGNORED, /* it keeps nothing */
};

struct heap_class {
	string_id name;
	uint8_t trait;	   /* enum heap_trait */
	bool is_container; /* an array, or a part of one of the JDK's collections */
};

struct heap_field {
	string_id class_name;
	string_id name;
	uint8_t is_static;
	uint8_t is_capture; /* the compiler made it, for a lambda or an inner class */
	uint16_t role;	    /* enum heap_field_role */
};

struct heap_schema {
	struct strings names;
	struct table classes; /* struct heap_class */
	struct table fields;  /* struct heap_field */
};

void heap_schema_init(struct heap_schema *schema);
void heap_schema_deinit(struct heap_schema *schema);

/* Adds a class. `name` is the JVM's internal name: "java/lang/String" or "[B". */
heap_class_id heap_schema_add_class(struct heap_schema *schema, const char *name, size_t length,
				    heap_class_id super);

/* A reference field that `class` declares. Classes of the same name share their fields' ids. */
heap_field_id heap_schema_add_field(struct heap_schema *schema, heap_class_id class,
				    const char *name, size_t length, bool is_static);

/* Whether this is the class of the platform or the application class loader. */
bool heap_schema_is_built_in_loader(const struct heap_schema *schema, heap_class_id class);

/* The ids must be the schema's own. */
static inline const struct heap_class *heap_schema_class(const struct heap_schema *schema,
							 heap_class_id id)
{
	return (const struct heap_class *)schema->classes.rows + id;
}

static inline const struct heap_field *heap_schema_field(const struct heap_schema *schema,
							 heap_field_id id)
{
	return (const struct heap_field *)schema->fields.rows + id;
}

#endif

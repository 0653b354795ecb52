/*
 * Lists a running JVM's GC roots, one group at a time: a class, a thread, a block of JNI handles or
 * a thread's stack. A stack is scanned conservatively, so its roots are only words that may be
 * references.
 */
#ifndef JDIAG_HOTSPOT_HEAP_ROOTS_H
#define JDIAG_HOTSPOT_HEAP_ROOTS_H

#include "hotspot/heap/class_table.h"

/* The pointers are borrowed. roots_deinit accepts a zeroed struct. */
struct roots {
	struct objects *objects; /* reads without a cache */
	struct class_table *classes;

	heap_field_id kind;  /* a HEAP_ROOT_ constant */
	struct table groups; /* the address of each Klass, JavaThread or block of this kind */
	uint32_t group;
	bool has_group;
	struct table words; /* of the current group: decoded objects, or a stack's raw words */
	uint32_t word;
};

void roots_init(struct roots *roots, struct objects *objects, struct class_table *classes);
void roots_deinit(struct roots *roots);

/* Returns false at the end. `roots->kind` says what the word is. */
bool roots_next(struct roots *roots, uint64_t *word);

/* After objects may have moved: reads the current group again, from its start. */
void roots_reread(struct roots *roots);

#endif

/*
 * Converts the threads, classes and stack traces in a chunk's constant pools into rows of a model.
 * Each constant is converted once, and the result is cached in its `user_data`.
 */
#ifndef JDIAG_FORMATS_JFR_CONSTANTS_H
#define JDIAG_FORMATS_JFR_CONSTANTS_H

#include "core/model/model.h"
#include "formats/jfr/chunk.h"

/* Borrows the model and the chunk. */
struct jfr_constants {
	struct model *model;
	const struct jfr_chunk *chunk;
	bool omits_lines;     /* frames get no line numbers */
	struct table methods; /* struct frame; a method's `user_data` is its index plus one */
	struct cached_frame *frame_cache;
	struct buffer scratch;
};

struct jfr_constants jfr_constants_for(struct model *model, bool omits_lines);
void jfr_constants_deinit(struct jfr_constants *constants);

/* Call this for each chunk, before the functions below. */
int jfr_constants_begin_chunk(struct jfr_constants *constants, const struct jfr_chunk *chunk,
			      struct error *err);

/* These return 0 for NULL, and for a constant of another type. */
thread_id jfr_constants_thread(struct jfr_constants *constants, struct jfr_constant *thread);
string_id jfr_constants_class(struct jfr_constants *constants, struct jfr_constant *class);
stack_id jfr_constants_stack(struct jfr_constants *constants, struct jfr_constant *trace);

#endif

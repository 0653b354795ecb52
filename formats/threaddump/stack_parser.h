/*
 * Builds a stack from a dump's frames. A dump lists them from the top, and the model stores them
 * from the base.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_STACK_PARSER_H
#define JDIAG_FORMATS_THREADDUMP_STACK_PARSER_H

#include "core/model/model.h"

#define FRAME_CACHE_SLOTS 2048

struct stack_parser {
	struct model *model;
	uint32_t depth;
	bool truncated;
	uint32_t excess; /* frames that did not fit */
	bool too_deep;	 /* some stack has passed IMPORT_MAX_DEPTH */
	frame_id frames[STACK_MAX_DEPTH];
	/* Most lines of a large dump are repeats. The spans borrow from the input. */
	struct cached_frame {
		struct span text;
		frame_id frame;
	} cache[FRAME_CACHE_SLOTS];
};

/* frame_parse with a cache. The text must outlive the parser. */
frame_id stack_parser_parse(struct stack_parser *reader, struct span text);

/* Adds the caller of the frames so far. */
void stack_parser_add(struct stack_parser *reader, frame_id frame);

/* Returns the stack and begins another. */
stack_id stack_parser_finish(struct stack_parser *reader);

#endif

#include "formats/threaddump/stack_parser.h"

#include "formats/import_limits.h"
#include "formats/threaddump/lines.h"

frame_id stack_parser_parse(struct stack_parser *reader, struct span text)
{
	size_t length = span_length(text);
	struct cached_frame *slot = &reader->cache[table_hash(text.at, length) % FRAME_CACHE_SLOTS];
	if (!slot->frame || span_length(slot->text) != length ||
	    memcmp(slot->text.at, text.at, length) != 0)
		*slot = (struct cached_frame){text, frame_parse(reader->model, text)};
	return slot->frame;
}

void stack_parser_add(struct stack_parser *reader, frame_id frame)
{
	if (reader->depth < STACK_MAX_DEPTH) {
		reader->frames[reader->depth++] = frame;
		return;
	}
	reader->truncated = true;
	reader->too_deep |= ++reader->excess > IMPORT_MAX_DEPTH - STACK_MAX_DEPTH;
}

stack_id stack_parser_finish(struct stack_parser *reader)
{
	stack_id stack = 0;
	if (reader->truncated) {
		stack = model_truncated_root(reader->model);
		reader->depth -= reader->depth == STACK_MAX_DEPTH;
	}
	stack = model_intern_dump_stack(reader->model, stack, reader->frames, reader->depth);
	reader->depth = 0;
	reader->truncated = false;
	reader->excess = 0;
	return stack;
}

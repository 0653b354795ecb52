/* The "Compiling:" line of a compiler thread, in the format of -XX:+PrintCompilation. */
#include <inttypes.h>

#include "core/text.h"
#include "formats/threaddump/lines.h"

#define TEXT_COMPILING "Compiling: "
#define MARK_COUNT (sizeof DUMP_COMPILE_MARKS - 1)
#define MARK_OSR 0x01
#define MARK_NATIVE 0x10

static bool take_count(struct span *text, uint32_t *count)
{
	uint64_t number;
	*text = span_trimmed(*text);
	if (!span_take_number(text, 10, &number) || number > UINT32_MAX)
		return false;
	*count = (uint32_t)number;
	return true;
}

static bool take_marks(struct span *text, uint8_t *marks)
{
	if (!span_take(text, " ") || span_length(*text) < MARK_COUNT)
		return false;
	for (unsigned i = 0; i < MARK_COUNT; i++, text->at++) {
		if (*text->at == DUMP_COMPILE_MARKS[i])
			*marks |= (uint8_t)(1U << i);
		else if (*text->at != ' ')
			return false;
	}
	return true;
}

bool compile_task_parse(struct model *model, struct span line, struct dump_compile_task *task)
{
	struct dump_compile_task read = {0};
	if (!span_take(&line, TEXT_COMPILING) || !take_count(&line, &read.id) ||
	    !take_marks(&line, &read.marks))
		return false;
	uint32_t tier = 0;
	take_count(&line, &tier);
	read.tier = (uint8_t)tier;

	line = span_trimmed(line);
	struct span class_name = span_take_until(&line, ':');
	if (!span_take(&line, ":"))
		return false;
	struct span method = span_take_until(&line, ' ');
	if (span_take(&line, "@") && !(take_count(&line, &read.osr_bci) && span_take(&line, " ")))
		return false;
	if (!span_equals(line, "(native)") &&
	    !(span_take(&line, "(") && take_count(&line, &read.bytes) &&
	      span_equals(line, " bytes)")))
		return false;

	struct frame frame = {.class_name = model_intern_span(model, STRING_CLASS, class_name),
			      .name = model_intern_span(model, STRING_METHOD, method)};
	read.method = model_intern_frame(model, &frame);
	*task = read;
	return true;
}

void compile_task_print(const struct model *model, const struct dump_compile_task *task,
			struct buffer *out)
{
	buffer_printf(out, "   " TEXT_COMPILING "%4" PRIu32 " ", task->id);
	for (unsigned i = 0; i < MARK_COUNT; i++)
		buffer_append_byte(out,
				   task->marks >> i & 1 ? (uint8_t)DUMP_COMPILE_MARKS[i] : ' ');
	if (task->tier)
		buffer_printf(out, " %u", task->tier);
	buffer_append_text(out, "       ");

	const struct frame *frame = model_frame(model, task->method);
	text_append_printable(out, model_text(model, frame->class_name));
	buffer_append_text(out, "::");
	text_append_printable(out, model_text(model, frame->name));
	if (task->marks & MARK_OSR)
		buffer_printf(out, " @ %" PRIu32, task->osr_bci);
	if (task->marks & MARK_NATIVE)
		buffer_append_text(out, " (native)\n");
	else
		buffer_printf(out, " (%" PRIu32 " bytes)\n", task->bytes);
}

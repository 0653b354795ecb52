#include "formats/pprof/wire.h"

#include <string.h>

enum {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5
};

const char *pprof_label_key(enum pprof_label label)
{
	static const char *const keys[PPROF_LABEL_COUNT] = {
		"time",	 "span",   "thread", "thread_kind", "tid",	  "state",    "class",
		"wakes", "waiter", "waits",  "more_waits",  "longest_ms", "ready_ms", "before_ms",
	};
	return keys[label];
}

const struct pprof_frame_form *pprof_frame_form(enum frame_kind kind)
{
	static const struct pprof_frame_form forms[PPROF_FRAME_KIND_COUNT] = {
		[FRAME_JAVA] = {"java:", STRING_METHOD, STRING_SOURCE_FILE, STRING_MODULE},
		[FRAME_NATIVE] = {"native:", STRING_SYMBOL, STRING_PATH, STRING_PATH},
		[FRAME_STUB] = {"stub:", STRING_SYMBOL, STRING_PATH, STRING_PATH},
		[FRAME_KERNEL] = {"kernel:", STRING_SYMBOL, STRING_PATH, STRING_PATH},
		[FRAME_BROKEN] = {"broken:", STRING_TRUSTED, STRING_PATH, STRING_PATH},
		[FRAME_TRUNCATED] = {"truncated:", STRING_SYMBOL, STRING_PATH, STRING_PATH},
		[FRAME_CANDIDATE] = {"maybe:", STRING_METHOD, STRING_SOURCE_FILE, STRING_MODULE},
		[FRAME_OMITTED] = {"omitted:", STRING_SYMBOL, STRING_PATH, STRING_PATH},
		[FRAME_FIELD] = {"field:", STRING_METHOD, STRING_PATH, STRING_PATH},
		[FRAME_STATIC_FIELD] = {"static:", STRING_METHOD, STRING_PATH, STRING_PATH},
		[FRAME_OTHER_FIELD] = {"other:", STRING_METHOD, STRING_PATH, STRING_PATH},
		[FRAME_ELEMENT] = {"element:", STRING_METHOD, STRING_PATH, STRING_PATH},
		[FRAME_MARKER] = {"marker:", STRING_DUMP_PHRASE, STRING_PATH, STRING_PATH},
	};
	return &forms[kind];
}

void pb_append_number(struct buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_append_varint(out, field << 3 | WIRE_VARINT);
	buffer_append_varint(out, value);
}

void pb_append_bytes(struct buffer *out, unsigned field, const void *bytes, size_t count)
{
	buffer_append_varint(out, field << 3 | WIRE_BYTES);
	buffer_append_varint(out, count);
	buffer_append(out, bytes, count);
}

void pb_append_message(struct buffer *out, unsigned field, struct buffer *message)
{
	buffer_propagate_failure(out, message);
	pb_append_bytes(out, field, message->data, message->length);
	buffer_truncate(message, 0);
}

bool pb_next(struct cursor *message, struct pb_field *field)
{
	if (!message->left)
		return false;
	uint64_t tag = cursor_varint(message);
	*field = (struct pb_field){.number = tag >> 3, .bytes = cursor_over(NULL, 0)};
	switch (tag & 7) {
	case WIRE_VARINT:
		field->value = cursor_varint(message);
		break;
	case WIRE_FIXED64:
		field->value = cursor_le(message, 8);
		break;
	case WIRE_FIXED32:
		field->value = cursor_le(message, 4);
		break;
	case WIRE_BYTES:
		field->value = cursor_varint(message);
		field->bytes = cursor_split(message, field->value);
		field->has_bytes = true;
		break;
	default:
		*message = (struct cursor){.at = message->at, .failed = true};
	}
	return !message->failed;
}

bool pb_read_numbers(struct cursor message, uint64_t *values, size_t count)
{
	memset(values, 0, count * sizeof *values);
	for (struct pb_field field; pb_next(&message, &field);)
		if (field.number < count && !field.has_bytes)
			values[field.number] = field.value;
	return !message.failed;
}

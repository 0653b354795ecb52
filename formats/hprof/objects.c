/* The records within a heap: roots, classes, instances and arrays. Each keeps its length. */
#include <string.h>

#include "formats/hprof/pass.h"

#define TYPE_OBJECT 2
#define MAX_ANCESTORS 1000

enum {
	TAG_CLASS = 0x20,
	TAG_INSTANCE,
	TAG_OBJECT_ARRAY,
	TAG_PRIMITIVE_ARRAY,
};

struct class
{
	uint64_t id;
	uint64_t super;
	uint32_t first_field; /* in `field_types` */
	uint32_t field_count;
};

/* After the id of its object, a root has so many ids and four-byte numbers. */
static const struct {
	uint8_t tag, ids, numbers;
} roots[] = {
	{0xff, 0, 0}, {0x01, 1, 0}, {0x02, 0, 2}, {0x03, 0, 2}, {0x04, 0, 1},
	{0x05, 0, 0}, {0x06, 0, 1}, {0x07, 0, 0}, {0x08, 0, 2},
};

void hprof_init_classes(struct hprof *hprof)
{
	hprof->classes = table_of(sizeof(struct class), sizeof(uint64_t), HPROF_MAX_CLASSES);
}

/* 0 for a type that is none. */
static size_t size_of(const struct hprof *hprof, uint64_t type)
{
	/* From 4: boolean, char, float, double, byte, short, int and long. */
	if (type >= 4 && type <= 11)
		return (size_t)1 << type % 4;
	return type == TYPE_OBJECT ? hprof->id_bytes : 0;
}

static uint8_t take_type(struct stream *stream)
{
	uint64_t type = stream_take_number(stream, 1);
	if (!size_of(stream->hprof, type))
		stream_fail_damaged(stream, "the type of a field");
	return (uint8_t)type;
}

static void scrub_value(struct stream *stream)
{
	uint8_t type = take_type(stream);
	(type == TYPE_OBJECT ? stream_copy : stream_zero)(stream, size_of(stream->hprof, type));
}

static void scrub_class(struct stream *stream)
{
	struct hprof *hprof = stream->hprof;
	struct class class = {.id = stream_take_number(stream, hprof->id_bytes),
			      .first_field = (uint32_t)hprof->field_types.length};
	stream_copy(stream, 4);
	class.super = stream_take_number(stream, hprof->id_bytes);
	stream_copy(stream, 5 * hprof->id_bytes +
				    4); /* its loader and the like, and the size of an instance */
	for (uint64_t constants = stream_take_number(stream, 2); constants && !stream->has_failed;
	     constants--) {
		stream_copy(stream, 2);
		scrub_value(stream);
	}
	for (uint64_t statics = stream_take_number(stream, 2); statics && !stream->has_failed;
	     statics--) {
		stream_take_name(stream, STRING_METHOD);
		scrub_value(stream);
	}
	class.field_count = (uint32_t)stream_take_number(stream, 2);
	for (uint32_t i = 0; i < class.field_count && !stream->has_failed; i++) {
		stream_take_name(stream, STRING_METHOD);
		buffer_append_byte(&hprof->field_types, take_type(stream));
	}
	if (hprof->field_types.failure || hprof->field_types.length > HPROF_MAX_FIELDS)
		stream_fail_too_many(stream, "fields", HPROF_MAX_FIELDS);
	if (!stream->has_failed && table_intern(&hprof->classes, &class) == TABLE_NONE)
		stream_fail_too_many(stream, "classes", HPROF_MAX_CLASSES);
}

/* The fields of a class come first, and then those of its ancestors. False if they do not fit. */
static bool zero_fields(const struct hprof *hprof, uint64_t class_id, uint8_t *bytes, size_t count)
{
	for (int depth = 0; class_id && count && depth < MAX_ANCESTORS; depth++) {
		const struct class *class =
			table_row(&hprof->classes, table_find(&hprof->classes, &class_id));
		if (!class)
			return false;
		for (uint32_t i = 0; i < class->field_count; i++) {
			uint8_t type = hprof->field_types.data[class->first_field + i];
			size_t size = size_of(hprof, type);
			if (size > count)
				return false;
			if (type != TYPE_OBJECT)
				memset(bytes, 0, size);
			bytes += size;
			count -= size;
		}
		class_id = class->super;
	}
	return !count;
}

static void scrub_instance(struct stream *stream)
{
	struct hprof *hprof = stream->hprof;
	size_t head_bytes = 2 * hprof->id_bytes + 8;
	struct cursor head = cursor_over(stream_take(stream, head_bytes), head_bytes);
	cursor_bytes(&head, hprof->id_bytes + 4);
	uint64_t class = cursor_be(&head, hprof->id_bytes), count = cursor_be(&head, 4);
	if (count > STREAM_BUFFER_BYTES) {
		stream_fail_too_many(stream, "bytes of fields in one object", STREAM_BUFFER_BYTES);
		return;
	}
	uint8_t *fields = stream_take(stream, count);
	if (fields && !zero_fields(hprof, class, fields, count)) {
		memset(fields, 0, count);
		hprof->stats.objects_without_class++;
	}
}

static void scrub_array(struct stream *stream, bool is_of_objects, uint64_t end)
{
	size_t id_bytes = stream->hprof->id_bytes;
	stream_copy(stream, id_bytes + 4);
	uint64_t length = stream_take_number(stream, 4);
	uint64_t count = is_of_objects ? (length + 1) * id_bytes
				       : length * size_of(stream->hprof, take_type(stream));
	if (stream_offset(stream) + count > end)
		stream_fail_damaged(stream, "an array");
	(is_of_objects ? stream_copy : stream_zero)(stream, count);
}

static void copy_root(struct stream *stream, uint64_t tag)
{
	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		if (roots[i].tag == tag) {
			stream_copy(stream, (1U + roots[i].ids) * stream->hprof->id_bytes +
						    4U * roots[i].numbers);
			return;
		}
	}
	stream_fail_damaged(stream, "a record of the heap");
}

void scrub_heap_records(struct stream *stream, uint64_t count)
{
	uint64_t end = stream_offset(stream) + count;
	while (stream_offset(stream) < end && !stream->has_failed) {
		uint64_t tag = stream_take_number(stream, 1);
		stream->hprof->stats.objects += tag >= TAG_INSTANCE && tag <= TAG_PRIMITIVE_ARRAY;
		if (tag == TAG_INSTANCE)
			scrub_instance(stream);
		else if (tag == TAG_OBJECT_ARRAY || tag == TAG_PRIMITIVE_ARRAY)
			scrub_array(stream, tag == TAG_OBJECT_ARRAY, end);
		else if (tag == TAG_CLASS)
			scrub_class(stream);
		else
			copy_root(stream, tag);
	}
	if (stream_offset(stream) != end)
		stream_fail_damaged(stream, "the end of a segment");
}

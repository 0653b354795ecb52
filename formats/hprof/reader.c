#include "formats/hprof/reader.h"

#include <sys/param.h>

#define MAGIC "JAVA PROFILE 1.0"
#define SYMBOL_MAX_BYTES 65535
#define ELEMENTS_AT_ONCE 4096

enum {
	TAG_CLASS = 0x20,
	TAG_INSTANCE,
	TAG_OBJECT_ARRAY,
	TAG_PRIMITIVE_ARRAY,
};

/* For each kind of GC root: how many more ids and four-byte numbers follow the object's id. */
static const struct {
	uint8_t tag, ids, numbers;
	enum hprof_root kind;
} roots[] = {
	{0xff, 0, 0, HPROF_ROOT_OTHER},	 /* unknown */
	{0x01, 1, 0, HPROF_ROOT_JNI},	 /* a global handle */
	{0x02, 0, 2, HPROF_ROOT_STACK},	 /* a local handle */
	{0x03, 0, 2, HPROF_ROOT_STACK},	 /* a Java frame */
	{0x04, 0, 1, HPROF_ROOT_STACK},	 /* a native frame */
	{0x05, 0, 0, HPROF_ROOT_OTHER},	 /* a class of the boot loader */
	{0x06, 0, 1, HPROF_ROOT_STACK},	 /* a thread's block of handles */
	{0x07, 0, 0, HPROF_ROOT_OTHER},	 /* a monitor in use */
	{0x08, 0, 2, HPROF_ROOT_THREAD}, /* a Thread */
};

static uint64_t take_id(struct hprof_reader *reader)
{
	return hprof_stream_take_number(&reader->stream, reader->id_bytes);
}

static uint64_t take_name(struct hprof_reader *reader, enum hprof_name_use use)
{
	uint64_t symbol = take_id(reader);
	if (reader->visitor->name_use)
		reader->visitor->name_use(reader, symbol, use);
	return symbol;
}

/* ---- Records in the heap: roots, classes, instances and arrays ---- */

static uint8_t take_type(struct hprof_reader *reader)
{
	uint64_t type = hprof_stream_take_number(&reader->stream, 1);
	if (!hprof_type_bytes(reader, type))
		hprof_stream_fail_damaged(&reader->stream, "the type of a field");
	return (uint8_t)type;
}

static uint64_t take_value(struct hprof_reader *reader, uint8_t type)
{
	size_t width = hprof_type_bytes(reader, type);
	uint8_t *bytes = width ? hprof_stream_take(&reader->stream, width) : NULL;
	uint64_t value = bytes ? hprof_number(bytes, width) : 0;
	if (bytes && type != HPROF_TYPE_OBJECT)
		memset(bytes, 0, width);
	return value;
}

static void read_class_values(struct hprof_reader *reader, bool is_new)
{
	struct hprof_stream *stream = &reader->stream;
	for (uint64_t constants = hprof_stream_take_number(stream, 2);
	     constants && !stream->has_failed; constants--) {
		hprof_stream_skip(stream, 2);
		take_value(reader, take_type(reader));
	}
	for (uint64_t statics = hprof_stream_take_number(stream, 2); statics && !stream->has_failed;
	     statics--) {
		uint64_t symbol = take_name(reader, HPROF_NAME_MEMBER);
		uint8_t type = take_type(reader);
		uint64_t value = take_value(reader, type);
		if (is_new && reader->visitor->static_field)
			reader->visitor->static_field(reader, symbol, type, value);
	}
}

/* Some JVMs write a class twice. The first record counts. */
static void read_class(struct hprof_reader *reader)
{
	struct hprof_stream *stream = &reader->stream;
	struct hprof_class class = {.id = take_id(reader),
				    .first_field = (uint32_t)reader->field_types.length};
	bool is_new = table_find(&reader->classes, &class.id) == TABLE_NONE;
	hprof_stream_skip(stream, 4);
	class.super = take_id(reader);
	struct hprof_class_links links;
	links.loader = take_id(reader);
	links.signers = take_id(reader);
	links.protection_domain = take_id(reader);
	hprof_stream_skip(stream, 2 * reader->id_bytes + 4); /* reserved, and an instance's size */
	read_class_values(reader, is_new);

	class.field_count = (uint32_t)hprof_stream_take_number(stream, 2);
	for (uint32_t i = 0; i < class.field_count && !stream->has_failed; i++) {
		uint64_t symbol = take_name(reader, HPROF_NAME_MEMBER);
		uint8_t type = take_type(reader);
		if (is_new)
			buffer_append_byte(&reader->field_types, type);
		if (is_new && reader->visitor->instance_field)
			reader->visitor->instance_field(reader, symbol);
	}
	if (reader->field_types.failure || reader->field_types.length > HPROF_MAX_FIELDS)
		hprof_stream_fail_too_many(stream, "fields", HPROF_MAX_FIELDS);
	if (stream->has_failed || !is_new)
		return;
	if (table_intern(&reader->classes, &class) == TABLE_NONE)
		hprof_stream_fail_too_many(stream, "classes", HPROF_MAX_CLASSES);
	else if (reader->visitor->class)
		reader->visitor->class(reader, class.id, &links);
}

static void read_instance(struct hprof_reader *reader)
{
	struct hprof_stream *stream = &reader->stream;
	size_t id_bytes = reader->id_bytes, head_bytes = 1 + id_bytes + 4 + id_bytes + 4;
	uint8_t *record = hprof_stream_peek(stream, head_bytes);
	size_t count = record ? hprof_number(record + head_bytes - 4, 4) : 0;
	if (count > HPROF_MAX_INSTANCE_BYTES)
		hprof_stream_fail_too_many(stream, "bytes of fields in one object",
					   HPROF_MAX_INSTANCE_BYTES);
	else if (hprof_stream_offset(stream) + head_bytes + count > reader->segment_end)
		hprof_stream_fail_damaged(stream, "the end of a segment");
	record = stream->has_failed ? NULL : hprof_stream_peek(stream, head_bytes + count);
	if (!record)
		return;
	if (reader->visitor->instance)
		reader->visitor->instance(reader, hprof_number(record + 1, id_bytes),
					  hprof_number(record + 1 + id_bytes + 4, id_bytes),
					  record + head_bytes, count);
	hprof_stream_take(stream, head_bytes + count);
}

static void read_elements(struct hprof_reader *reader, const struct hprof_array *array)
{
	for (size_t left = array->length, count; left; left -= count) {
		count = MIN(left, ELEMENTS_AT_ONCE);
		const uint8_t *ids = hprof_stream_take(&reader->stream, count * reader->id_bytes);
		if (!ids)
			return;
		if (reader->visitor->elements)
			reader->visitor->elements(reader, array, ids, count);
	}
}

static void read_array(struct hprof_reader *reader, bool is_of_objects)
{
	struct hprof_stream *stream = &reader->stream;
	struct hprof_array array = {.id = take_id(reader)};
	hprof_stream_take(stream, 4);
	array.length = (uint32_t)hprof_stream_take_number(stream, 4);
	array.class_id = is_of_objects ? take_id(reader) : 0;
	array.type = is_of_objects ? HPROF_TYPE_OBJECT : take_type(reader);
	uint64_t count = array.length * hprof_type_bytes(reader, array.type);
	if (hprof_stream_offset(stream) + count > reader->segment_end ||
	    (!is_of_objects && array.type == HPROF_TYPE_OBJECT))
		hprof_stream_fail_damaged(stream, "an array");
	if (stream->has_failed)
		return;
	if (is_of_objects)
		read_elements(reader, &array);
	else
		hprof_stream_advance(stream, count, stream->out != NULL);
	if (!stream->has_failed && reader->visitor->array)
		reader->visitor->array(reader, &array);
}

static void read_root(struct hprof_reader *reader, uint8_t tag)
{
	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		if (roots[i].tag != tag)
			continue;
		uint64_t id = take_id(reader);
		hprof_stream_skip(&reader->stream,
				  roots[i].ids * reader->id_bytes + 4U * roots[i].numbers);
		if (reader->visitor->root)
			reader->visitor->root(reader, id, roots[i].kind);
		return;
	}
	hprof_stream_fail_damaged(&reader->stream, "a record of the heap");
}

static void read_heap_records(struct hprof_reader *reader, uint64_t count)
{
	struct hprof_stream *stream = &reader->stream;
	reader->segment_end = hprof_stream_offset(stream) + count;
	while (hprof_stream_offset(stream) < reader->segment_end && hprof_stream_peek(stream, 1)) {
		uint8_t tag = stream->buffer[stream->at];
		stream->at += tag != TAG_INSTANCE;
		if (tag == TAG_INSTANCE)
			read_instance(reader);
		else if (tag == TAG_OBJECT_ARRAY || tag == TAG_PRIMITIVE_ARRAY)
			read_array(reader, tag == TAG_OBJECT_ARRAY);
		else if (tag == TAG_CLASS)
			read_class(reader);
		else
			read_root(reader, tag);
		reader->objects += tag >= TAG_INSTANCE && tag <= TAG_PRIMITIVE_ARRAY;
	}
	if (hprof_stream_offset(stream) != reader->segment_end)
		hprof_stream_fail_damaged(stream, "the end of a segment");
}

/* ---- The file header and the top-level records ---- */

bool hprof_recognise(const void *bytes, size_t count)
{
	return count >= strlen(MAGIC) && memcmp(bytes, MAGIC, strlen(MAGIC)) == 0;
}

bool hprof_is_source_name(const char *text, size_t length)
{
	return length && !memchr(text, '/', length) &&
	       (memchr(text, '.', length) || text[length - 1] == ']');
}

void hprof_reader_init(struct hprof_reader *reader, const struct hprof_visitor *visitor)
{
	*reader = (struct hprof_reader){.visitor = visitor,
					.classes = table_of(sizeof(struct hprof_class),
							    sizeof(uint64_t), HPROF_MAX_CLASSES)};
}

void hprof_reader_deinit(struct hprof_reader *reader)
{
	table_deinit(&reader->classes);
	buffer_deinit(&reader->field_types);
}

static int read_header(struct hprof_reader *reader, struct error *err)
{
	struct hprof_stream *stream = &reader->stream;
	hprof_stream_set_output(stream, reader->metadata);
	const uint8_t *version = hprof_stream_take(stream, HPROF_VERSION_BYTES);
	if (version && memcmp(version, MAGIC ".1", HPROF_VERSION_BYTES) != 0 &&
	    memcmp(version, MAGIC ".2", HPROF_VERSION_BYTES) != 0)
		return error_set(err, ERROR_UNSUPPORTED,
				 "if it is from Android, convert it with hprof-conv",
				 "the heap dump is not in HotSpot's binary format, 1.0.1 or 1.0.2");
	uint64_t id_bytes = hprof_stream_take_number(stream, 4);
	if ((id_bytes != 4 && id_bytes != 8) || (reader->id_bytes && id_bytes != reader->id_bytes))
		hprof_stream_fail_damaged(stream, "its header");
	reader->id_bytes = (uint32_t)id_bytes;
	reader->time_unix_ms = hprof_stream_take_number(stream, 8);
	return stream->has_failed ? -1 : 0;
}

static void read_symbol(struct hprof_reader *reader, uint64_t count)
{
	uint64_t id = take_id(reader);
	size_t length = MIN(count - MIN(count, reader->id_bytes), SYMBOL_MAX_BYTES);
	const uint8_t *text = hprof_stream_take(&reader->stream, length);
	if (text && reader->visitor->symbol)
		reader->visitor->symbol(reader, id, (const char *)text, length);
}

/* Bytes that are not parsed could hold secrets, so the length must match the fields exactly. */
static void read_metadata_record(struct hprof_reader *reader, enum hprof_tag tag, uint64_t count)
{
	struct hprof_stream *stream = &reader->stream;
	uint64_t end = hprof_stream_offset(stream) + count;
	if (tag == HPROF_TAG_SYMBOL) {
		read_symbol(reader, count);
	} else if (tag == HPROF_TAG_LOAD_CLASS) {
		hprof_stream_skip(stream, 4);
		uint64_t class_id = take_id(reader);
		hprof_stream_skip(stream, 4);
		uint64_t symbol = take_name(reader, HPROF_NAME_CLASS);
		if (reader->visitor->class_name)
			reader->visitor->class_name(reader, class_id, symbol);
	} else if (tag == HPROF_TAG_FRAME) {
		take_id(reader);
		take_name(reader, HPROF_NAME_MEMBER);
		take_name(reader, HPROF_NAME_DESCRIPTOR);
		take_name(reader, HPROF_NAME_SOURCE_FILE);
		hprof_stream_skip(stream, 8);
	} else if (tag == HPROF_TAG_TRACE) {
		hprof_stream_skip(stream, 8);
		hprof_stream_skip(stream, hprof_stream_take_number(stream, 4) * reader->id_bytes);
	}
	if (hprof_stream_offset(stream) != end)
		hprof_stream_fail_damaged(stream, "a record");
}

static void read_record(struct hprof_reader *reader)
{
	struct hprof_stream *stream = &reader->stream;
	enum hprof_tag tag = stream->buffer[stream->at];
	bool is_heap =
		tag == HPROF_TAG_HEAP || tag == HPROF_TAG_SEGMENT || tag == HPROF_TAG_HEAP_END;
	bool is_metadata = tag == HPROF_TAG_SYMBOL || tag == HPROF_TAG_LOAD_CLASS ||
			   tag == HPROF_TAG_FRAME || tag == HPROF_TAG_TRACE;
	struct sink *out = is_heap ? reader->heap : is_metadata ? reader->metadata : NULL;
	if (out != stream->out)
		hprof_stream_set_output(stream, out);
	hprof_stream_skip(stream, 1 + 4);
	uint64_t count = hprof_stream_take_number(stream, 4);
	if (is_heap) {
		read_heap_records(reader, count);
		reader->has_heap |= tag != HPROF_TAG_HEAP_END;
		reader->needs_end = tag == HPROF_TAG_SEGMENT;
	} else if (is_metadata) {
		read_metadata_record(reader, tag, count);
	} else {
		hprof_stream_skip(stream, count);
	}
}

static void read_records(struct hprof_reader *reader)
{
	while (hprof_stream_fill(&reader->stream, 1))
		read_record(reader);
	reader->bytes += hprof_stream_offset(&reader->stream);
}

int hprof_reader_read(struct hprof_reader *reader, struct source *in, struct error *err)
{
	struct hprof_stream *stream = &reader->stream;
	bool has_header = hprof_stream_init(stream, in, err) == 0 && read_header(reader, err) == 0;
	if (has_header) {
		read_records(reader);
		if (!reader->has_heap || reader->needs_end)
			hprof_stream_fail_truncated(stream);
	}
	hprof_stream_deinit(stream);
	return has_header && !stream->has_failed ? 0 : -1;
}

int hprof_reader_read_part(struct hprof_reader *reader, struct source *in, uint64_t segment_bytes,
			   struct error *err)
{
	if (hprof_stream_init(&reader->stream, in, err) < 0)
		return -1;
	hprof_stream_set_output(&reader->stream, reader->heap);
	read_heap_records(reader, segment_bytes);
	read_records(reader);
	hprof_stream_deinit(&reader->stream);
	return reader->stream.has_failed ? -1 : 0;
}

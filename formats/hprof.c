/* The heap dump scrubber. Every record in the heap keeps its length, so it is changed in place. */
#include "formats/hprof.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "core/model/java_names.h"

#define STREAM_BUFFER_BYTES ((size_t)1 << 20)
#define AUTO_STREAM __attribute__((cleanup(stream_deinit)))

#define HEADER_VERSION_BYTES 19 /* with a NUL; the size of an id and a time follow */
#define HEADER_BYTES (HEADER_VERSION_BYTES + 4 + 8)

enum hprof_tag {
	TAG_SYMBOL = 0x01,
	TAG_LOAD_CLASS = 0x02,
	TAG_FRAME = 0x04,
	TAG_TRACE = 0x05,
	TAG_HEAP = 0x0c,
	TAG_SEGMENT = 0x1c,
	TAG_HEAP_END = 0x2c,
};

/*
 * Input goes through a buffer, where it is changed in place and then written to `out`. A stream
 * keeps its first failure, and after that every read gives zeros.
 */
struct stream {
	struct hprof *hprof;
	struct source *in;
	struct sink *out; /* receives the bytes that are taken; NULL discards them */
	struct error *err;
	bool has_failed;

	uint8_t *buffer;
	size_t written, at, end, used; /* offsets in `buffer` */
	uint64_t buffer_offset;	       /* of `buffer` in the input */
};

/* A symbol that is used as a name, and the kind of that name. */
struct hprof_name {
	uint64_t id;
	uint32_t kind; /* enum string_kind, or NAME_DESCRIPTOR */
} __attribute__((packed));

#define NAME_DESCRIPTOR STRING_KIND_COUNT

/* ---- The stream of bytes ---- */

static int stream_init(struct stream *stream, struct hprof *hprof, struct source *in,
		       struct error *err)
{
	*stream = (struct stream){
		.hprof = hprof, .in = in, .err = err, .buffer = malloc(STREAM_BUFFER_BYTES)};
	return stream->buffer ? 0 : error_no_memory(err);
}

static void stream_deinit(struct stream *stream)
{
	if (stream->buffer)
		explicit_bzero(stream->buffer, stream->used);
	free(stream->buffer);
}

static inline uint64_t stream_offset(const struct stream *stream)
{
	return stream->buffer_offset + stream->at;
}

static void fail(struct stream *stream)
{
	stream->has_failed = true;
	stream->written = stream->end = stream->at;
}

/* Writes the bytes that have been taken, and sends the bytes after them to `out`. */
static void stream_set_output(struct stream *stream, struct sink *out)
{
	if (!stream->has_failed && stream->out &&
	    sink_write(stream->out, stream->buffer + stream->written, stream->at - stream->written,
		       stream->err) < 0)
		fail(stream);
	stream->written = stream->at;
	stream->out = out;
}

/* Makes `count` bytes available at `at`; they must fit in the buffer. False at the end. */
static bool stream_fill(struct stream *stream, size_t count)
{
	if (stream->end - stream->at >= count)
		return true;
	stream_set_output(stream, stream->out);
	memmove(stream->buffer, stream->buffer + stream->at, stream->end - stream->at);
	stream->buffer_offset += stream->at;
	stream->end -= stream->at;
	stream->written = stream->at = 0;
	while (!stream->has_failed && stream->end < count) {
		ssize_t got = stream->in->read(stream->in, stream->buffer + stream->end,
					       STREAM_BUFFER_BYTES - stream->end, stream->err);
		if (got < 0)
			fail(stream);
		if (got <= 0)
			return false;
		stream->end += (size_t)got;
		stream->used = MAX(stream->used, stream->end);
	}
	return !stream->has_failed;
}

/* `what` names the damaged part, such as "an array". */
static void stream_fail_damaged(struct stream *stream, const char *what)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_MALFORMED, "copy the file again, as binary",
			  "the heap dump is damaged: %s before byte %" PRIu64 " does not parse",
			  what, stream_offset(stream));
	fail(stream);
}

static void stream_fail_too_many(struct stream *stream, const char *things, uint32_t limit)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_LIMIT, "a class histogram has no such limit",
			  "the heap dump has more %s than the limit of %u", things, limit);
	fail(stream);
}

static void stream_fail_truncated(struct stream *stream)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_TRUNCATED,
			  "copy the file again; check whether the JVM's disk became full",
			  "the heap dump is cut off after %" PRIu64 " bytes",
			  stream->buffer_offset + stream->end);
	fail(stream);
}

/* Returns the next bytes, which may be changed until the next read. On failure returns NULL. */
static inline uint8_t *stream_take(struct stream *stream, size_t count)
{
	if (stream->end - stream->at < count && !stream_fill(stream, count)) {
		stream_fail_truncated(stream);
		return NULL;
	}
	stream->at += count;
	return stream->buffer + stream->at - count;
}

static uint64_t stream_take_number(struct stream *stream, size_t width)
{
	struct cursor bytes = cursor_over(stream_take(stream, width), width);
	return cursor_be(&bytes, width);
}

static void stream_advance(struct stream *stream, uint64_t count, bool zeroes)
{
	while (count && !stream->has_failed) {
		size_t part = MIN(count, MAX(stream->end - stream->at, 1));
		uint8_t *bytes = stream_take(stream, part);
		if (bytes && zeroes)
			memset(bytes, 0, part);
		count -= part;
	}
}

static void stream_copy(struct stream *stream, uint64_t count)
{
	stream_advance(stream, count, false);
}

static void stream_zero(struct stream *stream, uint64_t count)
{
	stream_advance(stream, count, true);
}

/* Takes a symbol's id, and records that the symbol is used as a name of this kind. */
static void stream_take_name(struct stream *stream, uint32_t kind)
{
	struct hprof_name name = {stream_take_number(stream, stream->hprof->id_bytes), kind};
	if (table_intern(&stream->hprof->names, &name) == TABLE_NONE)
		stream_fail_too_many(stream, "names", HPROF_MAX_NAMES);
}

/* ---- Records in the heap: roots, classes, instances and arrays ---- */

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

/* For each kind of GC root: how many more ids and four-byte numbers follow the object's id. */
static const struct {
	uint8_t tag, ids, numbers;
} roots[] = {
	{0xff, 0, 0}, {0x01, 1, 0}, {0x02, 0, 2}, {0x03, 0, 2}, {0x04, 0, 1},
	{0x05, 0, 0}, {0x06, 0, 1}, {0x07, 0, 0}, {0x08, 0, 2},
};

/* Returns 0 for an invalid type. */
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

static void scrub_heap_records(struct stream *stream, uint64_t count)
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

/* ---- The file header and the top-level records ---- */

#define MAGIC "JAVA PROFILE 1.0"
#define SYMBOL_MAX_BYTES 65535

bool hprof_recognise(const void *bytes, size_t count)
{
	return count >= strlen(MAGIC) && memcmp(bytes, MAGIC, strlen(MAGIC)) == 0;
}

void hprof_init(struct hprof *hprof, struct sink *metadata, struct sink *heap)
{
	*hprof = (struct hprof){
		.metadata = metadata,
		.heap = heap,
		.names = table_of(sizeof(struct hprof_name), sizeof(uint64_t), HPROF_MAX_NAMES),
		.classes = table_of(sizeof(struct class), sizeof(uint64_t), HPROF_MAX_CLASSES)};
}

void hprof_deinit(struct hprof *hprof)
{
	table_deinit(&hprof->names);
	table_deinit(&hprof->classes);
	buffer_deinit(&hprof->field_types);
}

static int read_header(struct stream *stream, struct error *err)
{
	struct hprof *hprof = stream->hprof;
	stream_set_output(stream, hprof->metadata);
	const uint8_t *version = stream_take(stream, HEADER_VERSION_BYTES);
	if (version && memcmp(version, MAGIC ".1", HEADER_VERSION_BYTES) != 0 &&
	    memcmp(version, MAGIC ".2", HEADER_VERSION_BYTES) != 0)
		return error_set(err, ERROR_UNSUPPORTED,
				 "if it is from Android, convert it with hprof-conv",
				 "the heap dump is not in HotSpot's binary format, 1.0.1 or 1.0.2");
	uint64_t id_bytes = stream_take_number(stream, 4);
	if ((id_bytes != 4 && id_bytes != 8) || (hprof->id_bytes && id_bytes != hprof->id_bytes))
		stream_fail_damaged(stream, "its header");
	hprof->id_bytes = (uint32_t)id_bytes;
	stream_copy(stream, 8);
	return stream->has_failed ? -1 : 0;
}

/* Bytes that are not parsed could hold secrets, so the length must match the fields exactly. */
static void read_metadata_record(struct stream *stream, enum hprof_tag tag, uint64_t count)
{
	uint64_t id_bytes = stream->hprof->id_bytes, end = stream_offset(stream) + count;
	if (tag == TAG_SYMBOL) {
		stream_copy(stream, MIN(MAX(count, id_bytes), id_bytes + SYMBOL_MAX_BYTES));
	} else if (tag == TAG_LOAD_CLASS) {
		stream_copy(stream, 4 + id_bytes + 4);
		stream_take_name(stream, STRING_CLASS);
	} else if (tag == TAG_FRAME) {
		stream_copy(stream, id_bytes);
		stream_take_name(stream, STRING_METHOD);
		stream_take_name(stream, NAME_DESCRIPTOR);
		stream_take_name(stream, STRING_SOURCE_FILE);
		stream_copy(stream, 8);
	} else if (tag == TAG_TRACE) {
		stream_copy(stream, 8);
		stream_copy(stream, stream_take_number(stream, 4) * id_bytes);
	}
	if (stream_offset(stream) != end)
		stream_fail_damaged(stream, "a record");
}

static void read_record(struct stream *stream)
{
	struct hprof *hprof = stream->hprof;
	enum hprof_tag tag = stream->buffer[stream->at];
	bool is_heap = tag == TAG_HEAP || tag == TAG_SEGMENT || tag == TAG_HEAP_END;
	bool is_metadata =
		tag == TAG_SYMBOL || tag == TAG_LOAD_CLASS || tag == TAG_FRAME || tag == TAG_TRACE;
	struct sink *out = is_heap ? hprof->heap : is_metadata ? hprof->metadata : NULL;
	if (out != stream->out)
		stream_set_output(stream, out);
	stream_copy(stream, 1 + 4);
	uint64_t count = stream_take_number(stream, 4);
	if (is_heap) {
		scrub_heap_records(stream, count);
		hprof->has_heap |= tag != TAG_HEAP_END;
		hprof->needs_end = tag == TAG_SEGMENT;
	} else if (is_metadata) {
		read_metadata_record(stream, tag, count);
	} else {
		stream_copy(stream, count);
	}
}

static int read_records(struct stream *stream)
{
	while (stream_fill(stream, 1))
		read_record(stream);
	stream->hprof->stats.bytes += stream_offset(stream);
	return stream->has_failed ? -1 : 0;
}

int hprof_read(struct hprof *hprof, struct source *in, struct error *err)
{
	AUTO_STREAM struct stream stream = {0};
	if (stream_init(&stream, hprof, in, err) < 0 || read_header(&stream, err) < 0 ||
	    read_records(&stream) < 0)
		return -1;
	if (!hprof->has_heap || hprof->needs_end)
		stream_fail_truncated(&stream);
	return stream.has_failed ? -1 : 0;
}

int hprof_read_segments(struct hprof *hprof, struct source *in, struct error *err)
{
	AUTO_STREAM struct stream stream = {0};
	hprof->id_bytes = sizeof(uint64_t);
	return stream_init(&stream, hprof, in, err) < 0 ? -1 : read_records(&stream);
}

/* ---- Redaction of the metadata: symbols that are names go through the gate in batches ---- */

#define BATCH_NAMES 2048

/* The gate recognises a script's class from the other classes, so classes go in large batches. */
#define BATCH_CLASSES 65536
#define BATCH_MAX_BYTES ((size_t)4 << 20)

struct pending_name {
	struct hprof_name name;
	string_id text;
};

struct batch {
	struct raw_capture raw;
	struct table names; /* struct pending_name */
};

struct filter {
	struct stream stream;
	struct redact_hook *gate;
	struct sink *out;
	struct batch classes; /* and descriptors */
	struct batch others;
	struct buffer scratch;
};

static void append_symbol(struct filter *filter, const struct pending_name *name,
			  const struct string *redacted, struct buffer *out)
{
	/* Heap analysers fail on an invalid descriptor. */
	const char *text = name->name.kind == NAME_DESCRIPTOR && !strchr(redacted->text, ')')
				   ? "()V"
				   : redacted->text;
	size_t id_bytes = filter->stream.hprof->id_bytes;
	buffer_append_byte(out, TAG_SYMBOL);
	buffer_append_be(out, 0, 4);
	buffer_append_be(out, id_bytes + strlen(text), 4);
	buffer_append_be(out, name->name.id, id_bytes);
	if (redacted->kind == STRING_CLASS)
		java_swap_separators(out, text, strlen(text));
	else
		buffer_append_text(out, text);
}

static void batch_init(struct batch *batch, uint32_t max_names)
{
	raw_capture_init(&batch->raw);
	batch->names = table_of(sizeof(struct pending_name), 0, max_names);
}

static void batch_deinit(struct batch *batch)
{
	raw_capture_deinit(&batch->raw);
	table_deinit(&batch->names);
}

/* Redacts and writes the batch if it is full, or if `must_flush` is set. */
static int write_batch(struct filter *filter, struct batch *batch, bool must_flush,
		       struct error *err)
{
	must_flush |= batch->names.count == batch->names.max_rows ||
		      batch->raw.model.strings.total_bytes >= BATCH_MAX_BYTES;
	if (!must_flush || !(batch->names.count || batch->names.overflow))
		return 0;
	if (model_overflow(&batch->raw.model) || batch->names.overflow || filter->scratch.failure)
		return error_no_memory(err);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (filter->gate->redact(filter->gate, &batch->raw, &capture, err) < 0)
		return -1;
	AUTO_BUFFER struct buffer records = {0};
	const struct pending_name *name;
	for (uint32_t i = 0; (name = table_row(&batch->names, i)); i++)
		append_symbol(filter, name,
			      strings_get(&capture_model(capture)->strings, name->text), &records);
	table_deinit(&batch->names);
	return sink_drain(filter->out, &records, err);
}

static int write_batches(struct filter *filter, bool must_flush, struct error *err)
{
	return write_batch(filter, &filter->classes, must_flush, err) < 0
		       ? -1
		       : write_batch(filter, &filter->others, must_flush, err);
}

static void read_symbol(struct filter *filter, size_t count)
{
	struct hprof *hprof = filter->stream.hprof;
	uint64_t id = stream_take_number(&filter->stream, hprof->id_bytes);
	size_t length = count - hprof->id_bytes;
	const char *text = (const char *)stream_take(&filter->stream, length);
	const struct hprof_name *name = table_row(&hprof->names, table_find(&hprof->names, &id));
	hprof->stats.dropped_symbols += !name;
	if (!name || !text)
		return;
	hprof->stats.names++;
	enum string_kind kind = name->kind == NAME_DESCRIPTOR ? STRING_CLASS : name->kind;
	if (kind == STRING_CLASS) {
		buffer_truncate(&filter->scratch, 0);
		java_swap_separators(&filter->scratch, text, length);
		text = buffer_text(&filter->scratch);
		length = filter->scratch.length;
	}
	struct batch *batch = kind == STRING_CLASS ? &filter->classes : &filter->others;
	table_append(&batch->names,
		     &(struct pending_name){
			     *name, strings_intern(&batch->raw.model.strings, kind, text, length)});
}

static int filter_records(struct filter *filter, struct error *err)
{
	struct stream *stream = &filter->stream;
	stream_set_output(stream, filter->out);
	stream_copy(stream, HEADER_BYTES);
	while (stream_fill(stream, 1)) {
		/* A symbol must come before the first record that uses it. */
		bool is_symbol = stream->buffer[stream->at] == TAG_SYMBOL;
		if (is_symbol == (stream->out != NULL))
			stream_set_output(stream, is_symbol ? NULL : filter->out);
		if (write_batches(filter, !is_symbol, err) < 0)
			return -1;
		stream_copy(stream, 1 + 4);
		uint64_t count = stream_take_number(stream, 4);
		if (is_symbol && !stream->has_failed)
			read_symbol(filter, count);
		else
			stream_copy(stream, count);
	}
	return stream->has_failed ? -1 : write_batches(filter, true, err);
}

int hprof_redact_metadata(struct hprof *hprof, struct source *metadata, struct redact_hook *gate,
			  struct sink *out, struct error *err)
{
	struct filter filter = {.gate = gate, .out = out};
	batch_init(&filter.classes, BATCH_CLASSES);
	batch_init(&filter.others, BATCH_NAMES);
	int result = stream_init(&filter.stream, hprof, metadata, err) < 0
			     ? -1
			     : filter_records(&filter, err);
	stream_deinit(&filter.stream);
	batch_deinit(&filter.classes);
	batch_deinit(&filter.others);
	buffer_deinit(&filter.scratch);
	return result;
}

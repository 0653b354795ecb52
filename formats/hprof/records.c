/* The top level of a dump: its header, and which record goes where. */
#include <string.h>
#include <sys/param.h>

#include "formats/hprof/pass.h"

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
		.names = table_of(sizeof(struct hprof_name), sizeof(uint64_t), HPROF_MAX_NAMES)};
	hprof_init_classes(hprof);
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
		return error_set(err, ERROR_UNSUPPORTED, "convert one of Android's with hprof-conv",
				 "the heap dump is not in HotSpot's binary format, 1.0.1 or 1.0.2");
	uint64_t id_bytes = stream_take_number(stream, 4);
	if ((id_bytes != 4 && id_bytes != 8) || (hprof->id_bytes && id_bytes != hprof->id_bytes))
		stream_fail_damaged(stream, "its header");
	hprof->id_bytes = (uint32_t)id_bytes;
	stream_copy(stream, 8);
	return stream->has_failed ? -1 : 0;
}

/* Only what is understood is kept, so its length must be just what its fields need. */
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

/* Redacts the metadata of a heap dump. The symbols that are names go through the gate in batches.
 */
#include "core/model/java_names.h"
#include "formats/hprof/scrubber.h"

#define BATCH_NAMES 2048

/* The gate recognises a script's class from the other classes, so classes go in large batches. */
#define BATCH_CLASSES 65536
#define BATCH_MAX_BYTES ((size_t)4 << 20)

struct pending_name {
	struct hprof_name name;
	string_id text;
	bool is_internal; /* a class name or a descriptor with slashes */
};

struct batch {
	struct raw_capture raw;
	struct table names; /* struct pending_name */
};

struct filter {
	struct hprof_scrubber *scrubber;
	struct hprof_stream stream;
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
	const char *text = name->name.use == HPROF_NAME_DESCRIPTOR && !strchr(redacted->text, ')')
				   ? "()V"
				   : redacted->text;
	size_t id_bytes = filter->scrubber->reader.id_bytes;
	buffer_append_byte(out, HPROF_TAG_SYMBOL);
	buffer_append_be(out, 0, 4);
	buffer_append_be(out, id_bytes + strlen(text), 4);
	buffer_append_be(out, name->name.id, id_bytes);
	if (name->is_internal)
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
	struct hprof_scrubber *scrubber = filter->scrubber;
	uint64_t id = hprof_stream_take_number(&filter->stream, scrubber->reader.id_bytes);
	size_t length = count - scrubber->reader.id_bytes;
	const char *text = (const char *)hprof_stream_take(&filter->stream, length);
	const struct hprof_name *name =
		table_row(&scrubber->names, table_find(&scrubber->names, &id));
	scrubber->stats.dropped_symbols += !name;
	if (!name || !text)
		return;
	scrubber->stats.names++;
	enum string_kind kind = name->use == HPROF_NAME_MEMBER	      ? STRING_METHOD
				: name->use == HPROF_NAME_SOURCE_FILE ? STRING_SOURCE_FILE
								      : STRING_CLASS;
	bool is_internal = kind == STRING_CLASS && !hprof_is_source_name(text, length);
	if (is_internal) {
		buffer_truncate(&filter->scratch, 0);
		java_swap_separators(&filter->scratch, text, length);
		text = buffer_text(&filter->scratch);
		length = filter->scratch.length;
	}
	struct batch *batch = kind == STRING_CLASS ? &filter->classes : &filter->others;
	table_append(&batch->names,
		     &(struct pending_name){
			     *name, strings_intern(&batch->raw.model.strings, kind, text, length),
			     is_internal});
}

static int filter_records(struct filter *filter, struct error *err)
{
	struct hprof_stream *stream = &filter->stream;
	hprof_stream_set_output(stream, filter->out);
	hprof_stream_skip(stream, HPROF_HEADER_BYTES);
	while (hprof_stream_fill(stream, 1)) {
		/* A symbol must come before the first record that uses it. */
		bool is_symbol = stream->buffer[stream->at] == HPROF_TAG_SYMBOL;
		if (is_symbol == (stream->out != NULL))
			hprof_stream_set_output(stream, is_symbol ? NULL : filter->out);
		if (write_batches(filter, !is_symbol, err) < 0)
			return -1;
		hprof_stream_skip(stream, 1 + 4);
		uint64_t count = hprof_stream_take_number(stream, 4);
		if (is_symbol && !stream->has_failed)
			read_symbol(filter, count);
		else
			hprof_stream_skip(stream, count);
	}
	return stream->has_failed ? -1 : write_batches(filter, true, err);
}

int hprof_redact_metadata(struct hprof_scrubber *scrubber, struct source *metadata,
			  struct redact_hook *gate, struct sink *out, struct error *err)
{
	struct filter filter = {.scrubber = scrubber, .gate = gate, .out = out};
	batch_init(&filter.classes, BATCH_CLASSES);
	batch_init(&filter.others, BATCH_NAMES);
	int result = hprof_stream_init(&filter.stream, metadata, err) < 0
			     ? -1
			     : filter_records(&filter, err);
	hprof_stream_deinit(&filter.stream);
	batch_deinit(&filter.classes);
	batch_deinit(&filter.others);
	buffer_deinit(&filter.scratch);
	return result;
}

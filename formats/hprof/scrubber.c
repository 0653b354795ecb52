/* Every record in the heap keeps its length, so it is changed in place. */
#include "formats/hprof/scrubber.h"

static void keep_name(struct hprof_reader *reader, uint64_t symbol, enum hprof_name_use use)
{
	struct hprof_scrubber *scrubber = (struct hprof_scrubber *)reader;
	if (table_intern(&scrubber->names, &(struct hprof_name){symbol, use}) == TABLE_NONE)
		hprof_stream_fail_too_many(&reader->stream, "names", HPROF_MAX_NAMES);
}

static void zero_primitive(void *fields, const struct hprof_field *field)
{
	if (field->type != HPROF_TYPE_OBJECT)
		memset((uint8_t *)fields + field->offset, 0, field->bytes);
}

static void postpone_the_rest(struct hprof_scrubber *scrubber)
{
	struct hprof_reader *reader = &scrubber->reader;
	scrubber->postponed_segment_bytes =
		reader->segment_end - hprof_stream_offset(&reader->stream);
	reader->heap = scrubber->postponed;
	hprof_stream_set_output(&reader->stream, reader->heap);
}

static void scrub_instance(struct hprof_reader *reader, uint64_t id, uint64_t class_id,
			   uint8_t *fields, size_t count)
{
	(void)id;
	struct hprof_scrubber *scrubber = (struct hprof_scrubber *)reader;
	enum hprof_match match =
		hprof_for_each_field(reader, class_id, count, zero_primitive, fields);
	if (match == HPROF_MATCHES || reader->heap == scrubber->postponed)
		return;
	if (match == HPROF_CLASS_MISSING && scrubber->postponed) {
		postpone_the_rest(scrubber);
		return;
	}
	memset(fields, 0, count);
	scrubber->stats.objects_without_class++;
}

static const struct hprof_visitor visitor = {.name_use = keep_name, .instance = scrub_instance};

void hprof_scrubber_init(struct hprof_scrubber *scrubber, struct sink *metadata, struct sink *heap)
{
	*scrubber = (struct hprof_scrubber){
		.heap = heap,
		.names = table_of(sizeof(struct hprof_name), sizeof(uint64_t), HPROF_MAX_NAMES)};
	hprof_reader_init(&scrubber->reader, &visitor);
	scrubber->reader.metadata = metadata;
	scrubber->reader.heap = heap;
}

void hprof_scrubber_deinit(struct hprof_scrubber *scrubber)
{
	hprof_reader_deinit(&scrubber->reader);
	table_deinit(&scrubber->names);
}

int hprof_scrub(struct hprof_scrubber *scrubber, struct source *in, struct error *err)
{
	int result = hprof_reader_read(&scrubber->reader, in, err);
	scrubber->stats.bytes = scrubber->reader.bytes;
	scrubber->stats.objects = scrubber->reader.objects;
	return result;
}

int hprof_scrub_segments(struct hprof_scrubber *scrubber, struct source *in, struct error *err)
{
	scrubber->reader.id_bytes = sizeof(uint64_t);
	return hprof_reader_read_part(&scrubber->reader, in, 0, err);
}

int hprof_scrub_postponed(struct hprof_scrubber *scrubber, struct source *in, struct error *err)
{
	scrubber->postponed = NULL;
	scrubber->reader.heap = scrubber->heap;
	return hprof_reader_read_part(&scrubber->reader, in, scrubber->postponed_segment_bytes,
				      err);
}

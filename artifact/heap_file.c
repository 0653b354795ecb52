#include "artifact/heap_file.h"

/* While one member is compressed, the JVM can go on writing: its pipe holds four times as much. */
#define HEAP_MEMBER_BYTES ((size_t)256 * 1024)

static void init_compressor(struct gzip_sink *compressor, struct spool *spool)
{
	gzip_sink_init(compressor, &spool->sink);
	gzip_sink_use_fastest(compressor);
	compressor->member_bytes = HEAP_MEMBER_BYTES;
}

struct spool_location heap_file_location(int directory_fd, int64_t memory_headroom_bytes,
					 int64_t disk_headroom_bytes)
{
	return (struct spool_location){
		directory_fd, memory_headroom_bytes, disk_headroom_bytes, "the heap dump",
		"give -o a file on a disk with more space; for a pipe, set TMPDIR"};
}

int heap_file_init(struct heap_file *file, const struct spool_location *location, struct error *err)
{
	if (spool_create(location, &file->raw_metadata, err) < 0 ||
	    spool_create(location, &file->metadata, err) < 0 ||
	    spool_create(location, &file->heap, err) < 0)
		return -1;
	init_compressor(&file->compressor, file->heap);
	hprof_scrubber_init(&file->scrubber, &file->raw_metadata->sink, &file->compressor.sink);
	return 0;
}

void heap_file_deinit(struct heap_file *file)
{
	hprof_scrubber_deinit(&file->scrubber);
	gzip_sink_deinit(&file->compressor);
	spool_cleanup(&file->raw_metadata);
	spool_cleanup(&file->metadata);
	spool_cleanup(&file->heap);
}

int heap_file_read(struct heap_file *file, struct source *in, const struct spool_location *location,
		   struct error *err)
{
	AUTO_SPOOL struct spool *postponed = NULL;
	AUTO_GZIP_SINK struct gzip_sink compressor = {0};
	if (spool_create(location, &postponed, err) < 0)
		return -1;
	init_compressor(&compressor, postponed);
	file->scrubber.postponed = &compressor.sink;
	int result = hprof_scrub(&file->scrubber, in, err);
	file->scrubber.postponed = NULL;
	if (result < 0 || !file->scrubber.postponed_segment_bytes)
		return result;

	AUTO_GZIP_SOURCE struct gzip_source rest = {0};
	struct source *stored =
		gzip_sink_finish(&compressor, err) < 0 ? NULL : spool_rewind(postponed, err);
	if (!stored || gzip_source_init(&rest, stored, err) < 0)
		return -1;
	return hprof_scrub_postponed(&file->scrubber, &rest.source, err);
}

int heap_file_finish(struct heap_file *file, struct redact_hook *gate, const char *comment,
		     struct error *err)
{
	AUTO_GZIP_SINK struct gzip_sink gzip;
	gzip_sink_init(&gzip, &file->metadata->sink);
	gzip.member_bytes = HEAP_MEMBER_BYTES;
	gzip.comment = comment;
	struct source *metadata = spool_rewind(file->raw_metadata, err);
	if (!metadata || gzip_sink_finish(&file->compressor, err) < 0 ||
	    hprof_redact_metadata(&file->scrubber, metadata, gate, &gzip.sink, err) < 0)
		return -1;
	spool_cleanup(&file->raw_metadata);
	return gzip_sink_finish(&gzip, err);
}

int heap_file_write(struct heap_file *file, bool gzipped, struct sink *out, struct error *err)
{
	struct spool *const parts[] = {file->metadata, file->heap};
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		AUTO_GZIP_SOURCE struct gzip_source gzip = {0};
		struct source *part = spool_rewind(parts[i], err);
		if (!part || (!gzipped && gzip_source_init(&gzip, part, err) < 0) ||
		    source_copy(gzipped ? part : &gzip.source, out, err) < 0)
			return -1;
	}
	return 0;
}

int heap_file_encrypt(struct heap_file *file, const struct age_keyring *keys,
		      const struct retention_label *label, struct sink *out, struct error *err)
{
	AUTO_AGE_STREAM struct age_stream stream = {0};
	if (envelope_begin(&stream, keys, label, ENVELOPE_HEAP,
			   file->metadata->count + file->heap->count, out, err) < 0 ||
	    heap_file_write(file, true, &stream.sink, err) < 0)
		return -1;
	return age_stream_finish(&stream, err);
}

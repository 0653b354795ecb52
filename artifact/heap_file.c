#include "artifact/heap_file.h"

int heap_file_init(struct heap_file *file, const struct spool_site *site, struct error *err)
{
	if (spool_create(site, &file->raw_front, err) < 0 ||
	    spool_create(site, &file->front, err) < 0 || spool_create(site, &file->heap, err) < 0 ||
	    gzip_sink_init(&file->compressing, &file->heap->sink, err) < 0)
		return -1;
	gzip_sink_hurry(&file->compressing);
	hprof_init(&file->hprof, &file->raw_front->sink, &file->compressing.sink);
	return 0;
}

void heap_file_deinit(struct heap_file *file)
{
	hprof_deinit(&file->hprof);
	gzip_sink_deinit(&file->compressing);
	spool_cleanup(&file->raw_front);
	spool_cleanup(&file->front);
	spool_cleanup(&file->heap);
}

int heap_file_finish(struct heap_file *file, struct redact_hook *gate, const char *comment,
		     struct error *err)
{
	AUTO_GZIP_SINK struct gzip_sink gzip = {0};
	struct source *front = spool_rewind(file->raw_front, err);
	if (!front || gzip_sink_finish(&file->compressing, err) < 0 ||
	    gzip_sink_init(&gzip, &file->front->sink, err) < 0 ||
	    (comment && gzip_sink_comment(&gzip, comment, err) < 0) ||
	    hprof_filter_front(&file->hprof, front, gate, &gzip.sink, err) < 0)
		return -1;
	spool_cleanup(&file->raw_front);
	return gzip_sink_finish(&gzip, err);
}

int heap_file_write(struct heap_file *file, bool gzipped, struct sink *out, struct error *err)
{
	struct spool *const parts[] = {file->front, file->heap};
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		AUTO_GZIP_SOURCE struct gzip_source gzip = {0};
		struct source *part = spool_rewind(parts[i], err);
		if (!part || (!gzipped && gzip_source_init(&gzip, part, err) < 0) ||
		    source_copy(gzipped ? part : &gzip.source, out, err) < 0)
			return -1;
	}
	return 0;
}

int heap_file_seal(struct heap_file *file, const struct age_keyring *keys,
		   const struct retention_label *label, struct sink *out, struct error *err)
{
	AUTO_AGE_STREAM struct age_stream stream = {0};
	if (envelope_begin(&stream, keys, label, ENVELOPE_HEAP,
			   file->front->count + file->heap->count, out, err) < 0 ||
	    heap_file_write(file, true, &stream.sink, err) < 0)
		return -1;
	return age_stream_finish(&stream, err);
}

#include "formats/import/import.h"

#include "core/encoding.h"
#include "formats/folded/folded.h"
#include "formats/import_limits.h"
#include "formats/log/log.h"
#include "formats/pprof/pprof.h"
#include "formats/threaddump/threaddump.h"

static int make_plain_text(struct buffer *file, struct error *err)
{
	if (encoding_is_utf16(file->data, file->length)) {
		AUTO_BUFFER struct buffer wide = buffer_take(file);
		encoding_append_utf8(file, wide.data, wide.length);
	}
	log_normalise(file);
	return buffer_check(file, err);
}

static int check_lines(struct span text, struct error *err)
{
	for (size_t number = 1; span_length(text) > IMPORT_MAX_LINE_BYTES; number++)
		if (span_length(span_take_until(&text, '\n')) > IMPORT_MAX_LINE_BYTES)
			return error_set(
				err, ERROR_LIMIT,
				"remove that line, if it is not part of a thread dump or a profile",
				"line %zu is longer than the limit of %zu MiB", number,
				IMPORT_MAX_LINE_BYTES >> 20);
	return 0;
}

static int search_sources(const struct log_sources *sources, bool any_thread, struct model *model,
			  struct search_stats *stats, struct error *err)
{
	for (uint32_t i = 0; i < log_source_count(sources); i++)
		if (search_text(log_source_text(sources, i), any_thread, model, stats, err) < 0)
			return -1;
	return 0;
}

/* Only the search that finds the dumps updates the statistics. */
static int add_text_dumps(struct import *import, struct buffer *text, struct error *err)
{
	struct model *model = &import->raw->model;
	AUTO_LOG_SOURCES struct log_sources sources = {0};
	if (log_unwrap_records(text, err) < 0 ||
	    log_sources_init(&sources, log_span(text), err) < 0)
		return -1;
	uint32_t before = model_dump_count(model);
	struct search_stats stats;
	for (int any_thread = 0; any_thread < 2; any_thread++) {
		stats = import->stats;
		if (search_sources(&sources, any_thread, model, &stats, err) < 0)
			return -1;
		if (model_dump_count(model) > before) {
			import->stats = stats;
			return 0;
		}
	}
	if (stats.dumps_without_threads > import->stats.dumps_without_threads)
		return error_set(err, ERROR_TRUNCATED,
				 "get the complete thread dump, as the JVM wrote it",
				 "the thread dump is cut off before its first thread");
	return 0;
}

static int add_from_text(struct import *import, struct buffer *text, enum import_content *content,
			 struct error *err)
{
	struct model *model = &import->raw->model;
	uint32_t before = model_dump_count(model);
	*content = IMPORT_DUMPS;

	/*
	 * A log can contain the same keys, so a JSON error is reported only if nothing else is
	 * found.
	 */
	struct error json_error = {0};
	if (search_may_be_json(log_span(text)) && !threaddump_is_text(text->data, text->length)) {
		struct search_stats stats = import->stats;
		/* jansson rejects a file that an editor saved in a local code page. */
		encoding_replace_invalid(text);
		if (search_json(log_span(text), model, &stats, err) < 0)
			json_error = *err;
		if (json_error.code == ERROR_LIMIT || json_error.code == ERROR_MEMORY)
			return -1;
		if (model_dump_count(model) > before) {
			import->stats = stats;
			return 0;
		}
	}

	if (check_lines(log_span(text), err) < 0)
		return -1;
	if (folded_recognise(log_span(text))) {
		*content = IMPORT_PROFILE;
		return folded_read(log_span(text), import->profile, import->raw, err);
	}
	if (add_text_dumps(import, text, err) < 0)
		return -1;
	if (model_dump_count(model) > before)
		return 0;
	*content = IMPORT_NOTHING;
	*err = json_error;
	return json_error.code ? -1 : 0;
}

int import_add(struct import *import, struct buffer *file, enum import_content *content,
	       struct error *err)
{
	if (file->length > IMPORT_MAX_BYTES)
		return import_error_too_large(err);
	if (pprof_recognise(file->data, file->length)) {
		*content = IMPORT_PROFILE;
		return pprof_import(file->data, file->length, import->profile, import->raw, err);
	}
	return make_plain_text(file, err) < 0 ? -1 : add_from_text(import, file, content, err);
}

int import_add_recording(struct import *import, struct source *in, struct error *err)
{
	if (!import->recordings &&
	    jfr_import_create(import->raw, &import->options, &import->recordings, err) < 0)
		return -1;
	uint32_t before = model_dump_count(&import->raw->model);
	int result = jfr_import_add(import->recordings, in, err);
	import->recorded_dumps += model_dump_count(&import->raw->model) - before;
	return result;
}

int import_finish(struct import *import, struct error *err)
{
	import->raw->model.level = LEVEL_FILE;
	import->stats.has_dump_times =
		import->recorded_dumps == model_dump_count(&import->raw->model);
	search_finish(&import->raw->model, &import->stats);
	if (!import->raw->model.started_unix_ns)
		import->raw->model.started_unix_ns = import->heap_dump_unix_ns;
	return import->recordings ? jfr_import_finish(import->recordings, err) : 0;
}

void import_deinit(struct import *import)
{
	jfr_import_destroy(import->recordings);
	import->recordings = NULL;
}

/* From chunks to a capture: the settings, the timeline, and handing each event to its reader. */
#include <stdio.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/format.h"
#include "formats/import_limits.h"
#include "formats/jfr/import/reading.h"
#include "formats/jfr/stream.h"
#include "formats/profile/imported.h"

#define COLLECTOR "jfr"
#define LARGEST_AMOUNT 0x1p59 /* 18 years of nanoseconds */
#define SETTING_BYTES 32

/* In a type's note; the rest of it is the number of its reader. */
#define TYPE_ENABLED (1U << 31)
#define TYPE_IS_SERIES (1U << 30)
#define TYPE_READER_MASK 0xffU

int64_t clamp_amount(double amount)
{
	return amount > 0 ? (int64_t)MIN(amount, LARGEST_AMOUNT) : 0;
}

static double ticks_to_ns(const struct jfr_import *import, double ticks)
{
	return ticks * ((double)NS_PER_SECOND / (double)import->chunk->header.ticks_per_second);
}

int64_t import_span_ns(const struct jfr_import *import, const struct record *event,
		       const char *field)
{
	return clamp_amount(ticks_to_ns(import, record_amount(event, field)));
}

static int64_t clamp_signed(double amount)
{
	return clamp_amount(amount) - clamp_amount(-amount);
}

int64_t import_time_ns(const struct jfr_import *import, const struct record *event)
{
	int64_t ticks = (int64_t)((uint64_t)record_number(event, "startTime") -
				  import->chunk->header.start_ticks);
	return import->chunk_start_ns + clamp_signed(ticks_to_ns(import, (double)ticks));
}

uint64_t import_event_count(const struct jfr_import *import, const char *type)
{
	const struct jfr_type *found = jfr_schema_named(&import->chunk->schema, type);
	return found ? found->event_count : 0;
}

bool import_is_recorded(const struct jfr_import *import, const char *type)
{
	const struct jfr_type *found = jfr_schema_named(&import->chunk->schema, type);
	return found && (found->event_count || found->user_data & TYPE_ENABLED);
}

/* The JDK writes "20 ms", and async-profiler a bare number of nanoseconds. */
static int64_t read_interval(struct span value)
{
	uint64_t number;
	if (!span_take_number(&value, 10, &number))
		return 0;
	char text[SETTING_BYTES];
	value = span_trimmed(value);
	snprintf(text, sizeof text, "1%.*s", (int)MIN(span_length(value), 4), value.at);
	int64_t unit_ns = 1;
	if (!span_is_empty(value) && !span_equals(value, "ns") &&
	    !clock_parse_duration(text, &unit_ns))
		return 0;
	return clamp_amount((double)number * (double)unit_ns);
}

static void read_setting(struct jfr_import *import, const struct record *event)
{
	AUTO_BUFFER struct buffer scratch = {0};
	struct sampling *sampling = &import->sampling;
	struct jfr_type *of =
		jfr_schema_find(&import->chunk->schema, (uint64_t)record_number(event, "id"));
	struct span name = record_text(event, "name", &scratch),
		    value = record_text(event, "value", &import->scratch);
	if (of && span_equals(name, "enabled") && span_equals(value, "true"))
		of->user_data |= TYPE_ENABLED;
	if (span_equals(name, "event"))
		sampling->is_wall_only = span_equals(value, "wall");
	if (!of || strcmp(of->name, "jdk.ExecutionSample") != 0)
		return;
	if ((span_equals(name, "period") || span_equals(name, "interval")) && read_interval(value))
		sampling->cpu_interval_ns = read_interval(value);
	if (span_equals(name, "wall")) {
		sampling->has_wall = true;
		sampling->wall_interval_ns = read_interval(value);
	}
}

/* They can come after the samples that they are about. */
static void read_settings(struct jfr_import *import)
{
	const struct jfr_chunk *chunk = import->chunk;
	const struct jfr_type *setting = jfr_schema_named(&chunk->schema, "jdk.ActiveSetting"),
			      *type;
	const struct jfr_type *datadog =
		jfr_schema_named(&chunk->schema, "datadog.DatadogProfilerConfig");
	uint64_t left = (setting ? setting->event_count : 0) + (datadog ? datadog->event_count : 0);
	if (left)
		import->sampling = (struct sampling){0};
	struct cursor rest = jfr_chunk_from(chunk, JFR_HEADER_BYTES), body;
	while (left && (type = jfr_chunk_next(chunk, &rest, &body))) {
		if (type != setting && type != datadog)
			continue;
		left--;
		struct record event;
		record_take(&event, chunk, type, &body);
		if (type == setting) {
			read_setting(import, &event);
			continue;
		}
		import->sampling.cpu_interval_ns =
			clamp_amount(record_amount(&event, "cpuInterval") * NS_PER_MS);
		import->sampling.wall_interval_ns =
			clamp_amount(record_amount(&event, "wallInterval") * NS_PER_MS);
	}
}

static void assign_readers(struct jfr_import *import, const struct event_reader *readers,
			   uint32_t mark)
{
	for (uint32_t i = 0; readers[i].type; i++) {
		const struct event_reader *reader = &readers[i];
		struct jfr_type *type = jfr_schema_named(&import->chunk->schema, reader->type);
		bool is_wanted = reader->profiles
					 ? reader->profiles & ~import->options.skipped_profiles
					 : !import->options.only_stacks;
		if (type && is_wanted &&
		    !(reader->superseded_by && import_event_count(import, reader->superseded_by)))
			type->user_data |= mark | (i + 1);
	}
}

static int read_events(struct jfr_import *import, struct error *err)
{
	const struct jfr_chunk *chunk = import->chunk;
	const struct jfr_type *type;
	struct cursor rest = jfr_chunk_from(chunk, JFR_HEADER_BYTES), body;
	while ((type = jfr_chunk_next(chunk, &rest, &body))) {
		if (!(type->user_data & TYPE_READER_MASK))
			continue;
		const struct event_reader *reader =
			(type->user_data & TYPE_IS_SERIES ? series_readers : sample_readers) +
			(type->user_data & TYPE_READER_MASK) - 1;
		struct record event;
		record_take(&event, chunk, type, &body);
		if (body.failed)
			return jfr_error_damaged(err, "an event");
		reader->read(import, &event, reader->variant);
	}
	return 0;
}

/* A profile with no samples says something too, if they would have been recorded. */
static void mark_empty_profiles(struct jfr_import *import)
{
	if (!import->is_from_hotspot)
		return;
	bool *has_profile = import->has_profile;
	has_profile[PROFILE_CPU] |= import_is_recorded(import, "jdk.ExecutionSample") ||
				    !import_event_count(import, "jdk.ActiveSetting");
	has_profile[PROFILE_WALL] |= import_is_recorded(import, "jdk.ThreadPark") &&
				     import_is_recorded(import, "jdk.SocketRead");
	has_profile[PROFILE_ALLOC] |= import_is_recorded(import, "jdk.ObjectAllocationSample") ||
				      import_is_recorded(import, "jdk.ObjectAllocationInNewTLAB");
	has_profile[PROFILE_LOCK] |= import_is_recorded(import, "jdk.JavaMonitorEnter");
	has_profile[PROFILE_THREADS] |= import_is_recorded(import, "jdk.ThreadStart");
}

/* Chunks of files follow each other without a gap; those of two writers may cover the same time. */
static void set_chunk_time(struct jfr_import *import, const struct jfr_header *header)
{
	struct model *model = import->model;
	if (!import->options.is_live && !model->started_unix_ns)
		model->started_unix_ns = (int64_t)(header->start_unix_ns & INT64_MAX);
	int64_t early_ns =
		clamp_signed((double)(int64_t)(import->end_unix_ns - header->start_unix_ns));
	bool overlaps = early_ns > 0 && early_ns <= import->duration_ns + NS_PER_SECOND &&
			import->is_from_hotspot != import->was_from_hotspot;
	int64_t start_ns = overlaps ? MAX(import->duration_ns - early_ns, 0) : import->duration_ns;
	import->duration_ns = MAX(import->duration_ns,
				  clamp_amount((double)start_ns + (double)header->duration_ns));
	import->end_unix_ns = header->start_unix_ns + header->duration_ns;
	import->was_from_hotspot = import->is_from_hotspot;
	import->chunk_start_ns =
		import->options.is_live
			? clamp_signed((double)(int64_t)(header->start_unix_ns -
							 (uint64_t)model->started_unix_ns))
			: start_ns;
}

static int read_chunk(struct jfr_chunk *chunk, void *context, struct error *err)
{
	struct jfr_import *import = context;
	import->chunk = chunk;
	import->is_from_hotspot = jfr_schema_named(&chunk->schema, "jdk.JavaMonitorWait");
	import->has_wall_events = import_event_count(import, "profiler.WallClockSample") ||
				  import_event_count(import, "datadog.MethodSample");
	set_chunk_time(import, &chunk->header);
	read_settings(import);
	if (import->options.only_first_profile && import->is_from_hotspot &&
	    import_event_count(import, "jdk.ExecutionSample"))
		import->options.skipped_profiles = ~(1U << PROFILE_CPU);
	assign_readers(import, sample_readers, 0);
	assign_readers(import, series_readers, TYPE_IS_SERIES);
	if (constants_begin_chunk(import, err) < 0 || read_events(import, err) < 0)
		return -1;
	jfr_samples_end_chunk(import);
	series_end_chunk(import);
	mark_empty_profiles(import);
	return import->options.is_live ? 0 : import_check_overflow(import->model, err);
}

int jfr_import_create(struct raw_capture *raw, const struct jfr_import_options *options,
		      struct jfr_import **import, struct error *err)
{
	*import = malloc(sizeof **import);
	if (!*import)
		return error_no_memory(err);
	**import = (struct jfr_import){
		raw, &raw->model, *options,
		.methods = table_of(sizeof(struct frame), 0, JFR_MAX_CONSTANTS)};
	jfr_samples_begin(*import);
	series_begin(*import);
	return 0;
}

void jfr_import_destroy(struct jfr_import *import)
{
	if (!import)
		return;
	struct table *tables[] = {&import->sums,
				  &import->series,
				  &import->allocators,
				  &import->methods,
				  &import->first_allocations,
				  &import->activities};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
	buffer_deinit(&import->scratch);
	free(import->frame_cache);
	free(import);
}

int jfr_import_add(struct jfr_import *import, struct source *in, struct error *err)
{
	return jfr_stream(in, &import->stats, read_chunk, import, err);
}

static void add_outcomes(const struct jfr_import *import)
{
	struct model *model = import->model;
	struct error outcome;
	if (jfr_stats_explain_loss(&import->stats, &outcome))
		model_add_outcome(model, COLLECTOR, OUTCOME_PARTIAL, outcome.message, outcome.next);
	if (!import->options.only_stacks && import->sums.count) {
		error_set(&outcome, ERROR_LIMIT,
			  "for --from and --to, split it with: jfr disassemble",
			  "samples after the first %s are summed up without their times",
			  format_count(JFR_MAX_TIMED_SAMPLES).text);
		model_add_outcome(model, COLLECTOR, OUTCOME_OK, outcome.message, outcome.next);
	}
	if (import->capped_allocations && !import->options.is_live) {
		error_set(&outcome, ERROR_LIMIT, NULL,
			  "left out what %s had allocated before the recording began",
			  format_plural(import->capped_allocations, "thread").text);
		model_add_outcome(model, COLLECTOR, OUTCOME_OK, outcome.message, NULL);
	}
}

int jfr_import_finish(struct jfr_import *import, struct error *err)
{
	struct model *model = import->model;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		if (!import->has_profile[kind] || !import_wants(import, kind))
			continue;
		if (imported_begin_profile(model, kind, false, err) < 0)
			return -1;
		bool is_of_waits = kind == PROFILE_WALL && !import->has_sampled_wall;
		model->profiles[kind].engine =
			model_intern(model, STRING_TRUSTED, is_of_waits ? ENGINE_JFR_WAITS : "jfr");
		model->profiles[kind].duration_ns += import->duration_ns;
	}
	if (!import->options.is_live)
		model->duration_ns = MAX(model->duration_ns, import->duration_ns);
	series_finish(import);
	add_outcomes(import);
	return 0;
}

/*
 * Writes a capture as one JFR chunk, where a tick is a nanosecond. The header has the chunk's size,
 * so the events are generated twice: once to measure them and find their constants, and once for
 * the output.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/clock.h"
#include "formats/jfr/export/pools.h"
#include "formats/jfr/export/types.h"
#include "formats/jfr/jfr.h"

#define MINOR 0
#define FIRST_TICK 1 /* some readers take 0 for "no time" */

struct export
{
	struct sink measure;
	uint64_t measured_bytes;

	const struct model *model;
	const struct table *samples;
	enum profile_kind only;
	enum profile_kind
		execution_profile; /* the profile that is written as jdk.ExecutionSample */
	struct pools pools;
	struct buffer event;
	struct buffer events;
};

static int measure(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	(void)bytes, (void)err;
	((struct export *)sink)->measured_bytes += count;
	return 0;
}

/* EXPORTED_END for a sample that is left out. */
static enum exported_type type_for(const struct export *export, const struct sample *sample)
{
	if (export->only != PROFILE_COUNT && sample->profile != export->only)
		return EXPORTED_END;
	if (profile_kinds[sample->profile].is_heap_walk)
		return export->only == sample->profile ? EXPORTED_ALLOCATION : EXPORTED_END;
	if (sample->profile == export->execution_profile)
		return EXPORTED_EXECUTION;
	if (sample->profile == PROFILE_WALL)
		return model_wall_has_only_waits(export->model) ? EXPORTED_END : EXPORTED_WALL;
	if (sample->profile == PROFILE_LOCK)
		return sample->state == STATE_WAITING || sample->state == STATE_TIMED_WAITING
			       ? EXPORTED_PARK
			       : EXPORTED_MONITOR;
	return sample->profile == PROFILE_ALLOC || export->only == PROFILE_LIVE
		       ? EXPORTED_ALLOCATION
		       : EXPORTED_END;
}

/* A row that stands for several samples becomes that many events. Objects are not samples. */
static uint32_t events_for(enum exported_type type, const struct sample *sample)
{
	if (type == EXPORTED_END)
		return 0;
	if (profile_kinds[sample->profile].is_heap_walk)
		return 1;
	return type == EXPORTED_WALL ? sample->count > 0 : sample->count;
}

static void put(struct export *export, uint64_t number)
{
	jfr_append_varint(&export->event, number);
}

static uint64_t part_of(int64_t whole, uint32_t parts, uint32_t count)
{
	return (uint64_t)((unsigned __int128)MAX(whole, 0) * parts / count);
}

static void put_sample(struct export *export, enum exported_type type, const struct sample *sample,
		       uint32_t i)
{
	bool is_wait = type == EXPORTED_MONITOR || type == EXPORTED_PARK;
	uint32_t parts = profile_kinds[sample->profile].is_heap_walk ? 1 : sample->count;
	uint64_t weight = part_of(sample->weight, i + 1, parts) - part_of(sample->weight, i, parts);
	put(export, type);
	put(export,
	    FIRST_TICK + (uint64_t)MAX(sample->time_ns, 0) + part_of(sample->span_ns, i, parts));
	if (is_wait)
		put(export, weight);
	put(export, pools_thread(&export->pools, sample->thread));
	put(export, pools_stack(&export->pools, sample->stack));
	if (type == EXPORTED_EXECUTION || type == EXPORTED_WALL)
		put(export, (sample->profile == PROFILE_CPU ? STATE_RUNNABLE : sample->state) + 1U);
	else
		put(export, pools_class(&export->pools, sample->subject));
	if (type == EXPORTED_WALL || type == EXPORTED_ALLOCATION)
		put(export, type == EXPORTED_WALL ? sample->count : weight);

	/* A capture has no owner, time-out or address for a wait. */
	for (int unknown = is_wait ? 2 + (type == EXPORTED_PARK) : 0; unknown; unknown--)
		put(export, 0);
	jfr_append_event(&export->events, &export->event);
}

static void put_setting(struct export *export, const char *name, const char *value)
{
	const uint64_t numbers[] = {EXPORTED_SETTING, FIRST_TICK, 0, 0, 0, EXPORTED_EXECUTION};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		put(export, numbers[i]);
	jfr_append_text(&export->event, name);
	jfr_append_text(&export->event, value);
	jfr_append_event(&export->events, &export->event);
}

/* Writes the average weight of a sample as a setting, because these event types have no weight. */
static void put_interval(struct export *export, enum profile_kind kind, const char *name,
			 const char *unit)
{
	double weight = 0, count = 0;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(export->samples, i)); i++) {
		if (sample->profile == kind && type_for(export, sample) != EXPORTED_END) {
			weight += (double)sample->weight;
			count += sample->count;
		}
	}
	if (count <= 0 || export->model->profiles[kind].is_counted)
		return;
	char value[48];
	snprintf(value, sizeof value, "%.0f%s", weight / count, unit);
	put_setting(export, name, value);
}

static int write_events(struct export *export, struct sink *out, struct error *err)
{
	put_setting(export, "enabled", "true");
	put_setting(export, "event", export->execution_profile == PROFILE_WALL ? "wall" : "cpu");
	put_interval(export, export->execution_profile, "period", " ns");
	put_interval(export, PROFILE_WALL, "wall", "");
	const struct sample *sample;
	for (uint32_t row = 0; (sample = table_row(export->samples, row)); row++) {
		enum exported_type type = type_for(export, sample);
		for (uint32_t i = 0; i < events_for(type, sample); i++) {
			put_sample(export, type, sample, i);
			if (sink_drain_when_full(out, &export->events, err) < 0)
				return -1;
		}
	}
	return sink_drain(out, &export->events, err);
}

static int check_count(const struct export *export, struct error *err)
{
	uint64_t count = 0;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(export->samples, i)); i++)
		count += events_for(type_for(export, sample), sample);
	if (count <= JFR_MAX_EXPORTED_EVENTS)
		return 0;
	return error_set(
		err, ERROR_LIMIT,
		"select fewer samples with --thread, --from and --to, or use --format pprof",
		"there would be %" PRIu64 " events, more than the limit of %d", count,
		JFR_MAX_EXPORTED_EVENTS);
}

static int write_chunk(struct export *export, struct sink *out, struct error *err)
{
	AUTO_JFR_TREE struct jfr_tree tree;
	jfr_tree_init(&tree);
	exported_types_describe(&tree);
	struct jfr_header header = {JFR_MAJOR,
				    MINOR,
				    .metadata_offset = JFR_HEADER_BYTES,
				    .start_unix_ns = (uint64_t) export->model->started_unix_ns,
				    .duration_ns = (uint64_t)MAX(export->model->duration_ns, 1),
				    .start_ticks = FIRST_TICK,
				    .ticks_per_second = NS_PER_SECOND};
	AUTO_BUFFER struct buffer preamble = {0};
	jfr_tree_append(&tree, FIRST_TICK, header.start_unix_ns & INT64_MAX, &preamble);
	header.checkpoint_offset = JFR_HEADER_BYTES + preamble.length;
	if (write_events(export, &export->measure, err) < 0 ||
	    pools_append(&export->pools, &preamble, err) < 0)
		return -1;
	header.size = JFR_HEADER_BYTES + preamble.length + export->measured_bytes;

	jfr_append_header(&export->events, &header);
	if (sink_drain(out, &export->events, err) < 0 || sink_drain(out, &preamble, err) < 0)
		return -1;
	return write_events(export, out, err);
}

int jfr_export(const struct capture *capture, const struct table *samples, enum profile_kind only,
	       struct sink *out, struct error *err)
{
	const struct model *model = capture_model(capture);
	struct export export = {{measure},
				.model = model,
				.samples = samples,
				.only = only,
				.execution_profile = PROFILE_CPU};
	if (only == PROFILE_WALL || (only != PROFILE_COUNT && !profile_kinds[only].is_primary &&
				     !profile_kinds[only].is_heap_walk))
		export.execution_profile = only;
	else if (only == PROFILE_COUNT && !model->profiles[PROFILE_CPU].taken)
		export.execution_profile = PROFILE_WALL;
	int result = check_count(&export, err) < 0 || pools_init(&export.pools, model, err) < 0
			     ? -1
			     : write_chunk(&export, out, err);
	pools_deinit(&export.pools);
	buffer_deinit(&export.event);
	buffer_deinit(&export.events);
	return result;
}

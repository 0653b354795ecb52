#include "core/model/samples.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/model/model.h"
#include "core/model/retention_path.h"

static const char *const state_names[STATE_COUNT] = {
	"UNKNOWN", "NEW",	    "RUNNABLE",	  "BLOCKED",
	"WAITING", "TIMED_WAITING", "TERMINATED", "NATIVE_WAIT",
};

thread_id model_intern_thread(struct model *model, string_id name, uint32_t tid)
{
	struct thread row = {.name = name, .tid = tid};
	return table_intern(&model->threads, &row) + 1;
}

const struct thread *model_thread(const struct model *model, thread_id id)
{
	static const struct thread none;
	const struct thread *row = table_row(&model->threads, id - 1);
	return row ? row : &none;
}

uint32_t model_thread_count(const struct model *model)
{
	return model->threads.count + 1;
}

uint32_t model_add_sample(struct model *model, const struct sample *sample)
{
	uint32_t index = table_append(&model->samples, sample);
	if (index == TABLE_NONE)
		model->profiles[sample->profile].lost += sample->count;
	return index;
}

const struct sample *model_sample(const struct model *model, uint32_t index)
{
	return (const struct sample *)model->samples.rows + index;
}

uint32_t sample_wakes(const struct sample *sample)
{
	return sample->profile == PROFILE_WALL ? sample->wakes : 0;
}

uint32_t sample_effective_count(const struct sample *sample)
{
	uint32_t count = sample->count ? sample->count : 1;
	if (sample->span_ns <= 0)
		return count;
	uint32_t wakes = sample_wakes(sample);
	return wakes < count ? wakes + 1 : count;
}

/* The part of `amount` that lies before `edge_ns`, if it is spread evenly over the span. */
static int64_t part_before(const struct sample *sample, int64_t amount, int64_t edge_ns)
{
	__int128 elapsed_ns = (__int128)edge_ns - sample->time_ns;
	return (int64_t)(amount * MAX(0, MIN(elapsed_ns, sample->span_ns)) / sample->span_ns);
}

static int64_t part_within(const struct sample *sample, int64_t amount, int64_t from_ns,
			   int64_t to_ns)
{
	return part_before(sample, amount, to_ns) -
	       (from_ns ? part_before(sample, amount, from_ns) : 0);
}

uint32_t wait_figure_ms(int64_t ns)
{
	return (uint32_t)MAX(0, MIN(ns / NS_PER_MS, UINT32_MAX));
}

static uint32_t add_figures(uint64_t a, uint64_t b)
{
	return (uint32_t)MIN(a + b, UINT32_MAX);
}

static uint64_t known_waits(const struct sample *sample)
{
	return sample->waits.count ? sample->waits.count : (uint64_t)sample_wakes(sample) + 1;
}

void sample_add_waits(struct sample *sum, const struct sample *sample)
{
	struct wait_figures *waits = &sum->waits;
	if (waits->count || sample->waits.count) {
		sum->has_more_waits |=
			sample->has_more_waits || !waits->count || !sample->waits.count;
		waits->count = add_figures(known_waits(sum), known_waits(sample));
	}
	waits->longest_ms = MAX(waits->longest_ms, sample->waits.longest_ms);
	waits->ready_ms = add_figures(waits->ready_ms, sample->waits.ready_ms);
	waits->before_ms = MAX(waits->before_ms, sample->waits.before_ms);
}

/* It is not known where in a span its longest wait was, so only what is certain of it is kept. */
static void clip_waits(struct sample *part, const struct sample *whole, int64_t from_ns,
		       int64_t to_ns)
{
	const struct wait_figures *all = &whole->waits;
	struct wait_figures *waits = &part->waits;
	waits->ready_ms = (uint32_t)part_within(whole, all->ready_ms, from_ns, to_ns);
	if (!all->count || part->span_ns == whole->span_ns)
		return;
	waits->count = (uint32_t)MAX(1, part_within(whole, all->count, from_ns, to_ns));
	if (whole->profile == PROFILE_WALL)
		part->wakes = (uint32_t)part_within(whole, whole->wakes, from_ns, to_ns);

	int64_t longest_ns = all->longest_ms * NS_PER_MS;
	int64_t usual_ns = MIN(MIN(longest_ns, whole->weight / all->count), part->span_ns);
	waits->longest_ms =
		wait_figure_ms(MAX(longest_ns - (whole->span_ns - part->span_ns), usual_ns));

	int64_t skipped_ns =
		whole->span_ns - part_within(whole, whole->span_ns, from_ns, INT64_MAX);
	if (skipped_ns)
		waits->before_ms = all->count == 1 && skipped_ns <= longest_ns
					   ? add_figures(all->before_ms, wait_figure_ms(skipped_ns))
					   : 0;
}

bool sample_clip(struct sample *sample, int64_t from_ns, int64_t to_ns)
{
	if (sample->span_ns <= 0)
		return (!from_ns || sample->time_ns >= from_ns) && sample->time_ns < to_ns;

	const struct sample whole = *sample;
	sample->time_ns = from_ns ? MAX(whole.time_ns, from_ns) : whole.time_ns;
	sample->span_ns = part_within(&whole, whole.span_ns, from_ns, to_ns);
	sample->weight = part_within(&whole, whole.weight, from_ns, to_ns);
	sample->count = (uint32_t)part_within(&whole, whole.count, from_ns, to_ns);
	clip_waits(sample, &whole, from_ns, to_ns);
	return sample->span_ns > 0;
}

int model_profile_totals(const struct model *model, struct profile_totals totals[PROFILE_COUNT],
			 struct error *err)
{
	AUTO_FREE uint8_t *marks = model_stack_marks(model);
	if (!marks)
		return error_no_memory(err);

	memset(totals, 0, PROFILE_COUNT * sizeof *totals);
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		struct profile_totals *sum = &totals[sample->profile];
		sum->samples += sample->count;
		sum->broken += marks[sample->stack] & STACK_IS_BROKEN ? sample->count : 0;
		sum->shortened += marks[sample->stack] & STACK_IS_SHORTENED ? sample->count : 0;
		if (__builtin_add_overflow(sum->total, sample->weight, &sum->total))
			return error_set(err, ERROR_LIMIT, "the input is probably damaged",
					 "the %s profile's total does not fit in 63 bits",
					 profile_name(sample->profile));
	}
	return 0;
}

bool model_wall_has_only_waits(const struct model *model)
{
	return strcmp(model_text(model, model->profiles[PROFILE_WALL].engine), ENGINE_JFR_WAITS) ==
	       0;
}

bool model_walk_is_estimate(const struct model *model, enum profile_kind kind)
{
	return strcmp(model_text(model, model->profiles[kind].engine), ENGINE_HEAP_ESTIMATE) == 0;
}

const char *thread_state_name(enum thread_state state)
{
	return state_names[state];
}

enum thread_state thread_state_named(const char *name)
{
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (strcmp(state_names[state], name) == 0)
			return state;
	return STATE_UNKNOWN;
}

const char *model_profile_unit(const struct model *model, enum profile_kind kind)
{
	return model->profiles[kind].is_counted ? "count" : profile_unit(kind);
}

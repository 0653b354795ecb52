#include "core/model/merge.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/model/copier.h"
#include "core/model/merge_waits.h"
#include "core/model/merge_walks.h"
#include "core/saturating.h"

#define TIME_BUCKETS 64 /* the time resolution, once exact times are lost */

struct series {
	uint32_t metric;
	thread_id thread;
	uint32_t capture; /* the last capture that had this series, from 1 */
	uint32_t last_point;
	int64_t shift;
	int64_t last_value;
	int64_t kept_ns; /* the time of the last point that will not be replaced */
};

/* The fields that must be equal to combine samples, and the index of the combined sample. */
struct merge_key {
	uint32_t time_bucket, profile, state;
	thread_id thread;
	stack_id stack;
	string_id subject;
	uint32_t waiter;
	uint32_t sample;
};

static void add_sample(struct sample *sum, const struct sample *sample)
{
	if (sum->span_ns > 0) {
		int64_t end_ns = MAX(saturating_add(sum->time_ns, sum->span_ns),
				     saturating_add(sample->time_ns, sample->span_ns));
		sum->time_ns = MAX(MIN(sum->time_ns, sample->time_ns), 0);
		sum->span_ns = MAX(saturating_add(end_ns, -sum->time_ns), 1);
	}
	sample_add_waits(sum, sample);
	if (sum->profile == PROFILE_WALL)
		sum->wakes = sample_effective_count(sum) + sample_effective_count(sample) - 1;
	sum->weight = saturating_add(sum->weight, sample->weight);
	sum->count += sample->count;
}

int merge_equal_samples(struct model *model, enum merge_loss loss, struct error *err)
{
	AUTO_TABLE struct table seen = table_of(
		sizeof(struct merge_key), offsetof(struct merge_key, sample), SAMPLES_MAX_ROWS);
	struct sample *rows = model->samples.rows;
	int64_t bucket_ns =
		loss == MERGE_LOST_EXACT_TIMES ? model->duration_ns / TIME_BUCKETS + 1 : INT64_MAX;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		struct sample sample = rows[i];
		sample.thread = loss == MERGE_LOST_THREADS ? 0 : sample.thread;
		bool has_waiter = sample.profile == PROFILE_HOLDER && loss != MERGE_LOST_THREADS;
		if (loss == MERGE_LOST_NOTHING && (sample.time_ns || sample.span_ns)) {
			rows[kept++] = sample;
			continue;
		}
		struct merge_key key = {(uint32_t)(MAX(sample.time_ns, 0) / bucket_ns),
					sample.profile,
					sample.state,
					sample.thread,
					sample.stack,
					sample.subject,
					has_waiter ? sample.waiter : 0,
					kept};
		struct merge_key *known = table_row(&seen, table_intern(&seen, &key));
		if (!known) {
			rows[kept++] = sample;
		} else if (known->sample < kept &&
			   rows[known->sample].count <= UINT32_MAX - sample.count) {
			add_sample(&rows[known->sample], &sample);
		} else {
			known->sample = kept;
			rows[kept++] = sample;
		}
	}
	model->samples.count = kept;
	return seen.overflow ? error_no_memory(err) : 0;
}

/* Compacts to half of the limit, so that the next capture does not need it again. */
static int limit_samples(struct merger *merger, struct model *model, struct error *err)
{
	if (model->samples.count <= MERGE_MAX_SAMPLES)
		return 0;
	for (enum merge_loss loss = MAX(merger->loss, MERGE_LOST_EXACT_TIMES);
	     loss <= MERGE_LOST_THREADS && model->samples.count > MERGE_MAX_SAMPLES / 2; loss++) {
		merger->loss = loss;
		if (merge_equal_samples(model, loss, err) < 0)
			return -1;
	}
	return 0;
}

/* A series that is thinned keeps its first and its last point. */
static void add_point(struct merger *merger, struct model *into, struct point point,
		      int64_t step_ns)
{
	struct series *series =
		table_row(&merger->series,
			  table_intern(&merger->series, &(struct series){.metric = point.metric,
									 .thread = point.thread}));
	if (!series)
		return;
	bool is_first = series->capture != merger->count;
	if (is_first && series->capture && metric_definition(point.metric)->cumulative)
		series->shift = saturating_add(series->last_value, -MAX(point.value, 0));
	series->capture = merger->count;
	series->last_value = point.value = saturating_add(point.value, series->shift);

	struct point *last = is_first ? NULL : table_row(&into->points, series->last_point);
	if (last && last->time_ns != series->kept_ns &&
	    last->time_ns < saturating_add(series->kept_ns, step_ns)) {
		*last = point;
		return;
	}
	series->kept_ns = last ? last->time_ns : point.time_ns;
	series->last_point = table_append(&into->points, &point);
}

static void add_points(struct merger *merger, const struct copier *copier, int64_t skip_ns,
		       int64_t shift_ns)
{
	if (!merger->series.row_bytes)
		merger->series = table_of(sizeof(struct series), offsetof(struct series, capture),
					  POINTS_MAX_ROWS);
	uint32_t limit = merger->max_points;
	int64_t step_ns = limit > 1 ? copier->from->duration_ns / (limit - 1) : 0;
	const struct point *old;
	for (uint32_t i = 0; (old = table_row(&copier->from->points, i)); i++) {
		/* A queue has points only while it is not empty, so none of them can be dropped. */
		bool keeps_all =
			!limit || (merger->is_one_jvm && old->metric == METRIC_QUEUED_TASKS);
		if (old->time_ns >= skip_ns && (keeps_all || !old->thread))
			add_point(merger, copier->into,
				  (struct point){saturating_add(old->time_ns, shift_ns), old->value,
						 old->metric, copier->threads[old->thread]},
				  keeps_all ? 0 : step_ns);
	}
}

static bool is_additive_cost(enum fact_id id)
{
	return id == FACT_SAMPLING_CPU_NS || id == FACT_TOOL_CPU_NS;
}

static bool is_cost(enum fact_id id)
{
	return strcmp(fact_definition(id)->section, "cost") == 0;
}

static bool has_fact(const struct copier *copier, const struct fact *fact)
{
	const struct fact *other;
	for (uint32_t i = 0; (other = table_row(&copier->from->facts, i)); i++)
		if (other->id == fact->id && other->number == fact->number &&
		    copier->strings[other->text] == fact->text)
			return true;
	return false;
}

static void merge_facts(const struct merger *merger, const struct copier *copier, int64_t skip_ns)
{
	struct model *into = copier->into;
	bool is_first = merger->count == 1;
	struct fact *rows = into->facts.rows;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < into->facts.count; i++)
		if (is_cost(rows[i].id) || (merger->is_one_jvm ? rows[i].id == FACT_UPTIME_NS
							       : has_fact(copier, &rows[i])))
			rows[kept++] = rows[i];
	into->facts.count = kept;

	double part = skip_ns ? 1 - (double)skip_ns / (double)copier->from->duration_ns : 1;
	const struct fact *old;
	for (uint32_t i = 0; (old = table_row(&copier->from->facts, i)); i++) {
		struct fact fact = {old->id, copier->strings[old->text], old->number};
		int64_t before = model_fact_number(into, fact.id, 0);
		if (is_additive_cost(fact.id) && skip_ns)
			fact.number = (int64_t)((double)fact.number * part);
		if (is_cost(fact.id))
			model_set_number(into, fact.id,
					 is_additive_cost(fact.id)
						 ? saturating_add(before, fact.number)
						 : MAX(before, fact.number));
		else if (fact.id == FACT_UPTIME_NS && is_first)
			model_set_number(into, fact.id, saturating_add(fact.number, skip_ns));
		else if (fact.id != FACT_UPTIME_NS && (is_first || merger->is_one_jvm))
			table_append(&into->facts, &fact);
	}
}

/* Keeps the first outcome for each pair of collector and status. */
static void merge_outcomes(const struct copier *copier)
{
	const struct outcome *old;
	for (uint32_t i = 0; (old = table_row(&copier->from->outcomes, i)); i++) {
		struct outcome row = {copier->strings[old->collector], old->status,
				      copier->strings[old->message], copier->strings[old->next]},
			       *known;
		uint32_t k = 0;
		while ((known = table_row(&copier->into->outcomes, k)) &&
		       (known->collector != row.collector || known->status != row.status))
			k++;
		if (!known)
			table_append(&copier->into->outcomes, &row);
		else if (!known->message)
			*known = row;
	}
}

static void merge_profiles(const struct copier *copier, int64_t skip_ns)
{
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile *old = &copier->from->profiles[kind];
		struct profile *sum = &copier->into->profiles[kind];
		if (!old->taken || profile_kinds[kind].is_heap_walk)
			continue;
		sum->taken = true;
		sum->engine = sum->engine ? sum->engine : copier->strings[old->engine];
		sum->interval = MAX(sum->interval, old->interval);
		sum->duration_ns =
			saturating_add(sum->duration_ns, MAX(old->duration_ns - skip_ns, 0));
		sum->lost += old->lost;
		copier->into->thinned[kind] += copier->from->thinned[kind];
	}
}

int merger_add(struct merger *merger, struct model *into, const struct model *from, int64_t skip_ns,
	       struct error *err)
{
	into->strings.keeps_reserves = true;
	AUTO_COPIER struct copier copier;
	if (copier_init(&copier, into, from, err) < 0)
		return -1;
	if (!merger->count++) {
		memcpy(into->id, from->id, sizeof into->id);
		into->started_unix_ns = from->started_unix_ns + skip_ns;
	}
	int64_t shift_ns = into->duration_ns - skip_ns;
	into->duration_ns = saturating_add(shift_ns, from->duration_ns);
	into->level = MAX(into->level, from->level);
	into->earlier_overflow += model_overflow(from);
	into->stack_budget.dropped_lines += from->stack_budget.dropped_lines;

	for (uint32_t i = 0; i < from->samples.count; i++) {
		struct sample sample = *model_sample(from, i);
		if (!profile_kinds[sample.profile].is_heap_walk &&
		    (!skip_ns || sample_clip(&sample, skip_ns, INT64_MAX)))
			copier_add_sample(&copier, sample, shift_ns);
	}
	if (merger->is_one_jvm && merger->count > 1 &&
	    merge_waits(into, shift_ns + skip_ns, err) < 0)
		return -1;
	merge_walks(&copier, merger->is_one_jvm, skip_ns, shift_ns);
	const struct dump *dump;
	for (uint32_t i = 0; (dump = model_dump(from, i)); i++) {
		bool has_space = into->dumps.threads.count < MERGE_MAX_DUMP_THREADS &&
				 model_dump_count(into) < DUMPS_MAX_ROWS;
		if (has_space && (!skip_ns || dump->time_ns >= skip_ns))
			copier_add_dump(&copier, dump, shift_ns);
		merger->dumps_skipped += !has_space;
	}
	add_points(merger, &copier, skip_ns, shift_ns);
	merge_profiles(&copier, skip_ns);
	merge_facts(merger, &copier, skip_ns);
	if (merger->is_one_jvm)
		merge_outcomes(&copier);
	return limit_samples(merger, into, err);
}

const char *merge_loss_text(enum merge_loss loss)
{
	static const char *const texts[] = {
		[MERGE_LOST_EXACT_TIMES] =
			"identical stacks were merged to save memory; timestamps are approximate",
		[MERGE_LOST_TIMES] =
			"identical stacks were merged to save memory; timestamps were dropped",
		[MERGE_LOST_THREADS] = "identical stacks were merged to save memory; timestamps "
				       "and thread names were dropped",
	};
	return texts[loss];
}

void merger_deinit(struct merger *merger)
{
	table_deinit(&merger->series);
}

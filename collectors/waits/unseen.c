#include "collectors/waits/unseen.h"

#include <math.h>
#include <sys/param.h>

#include "core/cleanup.h"
#include "core/clock.h"
#include "core/text.h"

/* Fewer probes, or fewer waits that were seen once, say nothing about a stack. */
#define PROBES_MIN 20
#define ONCE_MIN 20
#define ENDED_MIN 5

/* The lag was too long if this share of the waits had ended. */
#define SATURATED_SHARE 0.85
/* Some waits are shorter than every lag if the shortest finds this share of the next one's. */
#define SHORT_LAG_SHARE 0.6

/*
 * The relative error of probes beyond chance. It grows with the share of waits that had ended,
 * since some of them were shorter than the lag.
 */
#define PROBE_BIAS 0.05
#define ENDED_BIAS 0.2
/* A count that is more standard errors than this above the probes' has waits from elsewhere. */
#define PLAUSIBLE_ERRORS 3
/* Threads may wake together, so the probes of one round can all be wrong in the same way. */
#define ERROR_OF_ONE_ROUND 2.0

/* With this many times more time in confirmed waits, the others are the short ones among them. */
#define CONFIRMED_RATIO 4
/* A count that may be wrong by more than this share is given only as a bound. */
#define UNCERTAIN_SHARE 0.2

#define COUNTED_MIN_NS (200 * NS_PER_MS)
#define CALL_SITE_MAX_DEPTH 64

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_CONFIRMED, /* nearly all the time is in waits that samples have counted */
	EVIDENCE_PROBES,
	EVIDENCE_TOO_SHORT, /* the probes give only a lower bound */
};

/* The places of one stack; or, of stacks with too few probes, the places of one call site. */
struct place_group {
	uint64_t key;
	struct wait_totals totals;
	enum evidence evidence;
	double rate;	   /* waits for each nanosecond in those that were seen once */
	double least_rate; /* the lowest that the probes allow */
	double error;	   /* its relative standard error */

	/* Sums over the places whose threads the kernel has counted. */
	double counted_ns;
	double expected; /* unseen waits at `rate` */
	double assigned; /* unseen waits by the kernel's counts */
	double seen;
	double ambiguous; /* unseen waits that may as well belong to other places */
};

struct thread_sums {
	double expected;
	double variance;
};

struct estimate {
	const struct wait_log *log;
	struct table groups;
	uint32_t *group_of;	  /* by place */
	struct thread_sums *sums; /* by thread */
	struct unseen_waits *unseen;
};

bool waiting_thread_is_counted(const struct waiting_thread *thread)
{
	return thread->first.time_ns &&
	       thread->last.time_ns >= thread->first.time_ns + COUNTED_MIN_NS &&
	       thread->last.voluntary >= thread->first.voluntary;
}

bool waiting_thread_has_ready_time(const struct waiting_thread *thread)
{
	return waiting_thread_is_counted(thread) && thread->first.stat.runs &&
	       thread->last.stat.runs > thread->first.stat.runs &&
	       thread->last.stat.ready_ns >= thread->first.stat.ready_ns;
}

/* By the kernel's count, which covers nearly the time from its first reading to the end. */
static double unseen_waits_of(const struct waiting_thread *thread)
{
	double waits = (double)(thread->last.voluntary - thread->first.voluntary) *
		       (double)(thread->logged_ns - thread->at_first.logged_ns) /
		       (double)(thread->last.time_ns - thread->first.time_ns);
	double unseen = MAX(waits - (thread->waits - thread->at_first.waits), 0);
	int64_t once_ns = thread->once_ns - thread->at_first.once_ns;
	return once_ns > 0 ? unseen * (double)thread->once_ns / (double)once_ns : unseen;
}

bool waiting_thread_counts_cover_waits(const struct waiting_thread *thread)
{
	return waiting_thread_is_counted(thread) && thread->at_first.once_ns <= thread->once_ns / 2;
}

static uint64_t combine(uint64_t hash, uint64_t number)
{
	const uint64_t both[] = {hash, number};
	return table_hash(both, sizeof both);
}

static bool is_outside_jdk(const struct model *model, const struct frame *frame)
{
	const char *name = model_text(model, frame->class_name);
	return frame->kind == FRAME_JAVA && !text_starts_with(name, "java.") &&
	       !text_starts_with(name, "jdk.") && !text_starts_with(name, "sun.");
}

/* A hash of the innermost frame outside the JDK. */
static uint64_t call_site_key(const struct model *model, const struct wait_place *place)
{
	stack_id stack = place->stack;
	for (int depth = 0; stack && depth < CALL_SITE_MAX_DEPTH; depth++) {
		const struct stack_node *node = model_stack(model, stack);
		if (is_outside_jdk(model, model_frame(model, node->frame)))
			return combine(node->frame, STATE_COUNT + place->state);
		stack = node->parent;
	}
	return combine(place->stack, 2 * STATE_COUNT + place->state);
}

static bool add_to_group(struct estimate *estimate, uint32_t index, uint64_t key)
{
	const struct wait_place *place = table_row(&estimate->log->places, index);
	estimate->group_of[index] =
		table_intern(&estimate->groups, &(struct place_group){.key = key});
	struct place_group *group = table_row(&estimate->groups, estimate->group_of[index]);
	if (group)
		wait_totals_add(&group->totals, &place->totals);
	return group != NULL;
}

static struct place_group *group_at(const struct estimate *estimate, uint32_t place)
{
	return table_row(&estimate->groups, estimate->group_of[place]);
}

static bool is_mostly_confirmed(const struct wait_totals *totals)
{
	return totals->confirmed_ns / CONFIRMED_RATIO >= totals->once_ns;
}

static uint32_t probe_count(const struct wait_totals *totals)
{
	uint32_t count = 0;
	for (enum probe_lag lag = 0; lag < LAG_COUNT; lag++)
		count += totals->probes[lag].count;
	return count;
}

static bool form_groups(struct estimate *estimate, const struct model *model)
{
	const struct wait_place *place;
	for (uint32_t i = 0; (place = table_row(&estimate->log->places, i)); i++)
		if (!add_to_group(estimate, i, combine(place->stack, place->state)))
			return false;
	for (uint32_t i = 0; (place = table_row(&estimate->log->places, i)); i++) {
		const struct wait_totals *totals = &group_at(estimate, i)->totals;
		if (probe_count(totals) < PROBES_MIN &&
		    !add_to_group(estimate, i, call_site_key(model, place)))
			return false;
	}
	return true;
}

static double ended_share(const struct probe_totals *probes)
{
	return probes->count ? (double)probes->ended / probes->count : 0;
}

static double rate_of(const struct probe_totals *probes)
{
	return probes->count ? probes->ended / (double)probes->lag_ns : 0;
}

static double rate_error_of(const struct probe_totals *probes)
{
	return sqrt(probes->ended * (1 - ended_share(probes)) + 1) / (double)probes->lag_ns;
}

static double least_rate_of(const struct probe_totals *probes)
{
	return probes->ended ? rate_of(probes) - 2 * rate_error_of(probes) : 0;
}

/* Adds each longer lag to the shorter ones, until many waits seem to be shorter than it. */
static enum probe_lag pool_probes(const struct wait_totals *totals, struct probe_totals *pooled)
{
	*pooled = totals->probes[LAG_SHORT];
	enum probe_lag lag = LAG_MEDIUM;
	for (; lag < LAG_COUNT; lag++) {
		const struct probe_totals *next = &totals->probes[lag];
		if (next->count &&
		    (ended_share(next) > SATURATED_SHARE ||
		     (pooled->ended >= ENDED_MIN && least_rate_of(pooled) > rate_of(next))))
			break;
		probe_totals_add(pooled, next);
	}
	return lag;
}

/*
 * Probes follow only the first sample of a wait, so they find the waits that are shorter than the
 * time between samples. Of those a little longer, some are confirmed and some are seen once.
 */
static void judge_by_probes(struct place_group *group, double ready_ns)
{
	const struct wait_totals *totals = &group->totals;
	double once_ns = (double)MAX(totals->once_ns, 1);
	group->error = 1;
	if (probe_count(totals) < PROBES_MIN) {
		group->evidence = is_mostly_confirmed(totals) ? EVIDENCE_CONFIRMED : EVIDENCE_NONE;
		return;
	}
	struct probe_totals pooled;
	enum probe_lag unused = pool_probes(totals, &pooled);
	const struct probe_totals *next = unused < LAG_COUNT ? &totals->probes[unused] : NULL;
	group->rate = MAX(rate_of(&pooled), next ? rate_of(next) : 0) +
		      MIN(totals->confirmed, totals->once) / 2.0 / once_ns;
	if (ended_share(&pooled) > SATURATED_SHARE || (next && pooled.ended < ENDED_MIN) ||
	    (unused == LAG_MEDIUM && ended_share(&pooled) > SHORT_LAG_SHARE * ended_share(next))) {
		group->evidence = EVIDENCE_TOO_SHORT;
		group->least_rate = MAX(least_rate_of(&pooled), next ? least_rate_of(next) : 0);
		return;
	}

	/* Where threads queue for a core, so does the thread that probes them. */
	double bias = PROBE_BIAS + ENDED_BIAS * ended_share(&pooled) +
		      MIN(ready_ns / PROTOCOL_MEDIUM_PROBE_NS, 1);
	group->evidence = EVIDENCE_PROBES;
	group->error =
		hypot(rate_error_of(&pooled) / MAX(group->rate, totals->once / once_ns), bias);
}

static double unseen_at_rate(const struct wait_place *place, double rate)
{
	return MAX(rate * (double)place->totals.once_ns - place->totals.once, 0);
}

static double expected_at(const struct place_group *group, const struct wait_place *place)
{
	return unseen_at_rate(place, group->rate);
}

static double variance_at(const struct place_group *group, const struct wait_place *place)
{
	if (group->evidence == EVIDENCE_CONFIRMED || !place->totals.once)
		return 0;
	double waits = place->totals.once + expected_at(group, place);
	return waits * waits * (group->error * group->error + 1.0 / place->totals.once);
}

/* The difference between a thread's count and its estimates goes to the least certain of them. */
static void divide_counts(struct estimate *estimate)
{
	const struct wait_log *log = estimate->log;
	const struct wait_place *place;
	for (uint32_t i = 0; (place = table_row(&log->places, i)); i++) {
		estimate->sums[place->thread].expected += expected_at(group_at(estimate, i), place);
		estimate->sums[place->thread].variance += variance_at(group_at(estimate, i), place);
	}
	for (uint32_t i = 0; (place = table_row(&log->places, i)); i++) {
		const struct waiting_thread *thread = table_row(&log->threads, place->thread);
		const struct thread_sums *sums = &estimate->sums[place->thread];
		struct place_group *group = group_at(estimate, i);
		if (!waiting_thread_counts_cover_waits(thread) || sums->variance <= 0)
			continue;
		double difference = unseen_waits_of(thread) - sums->expected;
		double share = variance_at(group, place) / sums->variance;
		estimate->unseen[i].count = MAX(expected_at(group, place) + difference * share, 0);
		group->counted_ns += (double)place->totals.once_ns;
		group->seen += place->totals.once;
		group->expected += expected_at(group, place);
		group->assigned += estimate->unseen[i].count;
		if (place->totals.once)
			group->ambiguous += sqrt(sums->variance * (1 - share)) +
					    MAX(difference, 0) *
						    (group->totals.once < ONCE_MIN ? 1 : 1 - share);
	}
}

/* A wait that a sample finds goes on, on average, for at least half of the mean length. */
static double least_waits_of(const struct place_group *group)
{
	const struct wait_totals *totals = &group->totals;
	return group->counted_ns * totals->followed / (2 * (double)MAX(totals->remaining_ns, 1));
}

static bool is_plausible_count(const struct place_group *group, uint32_t rounds)
{
	double error = hypot(group->error, ERROR_OF_ONE_ROUND / sqrt(MAX(rounds, 1)));
	return group->seen + group->assigned <=
	       (1 + PLAUSIBLE_ERRORS * error) *
		       MAX(group->seen + group->expected, least_waits_of(group));
}

static bool takes_kernel_counts(const struct place_group *group, uint32_t rounds)
{
	if (group->evidence == EVIDENCE_CONFIRMED ||
	    group->counted_ns <= (double)group->totals.once_ns / 2)
		return false;
	if (group->evidence == EVIDENCE_PROBES)
		return is_plausible_count(group, rounds);
	return group->ambiguous <= UNCERTAIN_SHARE * (group->seen + group->assigned);
}

static struct unseen_waits by_probes_alone(const struct place_group *group,
					   const struct wait_place *place)
{
	bool is_bound = group->evidence == EVIDENCE_NONE || group->evidence == EVIDENCE_TOO_SHORT;
	return (struct unseen_waits){
		unseen_at_rate(place, is_bound ? group->least_rate : group->rate), is_bound};
}

static void conclude(struct estimate *estimate)
{
	const struct wait_log *log = estimate->log;
	const struct wait_place *place;
	for (uint32_t i = 0; (place = table_row(&log->places, i)); i++) {
		const struct place_group *group = group_at(estimate, i);
		if (!takes_kernel_counts(group, log->rounds))
			estimate->unseen[i] = by_probes_alone(group, place);
		else if (!waiting_thread_counts_cover_waits(
				 table_row(&log->threads, place->thread)))
			estimate->unseen[i].count = unseen_at_rate(
				place, (group->seen + group->assigned) / group->counted_ns);
	}
}

struct unseen_waits *unseen_waits_estimate(const struct wait_log *log, const struct model *model,
					   double ready_ns)
{
	AUTO_FREE uint32_t *group_of = calloc((size_t)log->places.count + 1, sizeof *group_of);
	AUTO_FREE struct thread_sums *sums = calloc((size_t)log->threads.count + 1, sizeof *sums);
	struct estimate estimate = {
		log, table_of(sizeof(struct place_group), sizeof(uint64_t), 2 * SAMPLES_MAX_ROWS),
		group_of, sums, NULL};
	if (group_of && sums && form_groups(&estimate, model))
		estimate.unseen = calloc((size_t)log->places.count + 1, sizeof *estimate.unseen);
	if (estimate.unseen) {
		for (uint32_t i = 0; i < estimate.groups.count; i++)
			judge_by_probes(table_row(&estimate.groups, i), ready_ns);
		divide_counts(&estimate);
		conclude(&estimate);
	}
	table_deinit(&estimate.groups);
	return estimate.unseen;
}

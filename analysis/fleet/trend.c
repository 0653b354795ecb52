/* How the figures move over time, and which of them grow steadily. */
#include <sys/param.h>

#include "analysis/fleet/steps.h"

#define FEWEST_STEPS 3
#define FEWEST_STEPS_OF_GROWTH 5
#define GROWTH_FACTOR 1.2
#define GROWTH_ORDER 0.8	/* Kendall's tau */
#define GROWTH_LARGEST_STEP 0.6 /* of the whole: more is a jump */
#define LEAST_SHARE_GROWTH 0.1
#define LEAST_CORES 0.05 /* below this, shares are noise */
#define MOST_REPORTED 5

static const struct {
	const char *next;
	enum profile_kind profile;
} follow_ups[VITAL_COUNT] = {
	[VITAL_CPU] =
		{"unless the traffic grew too: jdiag diff an early artifact against a late one.",
		 PROFILE_CPU},
	[VITAL_WORKING] =
		{"unless the traffic grew too: jdiag diff an early artifact against a late one.",
		 PROFILE_WALL},
	[VITAL_ALLOCATION] =
		{"unless the traffic grew too: jdiag diff an early artifact against a late one.",
		 PROFILE_ALLOC},
	[VITAL_LIVE_HEAP] = {"jdiag attach --live 5m shows what survives. Old garbage that has not "
			     "been collected yet looks the same.",
			     PROFILE_ALLOC},
	[VITAL_THREADS] = {"jdiag report --profile threads shows who starts them.",
			   PROFILE_THREADS},
};

struct rise {
	double first, last;
};

static bool grows_steadily(const double *series, size_t steps, double least, struct rise *rise)
{
	double values[TREND_MAX_STEPS], largest_step = 0, order = 0;
	size_t count = 0;
	for (size_t i = 0; i < steps; i++)
		if (series[i] >= 0)
			values[count++] = series[i];
	if (count < FEWEST_STEPS_OF_GROWTH)
		return false;
	for (size_t i = 1; i < count; i++) {
		largest_step = MAX(largest_step, values[i] - values[i - 1]);
		for (size_t k = 0; k < i; k++)
			order += (values[i] > values[k]) - (values[i] < values[k]);
	}
	*rise = (struct rise){values[0], values[count - 1]};
	double growth = rise->last - rise->first;
	return growth >= least && rise->last >= rise->first * GROWTH_FACTOR &&
	       largest_step <= growth * GROWTH_LARGEST_STEP &&
	       2 * order >= GROWTH_ORDER * (double)(count * (count - 1));
}

static size_t step_of(const struct trend *trend, const struct part *part)
{
	return (size_t)((part->started_unix_ns - trend->from_unix_ns) / trend->step_ns);
}

/* `parts` are in time order. */
static void fill_vitals(struct trend *trend, const struct part *const *parts, size_t count,
			size_t steps)
{
	*trend = (struct trend){0};
	steps = MIN(steps, TREND_MAX_STEPS);
	if (steps < FEWEST_STEPS)
		return;
	int64_t span_ns = parts[count - 1]->started_unix_ns - parts[0]->started_unix_ns;
	if (span_ns < NS_PER_SECOND)
		return;
	*trend = (struct trend){steps, parts[0]->started_unix_ns,
				.step_ns = span_ns / (int64_t)steps + 1};
	for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
		struct mean means[TREND_MAX_STEPS] = {0};
		for (size_t i = 0; i < count; i++)
			mean_add(&means[step_of(trend, parts[i])], parts[i]->vitals[vital],
				 parts[i]->seconds);
		for (size_t step = 0; step < steps; step++)
			trend->vitals[vital][step] = mean_value(means[step]);
	}
}

struct method_row {
	string_id name;
	double total, steps[TREND_MAX_STEPS]; /* seconds of CPU time */
};

static int compare_methods(const void *left, const void *right)
{
	const struct method_row *a = left, *b = right;
	if (a->total == b->total)
		return a->name < b->name ? -1 : 1;
	return a->total > b->total ? -1 : 1;
}

static void report_growth(struct fleet *fleet, struct finding *finding, const struct trend *trend,
			  const char *first, const char *last)
{
	finding->kind = "steady-growth";
	finding->severity = SEVERITY_WARNING;
	finding->evidence[finding->evidence_count++] =
		finding_say(&fleet->texts, "From %s to %s in %s, and with hardly a step back.",
			    first, last, figure_age(trend->step_ns * (int64_t)trend->steps).text);
	fleet_report(fleet, finding, finding->cause_count ? finding->causes[0] : NULL);
}

static int fill_methods(struct fleet *fleet, struct error *err)
{
	struct trend *trend = &fleet->trend;
	AUTO_TABLE struct table rows =
		table_of(sizeof(struct method_row), sizeof(string_id), STRINGS_MAX_ROWS);
	struct mean cpu[TREND_MAX_STEPS] = {0};
	const struct part *part;
	for (uint32_t i = 0; (part = table_row(&fleet->parts, i)); i++) {
		mean_add(&cpu[step_of(trend, part)], part->sampled_cores, part->seconds);
		for (uint32_t k = 0; k < part->hot_count; k++) {
			const struct hot *hot = table_row(&fleet->hots, part->first_hot + k);
			struct method_row *row = table_row(
				&rows,
				table_intern(&rows, &(struct method_row){.name = hot->method}));
			if (!row)
				return error_no_memory(err);
			row->total += hot->cores * part->seconds;
			row->steps[step_of(trend, part)] += hot->cores * part->seconds;
		}
	}
	if (rows.count)
		qsort(rows.rows, rows.count, sizeof(struct method_row), compare_methods);
	trend->method_count = MIN(rows.count, TREND_MAX_METHODS);
	for (uint32_t i = 0; i < trend->method_count; i++) {
		const struct method_row *row = table_row(&rows, i);
		const char *name = trend->methods[i] = strings_get(&fleet->texts, row->name)->text;
		for (size_t step = 0; step < trend->steps; step++)
			trend->shares[i][step] =
				cpu[step].sum > 0 ? row->steps[step] / cpu[step].sum : -1;
		struct rise rise;
		if (mean_value(cpu[trend->steps - 1]) < LEAST_CORES ||
		    !grows_steadily(trend->shares[i], trend->steps, LEAST_SHARE_GROWTH, &rise))
			continue;
		struct finding finding = {
			.title = finding_say(&fleet->texts, "Steady growth of the CPU share of %s",
					     methods_short_name(name)),
			.causes = {name},
			.cause_count = 1,
			.profile = PROFILE_CPU,
			.next = "see whether it works through something that only grows."};
		report_growth(fleet, &finding, trend, figure_share(rise.first, 1).text,
			      figure_share(rise.last, 1).text);
	}
	return 0;
}

/* Only since its last restart, which would hide the growth. Returns how many it has reported. */
static unsigned watch_replica(struct fleet *fleet, const struct part *const *parts, size_t count)
{
	size_t first = count - 1;
	while (first &&
	       are_born_together(parts[first - 1]->born_unix_ns, parts[first]->born_unix_ns))
		first--;
	struct trend own;
	fill_vitals(&own, parts + first, count - first, count - first);
	const struct replica *replica = table_row(&fleet->replicas, parts[0]->replica);
	bool is_alone = fleet->replicas.count == 1;
	unsigned reported = 0;
	for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
		struct rise rise;
		if (!grows_steadily(own.vitals[vital], own.steps, vital_least_change(vital), &rise))
			continue;
		struct finding finding = {
			.title = finding_say(&fleet->texts, "Steady growth of %s%s%s",
					     vital_name(vital), is_alone ? "" : " on ",
					     is_alone ? "" : replica->name),
			.next = follow_ups[vital].next,
			.profile = follow_ups[vital].profile};
		report_growth(fleet, &finding, &own, vital_figure(vital, rise.first).text,
			      vital_figure(vital, rise.last).text);
		reported++;
	}
	return reported;
}

static int compare_times(const void *left, const void *right)
{
	const struct part *a = *(const struct part *const *)left,
			  *b = *(const struct part *const *)right;
	return (a->started_unix_ns > b->started_unix_ns) -
	       (a->started_unix_ns < b->started_unix_ns);
}

static int compare_replicas(const void *left, const void *right)
{
	const struct part *a = *(const struct part *const *)left,
			  *b = *(const struct part *const *)right;
	if (a->replica == b->replica)
		return compare_times(left, right);
	return a->replica < b->replica ? -1 : 1;
}

int trend_find(struct fleet *fleet, struct error *err)
{
	uint32_t count = fleet->parts.count, most = 0;
	AUTO_FREE const struct part **parts =
		(const struct part **)calloc(count, sizeof(struct part *));
	if (!parts)
		return error_no_memory(err);
	for (uint32_t i = 0; i < count; i++)
		parts[i] = table_row(&fleet->parts, i);
	qsort((void *)parts, count, sizeof(struct part *), compare_replicas);
	unsigned reported = 0;
	const struct replica *replica;
	for (uint32_t i = 0, at = 0; (replica = table_row(&fleet->replicas, i));
	     i++, at += replica->parts) {
		most = MAX(most, replica->parts);
		reported += reported < MOST_REPORTED
				    ? watch_replica(fleet, parts + at, replica->parts)
				    : 0;
	}
	qsort((void *)parts, count, sizeof(struct part *), compare_times);
	fill_vitals(&fleet->trend, parts, count, most);
	return fleet->trend.steps ? fill_methods(fleet, err) : 0;
}

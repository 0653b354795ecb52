/* How the figures move over time, and which of them grow steadily. */
#include <sys/param.h>

#include "analysis/fleet/steps.h"

#define MIN_STEPS 3
#define GROWTH_MIN_STEPS 5
#define GROWTH_FACTOR 1.2
#define GROWTH_MIN_TAU 0.8  /* Kendall's tau */
#define GROWTH_MAX_STEP 0.6 /* of the whole: more is a jump */
#define MIN_SHARE_GROWTH 0.1
#define MIN_CORES 0.05 /* below this, shares are noise */
#define MAX_REPORTED 5

static const struct {
	const char *next;
	enum profile_kind profile;
} next_steps[KEY_METRIC_COUNT] = {
	[KEY_METRIC_CPU] =
		{"unless the traffic grew too: jdiag diff an early artifact against a late one.",
		 PROFILE_CPU},
	[KEY_METRIC_WORKING] =
		{"unless the traffic grew too: jdiag diff an early artifact against a late one.",
		 PROFILE_WALL},
	[KEY_METRIC_ALLOCATION] =
		{"unless the traffic grew too: jdiag diff an early artifact against a late one.",
		 PROFILE_ALLOC},
	[KEY_METRIC_LIVE_HEAP] =
		{"jdiag attach --live 5m shows what survives. Old garbage that has not "
		 "been collected yet looks the same.",
		 PROFILE_ALLOC},
	[KEY_METRIC_THREADS] = {"jdiag report --profile threads shows who starts them.",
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
	if (count < GROWTH_MIN_STEPS)
		return false;
	for (size_t i = 1; i < count; i++) {
		largest_step = MAX(largest_step, values[i] - values[i - 1]);
		for (size_t k = 0; k < i; k++)
			order += (values[i] > values[k]) - (values[i] < values[k]);
	}
	*rise = (struct rise){values[0], values[count - 1]};
	double growth = rise->last - rise->first;
	return growth >= least && rise->last >= rise->first * GROWTH_FACTOR &&
	       largest_step <= growth * GROWTH_MAX_STEP &&
	       2 * order >= GROWTH_MIN_TAU * (double)(count * (count - 1));
}

static size_t step_of(const struct trend *trend, const struct capture_summary *capture)
{
	return (size_t)((capture->started_unix_ns - trend->from_unix_ns) / trend->step_ns);
}

/* `parts` are in time order. */
static void fill_metrics(struct trend *trend, const struct capture_summary *const *captures,
			 size_t count, size_t steps)
{
	*trend = (struct trend){0};
	steps = MIN(steps, TREND_MAX_STEPS);
	if (steps < MIN_STEPS)
		return;
	int64_t span_ns = captures[count - 1]->started_unix_ns - captures[0]->started_unix_ns;
	if (span_ns < NS_PER_SECOND)
		return;
	*trend = (struct trend){steps, captures[0]->started_unix_ns,
				.step_ns = span_ns / (int64_t)steps + 1};
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++) {
		struct mean means[TREND_MAX_STEPS] = {0};
		for (size_t i = 0; i < count; i++)
			mean_add(&means[step_of(trend, captures[i])], captures[i]->metrics[metric],
				 captures[i]->seconds);
		for (size_t step = 0; step < steps; step++)
			trend->metrics[metric][step] = mean_value(means[step]);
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
			    first, last, format_age(trend->step_ns * (int64_t)trend->steps).text);
	fleet_add_finding(fleet, finding, finding->cause_count ? finding->causes[0] : NULL);
}

static int fill_methods(struct fleet *fleet, struct error *err)
{
	struct trend *trend = &fleet->trend;
	AUTO_TABLE struct table rows =
		table_of(sizeof(struct method_row), sizeof(string_id), STRINGS_MAX_ROWS);
	struct mean cpu[TREND_MAX_STEPS] = {0};
	const struct capture_summary *capture;
	for (uint32_t i = 0; (capture = table_row(&fleet->captures, i)); i++) {
		mean_add(&cpu[step_of(trend, capture)], capture->sampled_cores, capture->seconds);
		for (uint32_t k = 0; k < capture->hot_count; k++) {
			const struct hot_method *hot =
				table_row(&fleet->hot_methods, capture->first_hot + k);
			struct method_row *row = table_row(
				&rows,
				table_intern(&rows, &(struct method_row){.name = hot->method}));
			if (!row)
				return error_no_memory(err);
			row->total += hot->cores * capture->seconds;
			row->steps[step_of(trend, capture)] += hot->cores * capture->seconds;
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
		if (mean_value(cpu[trend->steps - 1]) < MIN_CORES ||
		    !grows_steadily(trend->shares[i], trend->steps, MIN_SHARE_GROWTH, &rise))
			continue;
		struct finding finding = {
			.title = finding_say(&fleet->texts, "Steady growth of the CPU share of %s",
					     methods_short_name(name)),
			.causes = {name},
			.cause_count = 1,
			.profile = PROFILE_CPU,
			.next = "see whether it works through something that only grows."};
		report_growth(fleet, &finding, trend, format_percent(rise.first, 1).text,
			      format_percent(rise.last, 1).text);
	}
	return 0;
}

/* Only since its last restart, which would hide the growth. Returns how many it has reported. */
static unsigned find_replica_growth(struct fleet *fleet,
				    const struct capture_summary *const *captures, size_t count)
{
	size_t first = count - 1;
	while (first && is_same_jvm_start(captures[first - 1]->jvm_start_unix_ns,
					  captures[first]->jvm_start_unix_ns))
		first--;
	struct trend own;
	fill_metrics(&own, captures + first, count - first, count - first);
	const struct replica *replica = table_row(&fleet->replicas, captures[0]->replica);
	bool is_alone = fleet->replicas.count == 1;
	unsigned reported = 0;
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++) {
		struct rise rise;
		if (!grows_steadily(own.metrics[metric], own.steps, key_metric_min_change(metric),
				    &rise))
			continue;
		struct finding finding = {
			.title = finding_say(&fleet->texts, "Steady growth of %s%s%s",
					     key_metric_name(metric), is_alone ? "" : " on ",
					     is_alone ? "" : replica->name),
			.next = next_steps[metric].next,
			.profile = next_steps[metric].profile};
		report_growth(fleet, &finding, &own, key_metric_format(metric, rise.first).text,
			      key_metric_format(metric, rise.last).text);
		reported++;
	}
	return reported;
}

static int compare_times(const void *left, const void *right)
{
	const struct capture_summary *a = *(const struct capture_summary *const *)left,
				     *b = *(const struct capture_summary *const *)right;
	return (a->started_unix_ns > b->started_unix_ns) -
	       (a->started_unix_ns < b->started_unix_ns);
}

static int compare_replicas(const void *left, const void *right)
{
	const struct capture_summary *a = *(const struct capture_summary *const *)left,
				     *b = *(const struct capture_summary *const *)right;
	if (a->replica == b->replica)
		return compare_times(left, right);
	return a->replica < b->replica ? -1 : 1;
}

int trend_find(struct fleet *fleet, struct error *err)
{
	uint32_t count = fleet->captures.count, most = 0;
	AUTO_FREE const struct capture_summary **captures =
		(const struct capture_summary **)calloc(count, sizeof(struct capture_summary *));
	if (!captures)
		return error_no_memory(err);
	for (uint32_t i = 0; i < count; i++)
		captures[i] = table_row(&fleet->captures, i);
	qsort((void *)captures, count, sizeof(struct capture_summary *), compare_replicas);
	unsigned reported = 0;
	const struct replica *replica;
	for (uint32_t i = 0, at = 0; (replica = table_row(&fleet->replicas, i));
	     i++, at += replica->captures) {
		most = MAX(most, replica->captures);
		reported += reported < MAX_REPORTED
				    ? find_replica_growth(fleet, captures + at, replica->captures)
				    : 0;
	}
	qsort((void *)captures, count, sizeof(struct capture_summary *), compare_times);
	fill_metrics(&fleet->trend, captures, count, most);
	return fleet->trend.steps ? fill_methods(fleet, err) : 0;
}

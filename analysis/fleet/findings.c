#include "analysis/fleet/findings.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"

#define MAX_REPORTED 5 /* of outliers, and of replicas with growth */

#define OUTLIER_FACTOR 2.0
#define EVERY_REPLICA UINT32_MAX

#define MIN_STEPS 3
#define GROWTH_MIN_STEPS 5
#define GROWTH_FACTOR 1.2
#define GROWTH_MIN_TAU 0.8  /* Kendall's tau */
#define GROWTH_MAX_STEP 0.6 /* of the whole growth; a larger step is a jump */
#define MIN_SHARE_GROWTH 0.1
#define MIN_CORES 0.05 /* below this, shares are noise */

#define NAMED_REPLICAS 3

/* A weighted mean that ignores unknown (negative) values. */
struct mean {
	double sum, weight;
};

static void mean_add(struct mean *mean, double value, double weight)
{
	mean->sum += value < 0 ? 0 : value * weight;
	mean->weight += value < 0 ? 0 : weight;
}

static double mean_value(struct mean mean)
{
	return mean.weight > 0 ? mean.sum / mean.weight : -1;
}

/* Inserts it by severity, or drops it if the list is full. `site` may be NULL. */
static void add_finding(struct fleet *fleet, const struct finding *finding, const char *site)
{
	if (fleet->finding_count == VERDICT_MAX_FINDINGS)
		return;
	size_t at = fleet->finding_count++;
	for (; at && fleet->findings[at - 1].severity < finding->severity; at--) {
		fleet->findings[at] = fleet->findings[at - 1];
		fleet->sites[at] = fleet->sites[at - 1];
	}
	fleet->findings[at] = *finding;
	fleet->sites[at] = site;
}

/* Outliers: replicas that are worse off than the others. */

/* A sum for one method or one finding, on one replica or on EVERY_REPLICA. */
struct replica_sum {
	uint32_t replica;
	string_id kind; /* 0 for a method */
	string_id name;
	double amount; /* cores for a method; the number of replicas for a finding */
};

struct replica_totals {
	struct mean metrics[KEY_METRIC_COUNT];
	double sampled_seconds;
	const struct occurrence *finding; /* its worst finding that most others do not have */
	string_id method;		  /* where it uses the most extra CPU time */
	double cores, others_cores;
};

struct comparison {
	struct fleet *fleet;
	uint32_t count;
	struct replica_totals *totals; /* by replica */
	struct table sums;
	double *sorted[KEY_METRIC_COUNT]; /* the replicas' known values */
	uint32_t known[KEY_METRIC_COUNT];
};

static void comparison_deinit(struct comparison *comparison)
{
	free(comparison->totals);
	table_deinit(&comparison->sums);
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
		free(comparison->sorted[metric]);
}

/* Returns the new sum. */
static double add_to_sum(struct comparison *comparison, uint32_t replica, string_id kind,
			 string_id name, double amount)
{
	struct table *sums = &comparison->sums;
	struct replica_sum *row =
		table_row(sums, table_intern(sums, &(struct replica_sum){replica, kind, name, 0}));
	return row ? (row->amount += amount) : 0;
}

static int compare_numbers(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

static int average_metrics(struct comparison *comparison, struct error *err)
{
	const struct capture_summary *capture;
	for (uint32_t i = 0; (capture = table_row(&comparison->fleet->captures, i)); i++) {
		struct replica_totals *totals = &comparison->totals[capture->replica];
		totals->sampled_seconds += capture->sampled_cores >= 0 ? capture->seconds : 0;
		for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
			mean_add(&totals->metrics[metric], capture->metrics[metric],
				 capture->seconds);
	}
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++) {
		double *sorted = comparison->sorted[metric] =
			calloc(comparison->count, sizeof *sorted);
		if (!sorted)
			return error_no_memory(err);
		struct replica *replica;
		for (uint32_t i = 0; (replica = table_row(&comparison->fleet->replicas, i)); i++)
			if ((replica->metrics[metric] =
				     mean_value(comparison->totals[i].metrics[metric])) >= 0)
				sorted[comparison->known[metric]++] = replica->metrics[metric];
		qsort(sorted, comparison->known[metric], sizeof *sorted, compare_numbers);
	}
	return 0;
}

static void find_outlier_methods(struct comparison *comparison)
{
	const struct fleet *fleet = comparison->fleet;
	const struct capture_summary *capture;
	for (uint32_t i = 0; (capture = table_row(&fleet->captures, i)); i++) {
		for (uint32_t k = 0; k < capture->hot_count; k++) {
			const struct hot_method *hot =
				table_row(&fleet->hot_methods, capture->first_hot + k);
			double cores = hot->cores * capture->seconds /
				       comparison->totals[capture->replica].sampled_seconds;
			add_to_sum(comparison, capture->replica, 0, hot->method, cores);
			add_to_sum(comparison, EVERY_REPLICA, 0, hot->method, cores);
		}
	}
	uint32_t sampled = 0;
	for (uint32_t i = 0; i < comparison->count; i++)
		sampled += comparison->totals[i].sampled_seconds > 0;
	for (uint32_t i = 0; sampled > 1 && i < comparison->sums.count; i++) {
		const struct replica_sum row =
			*(const struct replica_sum *)table_row(&comparison->sums, i);
		if (row.replica == EVERY_REPLICA)
			continue;
		struct replica_totals *totals = &comparison->totals[row.replica];
		double others =
			MAX(add_to_sum(comparison, EVERY_REPLICA, 0, row.name, 0) - row.amount, 0) /
			(sampled - 1);
		if (row.amount > others * OUTLIER_FACTOR &&
		    row.amount - others > MAX(key_metric_min_change(KEY_METRIC_CPU),
					      totals->cores - totals->others_cores)) {
			totals->method = row.name;
			totals->cores = row.amount;
			totals->others_cores = others;
		}
	}
}

/*
 * A finding makes a replica an outlier if at least half of its captures have the finding, and most
 * other replicas never do.
 */
static void find_outlier_findings(struct comparison *comparison)
{
	const struct fleet *fleet = comparison->fleet;
	const struct occurrence *row;
	for (uint32_t i = 0; (row = table_row(&fleet->occurrences, i)); i++)
		add_to_sum(comparison, EVERY_REPLICA, row->kind, row->cause, 1);
	for (uint32_t i = 0; (row = table_row(&fleet->occurrences, i)); i++) {
		const struct replica *replica = table_row(&fleet->replicas, row->replica);
		struct replica_totals *totals = &comparison->totals[row->replica];
		double others = add_to_sum(comparison, EVERY_REPLICA, row->kind, row->cause, 0) - 1;
		if (2 * row->captures >= replica->captures && 2 * others < comparison->count - 1 &&
		    (!totals->finding || finding_is_worse(&row->worst, &totals->finding->worst)))
			totals->finding = row;
	}
}

/* For a replica that is above the median, this is the median of the other replicas. */
static double median(const struct comparison *comparison, enum key_metric metric)
{
	uint32_t known = comparison->known[metric];
	return known > 1 ? comparison->sorted[metric][(known - 1) / 2] : -1;
}

/* Returns the name of the first metric that is unusually high, or NULL. */
static const char *add_metric_evidence(struct comparison *comparison, const struct replica *replica,
				       struct finding *finding)
{
	const char *first = NULL;
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++) {
		double own = replica->metrics[metric], usual = median(comparison, metric);
		if (usual < 0 || own <= usual * OUTLIER_FACTOR ||
		    own - usual < key_metric_min_change(metric))
			continue;
		first = first ? first : key_metric_name(metric);
		finding->evidence[finding->evidence_count++] =
			finding_format(&comparison->fleet->texts,
				       "This replica's %s: %s. Median of the other replicas: %s.",
				       key_metric_name(metric), key_metric_format(metric, own).text,
				       key_metric_format(metric, usual).text);
	}
	return first;
}

/* Fills in the finding, and returns whether the replica is an outlier. */
static bool describe_outlier(struct comparison *comparison, uint32_t index, struct finding *finding,
			     const char **site)
{
	struct strings *texts = &comparison->fleet->texts;
	const struct replica *replica = table_row(&comparison->fleet->replicas, index);
	const struct replica_totals *totals = &comparison->totals[index];
	*finding = (struct finding){"replica-differs", SEVERITY_WARNING, .profile = PROFILE_CPU,
				    .next = "take it out of service, and compare its traffic, "
					    "settings and node with those of the other replicas."};
	const char *metric = add_metric_evidence(comparison, replica, finding),
		   *method = strings_get(texts, totals->method)->text;
	const char *what = metric ? finding_format(texts, "more %s", metric) : NULL;
	*site = NULL;
	if (totals->method) {
		finding_prepend_evidence(
			finding,
			finding_format(
				texts,
				"%s uses %.2f cores on this replica, and on average %.2f on the "
				"others.",
				methods_short_name(method), totals->cores, totals->others_cores));
		what = finding_format(texts, "more CPU in %s", methods_short_name(method));
		*site = finding->causes[finding->cause_count++] = method;
	}
	if (totals->finding) {
		const struct finding *own = &totals->finding->worst;
		what = own->title;
		finding->severity = own->severity;
		finding->profile = own->profile;
		finding->cause_count = own->cause_count;
		memcpy((void *)finding->causes, (const void *)own->causes, sizeof own->causes);
		*site = totals->finding->site;
	}
	if (what)
		finding->title =
			finding_format(texts, "%s differs from the other replica%s: %s",
				       replica->name, comparison->count > 2 ? "s" : "", what);
	return what != NULL;
}

static int report_outliers(struct fleet *fleet, struct error *err)
{
	__attribute__((cleanup(comparison_deinit))) struct comparison comparison = {
		fleet, fleet->replicas.count,
		calloc(fleet->replicas.count, sizeof(struct replica_totals)),
		.sums = table_of(sizeof(struct replica_sum),
				 offsetof(struct replica_sum, name) + sizeof(string_id),
				 SAMPLES_MAX_ROWS)};
	if (!comparison.totals)
		return error_no_memory(err);
	if (average_metrics(&comparison, err) < 0)
		return -1;
	find_outlier_methods(&comparison);
	find_outlier_findings(&comparison);
	if (comparison.sums.overflow)
		return error_no_memory(err);

	/* Two passes, so that replicas with an unusual finding are reported first. */
	unsigned reported = 0;
	for (uint32_t i = 0; i < 2 * comparison.count; i++) {
		uint32_t index = i < comparison.count ? i : i - comparison.count;
		if ((comparison.totals[index].finding != NULL) != (i < comparison.count))
			continue;
		struct replica *replica = table_row(&fleet->replicas, index);
		struct finding finding;
		const char *site;
		replica->differs = describe_outlier(&comparison, index, &finding, &site);
		if (replica->differs && reported++ < MAX_REPORTED)
			add_finding(fleet, &finding, site);
	}
	return 0;
}

/* Trends: how the metrics change over time, and which of them grow steadily. */

#define NEXT_DIFF                                                                                  \
	"if the traffic did not grow too, compare an early and a late artifact with jdiag diff."

static const struct {
	const char *next;
	enum profile_kind profile;
} next_steps[KEY_METRIC_COUNT] = {
	[KEY_METRIC_CPU] = {NEXT_DIFF, PROFILE_CPU},
	[KEY_METRIC_WORKING] = {NEXT_DIFF, PROFILE_WALL},
	[KEY_METRIC_ALLOCATION] = {NEXT_DIFF, PROFILE_ALLOC},
	[KEY_METRIC_LIVE_HEAP] =
		{"jdiag memory names the field that keeps it. The growth may also "
		 "be garbage in the old generation that has not been collected yet.",
		 PROFILE_ALLOC},
	[KEY_METRIC_THREADS] = {"jdiag report --profile threads shows the code that starts them.",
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

static size_t step_of(const struct fleet_trend *trend, const struct capture_summary *capture)
{
	return (size_t)((capture->started_unix_ns - trend->from_unix_ns) / trend->step_ns);
}

/* `parts` are in time order. */
static void fill_metrics(struct fleet_trend *trend, const struct capture_summary *const *captures,
			 size_t count, size_t steps)
{
	*trend = (struct fleet_trend){0};
	steps = MIN(steps, TREND_MAX_STEPS);
	if (steps < MIN_STEPS)
		return;
	int64_t span_ns = captures[count - 1]->started_unix_ns - captures[0]->started_unix_ns;
	if (span_ns < NS_PER_SECOND)
		return;
	*trend = (struct fleet_trend){steps, captures[0]->started_unix_ns,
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

static void report_growth(struct fleet *fleet, struct finding *finding,
			  const struct fleet_trend *trend, const char *first, const char *last)
{
	finding->kind = "steady-growth";
	finding->severity = SEVERITY_WARNING;
	finding->evidence[finding->evidence_count++] = finding_format(
		&fleet->texts, "It grew from %s to %s in %s, and almost never fell.", first, last,
		format_age(trend->step_ns * (int64_t)trend->steps).text);
	add_finding(fleet, finding, finding->cause_count ? finding->causes[0] : NULL);
}

static int fill_methods(struct fleet *fleet, struct error *err)
{
	struct fleet_trend *trend = &fleet->trend;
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
			.title = finding_format(&fleet->texts,
						"Steady growth of the CPU share of %s",
						methods_short_name(name)),
			.causes = {name},
			.cause_count = 1,
			.profile = PROFILE_CPU,
			.next = "check whether it processes a collection that keeps growing."};
		report_growth(fleet, &finding, trend, format_percent(rise.first, 1).text,
			      format_percent(rise.last, 1).text);
	}
	return 0;
}

/*
 * Uses only the captures since the last restart, because a restart would hide the growth. Returns
 * the number of findings.
 */
static unsigned find_replica_growth(struct fleet *fleet,
				    const struct capture_summary *const *captures, size_t count)
{
	size_t first = count - 1;
	while (first && fleet_is_same_jvm_start(captures[first - 1]->jvm_start_unix_ns,
						captures[first]->jvm_start_unix_ns))
		first--;
	struct fleet_trend own;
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
			.title = finding_format(&fleet->texts, "Steady growth of %s%s%s",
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

static int compare_by_time(const void *left, const void *right)
{
	const struct capture_summary *a = *(const struct capture_summary *const *)left,
				     *b = *(const struct capture_summary *const *)right;
	return (a->started_unix_ns > b->started_unix_ns) -
	       (a->started_unix_ns < b->started_unix_ns);
}

static int compare_by_replica(const void *left, const void *right)
{
	const struct capture_summary *a = *(const struct capture_summary *const *)left,
				     *b = *(const struct capture_summary *const *)right;
	if (a->replica == b->replica)
		return compare_by_time(left, right);
	return a->replica < b->replica ? -1 : 1;
}

static int report_trends(struct fleet *fleet, struct error *err)
{
	uint32_t count = fleet->captures.count, most = 0;
	AUTO_FREE const struct capture_summary **captures =
		(const struct capture_summary **)calloc(count, sizeof(struct capture_summary *));
	if (!captures)
		return error_no_memory(err);
	for (uint32_t i = 0; i < count; i++)
		captures[i] = table_row(&fleet->captures, i);
	qsort((void *)captures, count, sizeof(struct capture_summary *), compare_by_replica);
	unsigned reported = 0;
	const struct replica *replica;
	for (uint32_t i = 0, at = 0; (replica = table_row(&fleet->replicas, i));
	     i++, at += replica->captures) {
		most = MAX(most, replica->captures);
		reported += reported < MAX_REPORTED
				    ? find_replica_growth(fleet, captures + at, replica->captures)
				    : 0;
	}
	qsort((void *)captures, count, sizeof(struct capture_summary *), compare_by_time);
	fill_metrics(&fleet->trend, captures, count, most);
	return fleet->trend.steps ? fill_methods(fleet, err) : 0;
}

/* Findings of single captures: each is reported once, with how often and where it occurred. */

struct finding_summary {
	string_id kind, cause;
	uint32_t captures, replicas;
	uint32_t named[NAMED_REPLICAS];
	const struct occurrence *worst;
};

static int compare_summaries(const void *left, const void *right)
{
	const struct finding_summary *a = left, *b = right;
	if (a->worst->worst.severity != b->worst->worst.severity)
		return a->worst->worst.severity > b->worst->worst.severity ? -1 : 1;
	if (a->captures != b->captures)
		return a->captures > b->captures ? -1 : 1;
	return a->worst < b->worst ? -1 : 1;
}

static void report_summary(struct fleet *fleet, const struct finding_summary *summary)
{
	AUTO_BUFFER struct buffer where = {0};
	for (uint32_t i = 0;
	     fleet->replicas.count > 1 && i < summary->replicas && i < NAMED_REPLICAS; i++) {
		const struct replica *replica = table_row(&fleet->replicas, summary->named[i]);
		buffer_printf(&where, "%s%s", i ? ", " : ", on ", replica->name);
	}
	if (summary->replicas > NAMED_REPLICAS)
		buffer_printf(&where, " and %u more", summary->replicas - NAMED_REPLICAS);
	char time[CLOCK_TEXT_BYTES];
	struct finding finding = summary->worst->worst;
	finding_prepend_evidence(
		&finding,
		finding_format(&fleet->texts,
			       "Found in %s of %s%s. The details are from the artifact of %s.",
			       format_count(summary->captures).text,
			       format_plural(fleet->captures.count, "artifact").text,
			       buffer_text(&where),
			       clock_format_utc(summary->worst->worst_unix_ns, time)));
	add_finding(fleet, &finding, summary->worst->site);
}

static int report_occurrences(struct fleet *fleet, struct error *err)
{
	AUTO_TABLE struct table summaries =
		table_of(sizeof(struct finding_summary), offsetof(struct finding_summary, captures),
			 fleet->occurrences.max_rows);
	const struct occurrence *row;
	for (uint32_t i = 0; (row = table_row(&fleet->occurrences, i)); i++) {
		const struct finding_summary fresh = {row->kind, row->cause, .worst = row};
		struct finding_summary *summary =
			table_row(&summaries, table_intern(&summaries, &fresh));
		if (!summary)
			return error_no_memory(err);
		if (summary->replicas < NAMED_REPLICAS)
			summary->named[summary->replicas] = row->replica;
		summary->replicas++;
		summary->captures += row->captures;
		summary->worst = finding_is_worse(&row->worst, &summary->worst->worst)
					 ? row
					 : summary->worst;
	}
	if (summaries.count)
		qsort(summaries.rows, summaries.count, sizeof(struct finding_summary),
		      compare_summaries);
	for (uint32_t i = 0; i < summaries.count && i < VERDICT_MAX_FINDINGS; i++)
		report_summary(fleet, table_row(&summaries, i));
	return 0;
}

static void find_site(struct finding *finding, const char *name, const struct methods *methods)
{
	finding->site_count = 0;
	for (method_id id = 0; name && !finding->site_count && id < methods->rows.count; id++)
		if (strcmp(methods_get(methods, id)->name, name) == 0)
			finding->sites[finding->site_count++] = id;
}

int fleet_analyse(struct fleet *fleet, struct verdict *merged, struct error *err)
{
	if (report_outliers(fleet, err) < 0 || report_trends(fleet, err) < 0 ||
	    report_occurrences(fleet, err) < 0)
		return -1;
	merged->fleet = fleet;
	merged->finding_count = fleet->finding_count;
	for (size_t i = 0; i < fleet->finding_count; i++) {
		merged->findings[i] = fleet->findings[i];
		find_site(&merged->findings[i], fleet->sites[i],
			  &merged->analysis.classifier.methods);
	}
	memcpy(merged->checks, fleet->checks, sizeof fleet->checks);
	return 0;
}

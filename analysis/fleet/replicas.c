/* Which replica is worse off than the others, and where. */
#include <string.h>
#include <sys/param.h>

#include "analysis/fleet/steps.h"

#define FACTOR 2.0
#define MAX_REPORTED 5
#define EVERY_REPLICA UINT32_MAX

/* What one replica, or all of them together, has of a method or of a finding. */
struct replica_sum {
	uint32_t replica;
	string_id kind; /* 0 for a method */
	string_id name;
	double amount; /* cores; for a finding, replicas */
};

struct replica_totals {
	struct mean metrics[KEY_METRIC_COUNT];
	double sampled_seconds;
	const struct occurrence *finding; /* the worst that is its own */
	string_id method; /* the one that takes the most CPU time beyond the others' */
	double cores, others_cores;
};

struct comparison {
	struct fleet *fleet;
	uint32_t count;
	struct replica_totals *totals; /* by replica */
	struct table sums;
	double *sorted[KEY_METRIC_COUNT]; /* those that are known */
	uint32_t known[KEY_METRIC_COUNT];
};

static void comparison_deinit(struct comparison *comparison)
{
	free(comparison->totals);
	table_deinit(&comparison->sums);
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
		free(comparison->sorted[metric]);
}

/* Returns the amount afterwards. */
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
		if (row.amount > others * FACTOR &&
		    row.amount - others > MAX(key_metric_min_change(KEY_METRIC_CPU),
					      totals->cores - totals->others_cores)) {
			totals->method = row.name;
			totals->cores = row.amount;
			totals->others_cores = others;
		}
	}
}

/* A finding is a replica's own if it is there half the time, and most others never have it. */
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

/* Of the others, for one that is above the middle. */
static double median(const struct comparison *comparison, enum key_metric metric)
{
	uint32_t known = comparison->known[metric];
	return known > 1 ? comparison->sorted[metric][(known - 1) / 2] : -1;
}

/* Returns the name of the first that stands out, or NULL. */
static const char *add_metric_evidence(struct comparison *comparison, const struct replica *replica,
				       struct finding *finding)
{
	const char *first = NULL;
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++) {
		double own = replica->metrics[metric], usual = median(comparison, metric);
		if (usual < 0 || own <= usual * FACTOR ||
		    own - usual < key_metric_min_change(metric))
			continue;
		first = first ? first : key_metric_name(metric);
		finding->evidence[finding->evidence_count++] = finding_say(
			&comparison->fleet->texts, "Its %s: %s, against a median of %s.",
			key_metric_name(metric), key_metric_format(metric, own).text,
			key_metric_format(metric, usual).text);
	}
	return first;
}

/* Returns whether it differs. */
static bool describe(struct comparison *comparison, uint32_t index, struct finding *finding,
		     const char **site)
{
	struct strings *texts = &comparison->fleet->texts;
	const struct replica *replica = table_row(&comparison->fleet->replicas, index);
	const struct replica_totals *totals = &comparison->totals[index];
	*finding = (struct finding){"replica-differs", SEVERITY_WARNING, .profile = PROFILE_CPU,
				    .next = "take it out of service, and compare its traffic, "
					    "settings and node with the others'."};
	const char *metric = add_metric_evidence(comparison, replica, finding),
		   *method = strings_get(texts, totals->method)->text;
	const char *what = metric ? finding_say(texts, "more %s", metric) : NULL;
	*site = NULL;
	if (totals->method) {
		finding_lead_with(finding,
				  finding_say(texts,
					      "%s takes %.2f cores there, and %.2f on the others.",
					      methods_short_name(method), totals->cores,
					      totals->others_cores));
		what = finding_say(texts, "more CPU in %s", methods_short_name(method));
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
		finding->title = finding_say(texts, "%s differs from the other replica%s: %s",
					     replica->name, comparison->count > 2 ? "s" : "", what);
	return what != NULL;
}

int replicas_compare(struct fleet *fleet, struct error *err)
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

	/* Those with a finding of their own come first. */
	unsigned reported = 0;
	for (uint32_t i = 0; i < 2 * comparison.count; i++) {
		uint32_t index = i < comparison.count ? i : i - comparison.count;
		if ((comparison.totals[index].finding != NULL) != (i < comparison.count))
			continue;
		struct replica *replica = table_row(&fleet->replicas, index);
		struct finding finding;
		const char *site;
		replica->differs = describe(&comparison, index, &finding, &site);
		if (replica->differs && reported++ < MAX_REPORTED)
			fleet_add_finding(fleet, &finding, site);
	}
	return 0;
}

#include "analysis/verdict/merge.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rule.h"
#include "analysis/verdict/explained_time.h"

/* What happens to a candidate. Each of the three kinds of merge includes the one before it. */
enum action {
	ACTION_DROP,
	ACTION_LOWER_SEVERITY,
	ACTION_MERGE_EVIDENCE,
	ACTION_MERGE_SEVERITY,
	ACTION_MERGE_SHARE,
};

/* What two findings must have in common. */
enum overlap {
	SAME_NOTHING,
	SAME_METHOD, /* their first site */
	SAME_OWNER,  /* the field that keeps the memory */
};

/*
 * The relations between faults that thread time does not show. A row applies to a candidate of
 * `rule` if there is an earlier warning of `earlier_kind`. Only the first row that applies is used.
 */
static const struct relation {
	const struct verdict_rule *rule;
	const char *earlier_kind; /* NULL for any */
	enum action action;
	enum overlap overlap;
} relations[] = {
	/* What holds memory or a descriptor outside the heap has objects in the heap too. */
	{&rule_memory_leak, NULL, ACTION_DROP, SAME_OWNER},

	/* A leak fills the heap, and then the container. */
	{&rule_gc_pressure, KIND_LEAK, ACTION_MERGE_SHARE, SAME_NOTHING},
	{&rule_out_of_memory, KIND_LEAK, ACTION_MERGE_SEVERITY, SAME_NOTHING},
	{&rule_large_retainer, NULL, ACTION_MERGE_EVIDENCE, SAME_OWNER},
	{&rule_memory_limit, KIND_NATIVE_LEAK, ACTION_MERGE_SEVERITY, SAME_NOTHING},
	{&rule_memory_limit, KIND_BUFFER_LEAK, ACTION_MERGE_SEVERITY, SAME_NOTHING},
	{&rule_memory_limit, KIND_METASPACE_LEAK, ACTION_MERGE_SEVERITY, SAME_NOTHING},
	{&rule_memory_limit, KIND_LEAK, ACTION_MERGE_SEVERITY, SAME_NOTHING},
	{&rule_memory_fit, KIND_MEMORY_LIMIT, ACTION_MERGE_EVIDENCE, SAME_NOTHING},

	/* If something wastes CPU time, throttling is its result, and a higher limit is no cure. */
	{&rule_cpu_throttling, KIND_HOT_CODE, ACTION_MERGE_EVIDENCE, SAME_NOTHING},
	{&rule_cpu_throttling, KIND_CHURN, ACTION_MERGE_EVIDENCE, SAME_NOTHING},
	{&rule_cpu_throttling, KIND_GC, ACTION_MERGE_EVIDENCE, SAME_NOTHING},

	/* Three rules can find the same churn, and one method needs only one finding. */
	{&rule_hot_code, KIND_CHURN, ACTION_DROP, SAME_METHOD},
	{&rule_allocation_churn, KIND_CHURN, ACTION_DROP, SAME_NOTHING},
	{&rule_allocation_churn, NULL, ACTION_DROP, SAME_METHOD},

	/* A fault in the heap slows all code, so it ranks before hot code. */
	{&rule_hot_code, KIND_CHURN, ACTION_LOWER_SEVERITY, SAME_NOTHING},
	{&rule_hot_code, KIND_GC, ACTION_LOWER_SEVERITY, SAME_NOTHING},
	{&rule_hot_code, KIND_LEAK, ACTION_LOWER_SEVERITY, SAME_NOTHING},
};

struct accepted {
	struct finding finding;
	const struct verdict_rule *rule;
};

struct merge {
	const struct thread_analysis *analysis;
	struct explained_time *explained;
	struct table *accepted; /* in order of precedence */
};

static bool have_overlap(const struct finding *a, const struct finding *b, enum overlap overlap)
{
	if (overlap == SAME_NOTHING)
		return true;
	if (overlap == SAME_OWNER)
		return a->owner && a->owner == b->owner;
	return a->site_count && b->site_count && a->sites[0] == b->sites[0];
}

/* The first warning or critical finding of that kind, that has this in common with `other`. */
static struct finding *find_warning(const struct merge *merge, const char *kind,
				    const struct finding *other, enum overlap overlap)
{
	struct accepted *row;
	for (uint32_t i = 0; (row = table_row(merge->accepted, i)); i++)
		if (row->finding.severity > SEVERITY_NOTE &&
		    (!kind || strcmp(row->finding.kind, kind) == 0) &&
		    have_overlap(&row->finding, other, overlap))
			return &row->finding;
	return NULL;
}

static const struct relation *find_relation(const struct merge *merge,
					    const struct candidate *candidate,
					    struct finding **earlier)
{
	for (size_t i = 0; i < COUNT_OF(relations); i++) {
		const struct relation *relation = &relations[i];
		if (relation->rule != candidate->rule)
			continue;
		*earlier = find_warning(merge, relation->earlier_kind, &candidate->finding,
					relation->overlap);
		if (*earlier)
			return relation;
	}
	return NULL;
}

static bool is_symptom(const struct merge *merge, const struct candidate *candidate)
{
	for (size_t i = 0; i < candidate->dependency_count; i++) {
		const struct dependency *dependency = &candidate->dependencies[i];
		double threads = explained_time_sum(merge->explained, dependency, true);
		if (threads > 0 && threads > dependency->max_explained)
			return true;
	}
	return false;
}

static bool may_report(const struct merge *merge, const struct verdict_rule *rule)
{
	if (rule->only_without_warnings && find_warning(merge, NULL, NULL, SAME_NOTHING))
		return false;
	size_t count = 0;
	const struct accepted *row;
	for (uint32_t i = 0; (row = table_row(merge->accepted, i)); i++)
		count += row->rule == rule;
	return !rule->max_findings || count < rule->max_findings;
}

static void merge_into(struct finding *earlier, const struct candidate *candidate,
		       enum action action)
{
	const struct finding *finding = &candidate->finding;
	for (size_t i = candidate->first_merged_evidence; i < finding->evidence_count; i++)
		finding_append_evidence(earlier, finding->evidence[i]);
	if (action >= ACTION_MERGE_SEVERITY)
		earlier->severity = MAX(earlier->severity, finding->severity);
	if (action >= ACTION_MERGE_SHARE) {
		earlier->share_of = finding->share_of;
		earlier->share = finding->share;
		earlier->margin = finding->margin;
	}
}

static void set_share(const struct thread_analysis *analysis, struct finding *finding,
		      double threads)
{
	if (analysis->working <= 0 || threads <= 0)
		return;
	finding->numbers.explained_threads = threads;
	finding->share_of = "working time";
	finding->share = MIN(threads / analysis->working, 1);

	/* Threads that are sampled in the same round are not independent observations. */
	uint64_t observations = analysis->is_timed
					? MIN(analysis->working_samples, analysis->rounds)
					: analysis->working_samples;
	finding->margin = finding_margin(finding->share, observations);
	if (finding->severity == SEVERITY_WARNING && finding->share >= CRITICAL_SHARE)
		finding->severity = SEVERITY_CRITICAL;
}

static void merge_candidate(struct merge *merge, struct candidate *candidate)
{
	struct finding *earlier = NULL;
	const struct relation *relation = find_relation(merge, candidate, &earlier);
	candidate->is_dropped = is_symptom(merge, candidate) ||
				(relation && relation->action == ACTION_DROP) ||
				!may_report(merge, candidate->rule);
	if (candidate->is_dropped)
		return;

	double threads = explained_time_add(merge->explained, candidate);
	if (relation && relation->action >= ACTION_MERGE_EVIDENCE) {
		merge_into(earlier, candidate, relation->action);
		return;
	}
	struct accepted row = {candidate->finding, candidate->rule};
	if (candidate->share_source == SHARE_FROM_DEPENDENCY)
		threads = explained_time_sum(merge->explained, &candidate->dependencies[0], false);
	if (candidate->share_source != SHARE_FROM_RULE)
		set_share(merge->analysis, &row.finding, threads);
	if (relation)
		row.finding.severity = MIN(row.finding.severity, candidate->secondary_severity);
	table_append(merge->accepted, &row);
}

/* An insertion sort, so that equal findings keep their order. Returns the count. */
static size_t rank(const struct table *accepted, struct finding *findings, size_t max_count)
{
	size_t count = 0;
	const struct accepted *row;
	for (uint32_t i = 0; (row = table_row(accepted, i)); i++) {
		size_t at = count;
		for (; at && finding_is_worse(&row->finding, &findings[at - 1]); at--)
			if (at < max_count)
				findings[at] = findings[at - 1];
		if (at < max_count)
			findings[at] = row->finding;
		count = MIN(count + 1, max_count);
	}
	return count;
}

int merge_candidates(const struct thread_analysis *analysis, struct table *candidates,
		     struct finding *findings, size_t max_count, size_t *count, struct error *err)
{
	AUTO_EXPLAINED_TIME struct explained_time explained = {0};
	AUTO_TABLE struct table accepted =
		table_of(sizeof(struct accepted), 0, candidates->max_rows);
	if (explained_time_init(&explained, analysis, err) < 0)
		return -1;
	struct merge merge = {analysis, &explained, &accepted};
	for (uint32_t i = 0; i < candidates->count; i++)
		merge_candidate(&merge, table_row(candidates, i));
	if (accepted.overflow)
		return error_no_memory(err);
	*count = rank(&accepted, findings, max_count);
	return 0;
}

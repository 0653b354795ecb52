#include "analysis/rules/candidate.h"

#define CANDIDATES_MAX_ROWS (1U << 20)

struct candidate candidate_of(const struct verdict_rule *rule, const struct finding *finding)
{
	return (struct candidate){.finding = *finding,
				  .rule = rule,
				  .kind_rule = rule,
				  .explains = table_of(sizeof(struct thread_in_group),
						       sizeof(struct thread_in_group),
						       ANALYSIS_MAX_ROWS),
				  .secondary_severity = SEVERITY_WARNING};
}

void candidate_deinit(struct candidate *candidate)
{
	for (size_t i = 0; i < candidate->dependency_count; i++)
		table_deinit(&candidate->dependencies[i].activities);
	table_deinit(&candidate->explains);
}

struct table candidates_empty(void)
{
	return table_of(sizeof(struct candidate), 0, CANDIDATES_MAX_ROWS);
}

void candidates_deinit(struct table *candidates)
{
	for (uint32_t i = 0; i < candidates->count; i++)
		candidate_deinit(table_row(candidates, i));
	table_deinit(candidates);
}

bool candidate_is_incomplete(const struct candidate *candidate)
{
	for (size_t i = 0; i < candidate->dependency_count; i++)
		if (candidate->dependencies[i].activities.overflow)
			return true;
	return candidate->explains.overflow;
}

void candidate_depend_on_threads(struct candidate *candidate, const struct activity_set *set,
				 double min_unexplained)
{
	if (candidate->dependency_count == CANDIDATE_MAX_DEPENDENCIES) {
		candidate->explains.overflow++; /* fail the verdict rather than get it wrong */
		return;
	}
	struct dependency *dependency = &candidate->dependencies[candidate->dependency_count++];
	dependency->activities = table_of(sizeof(uint32_t), 0, ANALYSIS_MAX_ROWS);
	dependency->max_explained = set->threads - min_unexplained;
	const struct activity *first = set->analysis->activities.rows, *member;
	for (uint32_t i = 0; (member = activity_set_member(set, i)); i++)
		table_append(&dependency->activities, &(uint32_t){(uint32_t)(member - first)});
}

void candidate_depend_on(struct candidate *candidate, const struct activity_set *set)
{
	candidate_depend_on_threads(candidate, set, set->threads / 2);
}

void candidate_explain(struct candidate *candidate, const struct activity_set *set)
{
	const struct activity *member;
	for (uint32_t i = 0; (member = activity_set_member(set, i)); i++)
		table_intern(&candidate->explains,
			     &(struct thread_in_group){member->thread_index, member->group});
}

void candidate_set_numbers(struct candidate *candidate, const struct activity_set *set)
{
	struct finding_numbers *numbers = &candidate->finding.numbers;
	numbers->threads = set->threads;
	numbers->samples = set->samples;
	numbers->mean_wait_ns = wait_times_mean_ns(&set->waits);
	numbers->longest_wait_ns = (int64_t)wait_times_longest_ns(&set->waits);
}

void candidate_set_subject(struct candidate *candidate, const struct activity_set *set)
{
	candidate_explain(candidate, set);
	candidate_set_numbers(candidate, set);
	candidate->share_source = SHARE_FROM_EXPLAINED_TIME;
}

#include "analysis/diff/diff.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/diff/retained_changes.h"

/* The accepted probability of listing any change between two samplings of the same workload. */
#define FALSE_ALARM_PROBABILITY 0.01

static const struct model *model_of(const struct diff *diff, enum side side)
{
	return diff->verdicts[side]->analysis.model;
}

/*
 * The live profile depends on when garbage collections ran, so by default only the findings use it.
 */
static bool is_wanted(enum profile_kind kind, enum profile_kind asked)
{
	if (asked != PROFILE_COUNT)
		return kind == asked;
	if (profile_kinds[kind].is_heap_walk)
		return !profile_is_of_first_walk(kind);
	return profile_kinds[kind].is_primary && !profile_kinds[kind].depends_on_gc;
}

/* A heap walk from folded stacks has sizes, but no numbers of objects. */
static bool has_samples(const struct view *view, enum profile_kind kind)
{
	return view->totals[kind].samples || view->totals[kind].total;
}

static const char *find_skip_reason(const struct diff *diff, enum profile_kind kind)
{
	const struct model *before = model_of(diff, SIDE_BEFORE),
			   *after = model_of(diff, SIDE_AFTER);
	if (!before->profiles[kind].taken || !after->profiles[kind].taken)
		return before->profiles[kind].taken ? "only BEFORE has it" : "only AFTER has it";
	if (kind == PROFILE_WALL &&
	    model_wall_has_only_waits(before) != model_wall_has_only_waits(after))
		return "one side is from JFR, and has only waits";
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = diff->verdicts[side]->analysis.view;
		const struct model *whole = capture_model(view->capture);
		if (view_is_timed(view) && whole->level == LEVEL_FILE &&
		    !profile_has_timestamps(whole, kind))
			return "its samples have no timestamps, which --from and --to need";
		if (!has_samples(view, kind) &&
		    (profile_kinds[kind].is_heap_walk || view_duration_ns(view, kind) <= 0))
			return side == SIDE_BEFORE ? "it is empty in BEFORE"
						   : "it is empty in AFTER";
	}
	return NULL;
}

static void append_contents(const struct thread_analysis *analysis, struct buffer *out)
{
	size_t start = out->length;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if ((profile_kinds[kind].is_primary || kind == PROFILE_RETAINED) &&
		    has_samples(analysis->view, kind))
			buffer_printf(out, "%s%s", out->length > start ? ", " : "",
				      profile_name(kind));
	if (analysis->dumps)
		buffer_printf(out, "%sthread dumps", out->length > start ? ", " : "");
	buffer_append_text(out, out->length > start ? "" : "nothing");
}

static int fail_no_common_profile(const struct diff *diff, enum profile_kind asked,
				  struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	append_contents(&diff->verdicts[SIDE_BEFORE]->analysis, &text);
	buffer_append_text(&text, "; AFTER has ");
	append_contents(&diff->verdicts[SIDE_AFTER]->analysis, &text);
	return error_set(
		err, ERROR_UNSUPPORTED,
		view_is_narrowed(diff->verdicts[SIDE_AFTER]->analysis.view)
			? "widen --thread, --from and --to; only artifacts and JFR files have "
			  "timestamps"
			: "give two captures with a profile in common; for folded stacks, name "
			  "their profile with --profile",
		"no %s profile to compare: BEFORE has %s",
		asked == PROFILE_COUNT ? "common" : profile_name(asked), buffer_text(&text));
}

static int build_pairs(struct diff *diff, const struct diff_request *request, struct error *err)
{
	const struct thread_analysis *before = &diff->verdicts[SIDE_BEFORE]->analysis;
	const struct thread_analysis *after = &diff->verdicts[SIDE_AFTER]->analysis;
	AUTO_FREE uint32_t *of_before = NULL;
	AUTO_FREE uint32_t *of_after = NULL;
	if (call_tree_add(&diff->tree, &after->classifier, &before->classifier, &of_after, err) <
		    0 ||
	    call_tree_add(&diff->tree, &before->classifier, &after->classifier, &of_before, err) <
		    0)
		return -1;
	const struct profile_pair_source sources[] = {{before, &diff->tree, of_before},
						      {after, &diff->tree, of_after}};
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		if (!is_wanted(kind, request->profile) ||
		    !(before->model->profiles[kind].taken || after->model->profiles[kind].taken))
			continue;
		diff->skip_reasons[kind] = find_skip_reason(diff, kind);
		if (diff->skip_reasons[kind])
			continue;
		struct profile_pair *pair = &diff->pairs[diff->pair_count++];
		if (profile_pair_init(pair, kind, sources, request->with_idle, err) < 0 ||
		    (profile_pair_is_of_walks(pair) &&
		     retained_changes_find(pair, sources, &diff->texts, &diff->changes, err) < 0))
			return -1;
	}
	for (size_t i = 0; i < diff->pair_count; i++)
		if (has_samples(before->view, diff->pairs[i].profile) ||
		    has_samples(after->view, diff->pairs[i].profile))
			return 0;
	if (request->profile != PROFILE_COUNT || !before->dumps || !after->dumps)
		return fail_no_common_profile(diff, request->profile, err);
	return profile_pair_init(&diff->pairs[diff->pair_count++], PROFILE_PAIR_OF_DUMPS, sources,
				 request->with_idle, err);
}

/*
 * Lock waits are measured against all working time. Otherwise a few short waits would be a large
 * share of their profile.
 */
static double whole_of(const struct diff *diff, const struct profile_pair *pair)
{
	double whole = 0;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		whole = MAX(whole, pair->whole.sides[side].level);
		if (pair->profile == PROFILE_LOCK && pair->unit == UNIT_THREADS)
			whole = MAX(whole, diff->verdicts[side]->analysis.working);
	}
	return whole;
}

static int compare_changes(const void *first, const void *second)
{
	const struct method_change *a = first, *b = second;
	if (a->share != b->share)
		return a->share > b->share ? -1 : 1;
	if (a->pair != b->pair)
		return a->pair < b->pair ? -1 : 1;
	return (a->method > b->method) - (a->method < b->method);
}

static int find_changes(struct diff *diff, struct error *err)
{
	size_t tested = 0;
	for (size_t i = 0; i < diff->pair_count; i++)
		tested += !profile_pair_is_of_walks(&diff->pairs[i]);
	for (size_t i = 0; i < diff->pair_count; i++) {
		if (profile_pair_is_of_walks(&diff->pairs[i]))
			continue;
		const struct attribution_request request = {
			&diff->tree, &diff->pairs[i], whole_of(diff, &diff->pairs[i]),
			FALSE_ALARM_PROBABILITY / (double)tested};
		if (attribution_find_changes(&request, &diff->changes, &diff->detectable[i], err) <
		    0)
			return -1;
	}
	if (diff->changes.count)
		qsort(diff->changes.rows, diff->changes.count, sizeof(struct method_change),
		      compare_changes);
	const struct method_change *change;
	for (uint32_t i = 0; (change = table_row(&diff->changes, i)); i++)
		diff->severity = MAX(diff->severity, change->severity);
	return 0;
}

/* The same method is reported as hot code or as churn, depending on how much it allocates. */
static bool is_about_work(const struct finding *finding)
{
	return strcmp(finding->kind, KIND_HOT_CODE) == 0 || strcmp(finding->kind, KIND_CHURN) == 0;
}

/*
 * One finding's first cause must be among the other's causes. Later causes are mostly callers,
 * which unrelated findings share.
 */
static bool are_same_finding(const struct finding *a, const struct finding *b)
{
	if (strcmp(a->kind, b->kind) != 0 && !(is_about_work(a) && is_about_work(b)))
		return false;
	for (size_t i = 0; b->cause_count && i < a->cause_count; i++)
		if (strcmp(a->causes[i], b->causes[0]) == 0)
			return true;
	for (size_t i = 0; a->cause_count && i < b->cause_count; i++)
		if (strcmp(b->causes[i], a->causes[0]) == 0)
			return true;
	return !a->cause_count || !b->cause_count;
}

static const struct finding *find_same(const struct verdict *verdict, const struct finding *finding)
{
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (are_same_finding(&verdict->findings[i], finding))
			return &verdict->findings[i];
	return NULL;
}

static enum finding_status find_status(const struct finding *before, const struct finding *after)
{
	if (!before)
		return FINDING_STATUS_NEW;
	bool has_grown = !before->share_of || !after->share_of ||
			 after->share - before->share > before->margin + after->margin;
	return after->severity > before->severity && has_grown ? FINDING_STATUS_WORSE
							       : FINDING_STATUS_SAME;
}

static void compare_findings(struct diff *diff)
{
	const struct verdict *before = diff->verdicts[SIDE_BEFORE],
			     *after = diff->verdicts[SIDE_AFTER];

	/*
	 * Hot code near a rule's threshold crosses it by chance. So it counts only if the profiles
	 * show a regression too.
	 */
	bool is_work_unconfirmed =
		diff->severity == SEVERITY_NOTE && diff->pairs[0].profile == PROFILE_CPU;
	for (size_t i = 0; i < after->finding_count && after->findings[i].severity; i++) {
		const struct finding *finding = &after->findings[i];
		enum finding_status status = find_status(find_same(before, finding), finding);
		bool counts = status != FINDING_STATUS_SAME &&
			      !(is_work_unconfirmed && is_about_work(finding));
		enum severity severity = counts ? finding->severity : SEVERITY_NOTE;
		diff->findings[diff->finding_count++] =
			(struct finding_change){finding, status, severity};
		diff->severity = MAX(diff->severity, severity);
	}
	for (size_t i = 0; i < before->finding_count && before->findings[i].severity; i++) {
		const struct finding *same = find_same(after, &before->findings[i]);
		if (!same || !same->severity)
			diff->findings[diff->finding_count++] = (struct finding_change){
				&before->findings[i], FINDING_STATUS_GONE, SEVERITY_NOTE};
	}
}

int diff_init(struct diff *diff, const struct diff_request *request, struct error *err)
{
	*diff = (struct diff){
		.verdicts = {request->verdicts[SIDE_BEFORE], request->verdicts[SIDE_AFTER]},
		.changes = table_of(sizeof(struct method_change), 0,
				    2 * PROFILE_COUNT * ATTRIBUTION_MAX_CHANGES),
	};
	call_tree_init(&diff->tree);
	strings_init(&diff->texts);
	if (build_pairs(diff, request, err) < 0 || find_changes(diff, err) < 0)
		return -1;
	compare_findings(diff);

	const struct thread_analysis *analyses[] = {&diff->verdicts[SIDE_BEFORE]->analysis,
						    &diff->verdicts[SIDE_AFTER]->analysis};
	diff->metric_count = metric_changes_find(analyses, diff->metrics);
	for (size_t i = 0; i < diff->metric_count; i++)
		diff->severity = MAX(diff->severity, diff->metrics[i].severity);
	return 0;
}

void diff_deinit(struct diff *diff)
{
	for (size_t i = 0; i < diff->pair_count; i++)
		profile_pair_deinit(&diff->pairs[i]);
	table_deinit(&diff->changes);
	call_tree_deinit(&diff->tree);
	strings_deinit(&diff->texts);
}

const char *finding_status_name(enum finding_status status)
{
	static const char *const names[] = {"new", "worse", "same", "gone"};
	return names[status];
}

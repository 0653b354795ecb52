#include "analysis/verdict/verdict.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/rules/preconditions.h"
#include "analysis/verdict/merge.h"

static const struct verdict_rule *const rules[VERDICT_RULE_COUNT] = {
#define X(name) &rule_##name,
	VERDICT_RULE_LIST(X)
#undef X
};

/* Adds the rule's check if it is new. NULL for a rule without one. */
static struct check *check_of(struct verdict *verdict, const struct verdict_rule *rule)
{
	if (!rule->check)
		return NULL;
	size_t i = 0;
	while (i < verdict->check_count && strcmp(verdict->checks[i].name, rule->check) != 0)
		i++;
	verdict->check_count = MAX(verdict->check_count, i + 1);
	verdict->checks[i].name = rule->check;
	return &verdict->checks[i];
}

/* A heap dump, or a capture by `jdiag memory`. */
static bool has_only_memory(const struct rule_context *ctx)
{
	const struct model *model = capture_model(ctx->analysis->view->capture);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (model->profiles[kind].taken && !profile_kinds[kind].is_heap_walk)
			return false;
	return !ctx->analysis->dumps &&
	       (ctx->retainers.tree.has_walk || ctx->memory.resident.count);
}

/* A dropped candidate counts as found: the verdict must not say that there is no sign of it. */
static void fill_checks(struct verdict *verdict, const struct rule_context *ctx,
			const struct table *candidates)
{
	bool is_empty = view_is_empty(ctx->analysis->view), is_memory = has_only_memory(ctx);
	for (size_t i = 0; i < VERDICT_RULE_COUNT; i++) {
		if (is_memory && !rules[i]->is_about_memory)
			continue;
		struct check *check = check_of(verdict, rules[i]);
		if (check && !check->unavailable_reason)
			check->unavailable_reason = rules[i]->unavailable_reason(ctx);
		if (check && !check->unavailable_reason && is_empty)
			check->unavailable_reason = "the filter matches nothing";
	}
	const struct candidate *candidate;
	for (uint32_t i = 0; (candidate = table_row(candidates, i)); i++) {
		if (candidate->finding.severity == SEVERITY_NOTE)
			continue;
		struct check *checks[] = {check_of(verdict, candidate->rule),
					  check_of(verdict, candidate->kind_rule)};
		for (size_t k = 0; k < COUNT_OF(checks) && checks[k]; k++) {
			checks[k]->has_found = true;
			if (!candidate->is_dropped)
				checks[k]->unavailable_reason = NULL;
		}
	}
}

static bool has_finding(const struct verdict *verdict, const char *kind)
{
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (strcmp(verdict->findings[i].kind, kind) == 0)
			return true;
	return false;
}

static enum load_state find_load_state(const struct verdict *verdict,
				       const struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct jvm_metrics *metrics = &analysis->metrics;
	if (has_finding(verdict, KIND_SAFEPOINT) || has_finding(verdict, KIND_STOPPED))
		return LOAD_STALLED;
	if (metrics->throttled_share >= THROTTLED_SHARE)
		return LOAD_THROTTLED;
	if (rule_is_gc_busy(ctx))
		return LOAD_COLLECTING;
	if (!analysis->activities.count && metrics->cores < 0)
		return LOAD_UNKNOWN;

	double running = MAX(analysis->running, metrics->cores);
	if (running >= BUSY_MIN_THREADS &&
	    (running >= analysis->working / 2 || metrics->cores >= BUSY_MIN_THREADS))
		return LOAD_COMPUTING;
	if (needs_waits(ctx))
		return LOAD_UNKNOWN;
	if (analysis->working >= BUSY_MIN_THREADS)
		return LOAD_WAITING;
	return MAX(analysis->working, metrics->cores) < IDLE_MAX_THREADS ? LOAD_IDLE : LOAD_LIGHT;
}

static int analyse(struct verdict *verdict, const struct view *view, const struct roles *roles,
		   struct error *err)
{
	*verdict = (struct verdict){0};
	strings_init(&verdict->texts);
	AUTO_RULE_CONTEXT struct rule_context ctx = {0};
	AUTO_CANDIDATES struct table candidates = candidates_empty();
	if (thread_analysis_init(&verdict->analysis, view, roles, err) < 0 ||
	    rule_context_init(&ctx, &verdict->analysis, &verdict->texts, err) < 0)
		return -1;
	for (size_t i = 0; i < VERDICT_RULE_COUNT; i++)
		if (rule_apply(rules[i], &ctx, &candidates, err) < 0)
			return -1;
	if (merge_candidates(&verdict->analysis, &candidates, verdict->findings,
			     VERDICT_MAX_FINDINGS, &verdict->finding_count, err) < 0)
		return -1;
	fill_checks(verdict, &ctx, &candidates);
	verdict->load_state = find_load_state(verdict, &ctx);
	return verdict->texts.rows.overflow ? error_no_memory(err) : 0;
}

/* A fault of a few seconds would not show in an average with the minutes before it. */
static int focus(struct verdict *verdict, const struct view *view, int64_t from_ns,
		 const struct roles *roles, struct error *err)
{
	struct view_filter filter = view->filter;
	filter.from_ns = from_ns;
	AUTO_VIEW struct view recent_view = {0};
	AUTO_VERDICT struct verdict recent = {0};
	if (view_init(&recent_view, view->capture, &filter, err) < 0 ||
	    analyse(&recent, &recent_view, roles, err) < 0)
		return -1;
	verdict->is_focused = verdict_severity(&recent) > SEVERITY_NOTE;
	if (!verdict->is_focused)
		return 0;
	for (size_t i = 0; i < recent.finding_count; i++)
		verdict->findings[i] = finding_copy(&recent.findings[i], &verdict->texts);
	verdict->finding_count = recent.finding_count;
	memcpy(verdict->checks, recent.checks, sizeof recent.checks);
	return 0;
}

int verdict_init(struct verdict *verdict, const struct view *view, const struct roles *roles,
		 struct error *err)
{
	if (analyse(verdict, view, roles, err) < 0)
		return -1;
	int64_t since_ns = model_fact_number(&view->model, FACT_TRIGGER_SINCE_NS, 0);
	return since_ns >= NS_PER_SECOND && !view_is_timed(view)
		       ? focus(verdict, view, since_ns, roles, err)
		       : 0;
}

void verdict_deinit(struct verdict *verdict)
{
	thread_analysis_deinit(&verdict->analysis);
	strings_deinit(&verdict->texts);
}

enum severity verdict_severity(const struct verdict *verdict)
{
	enum severity worst = SEVERITY_NOTE;
	for (size_t i = 0; i < verdict->finding_count; i++)
		worst = MAX(worst, verdict->findings[i].severity);
	return worst;
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = {"note", "warning", "critical"};
	return names[severity];
}

const char *load_state_name(enum load_state load_state)
{
	static const char *const names[] = {"unknown", "idle",	     "light",	  "computing",
					    "waiting", "collecting", "throttled", "stalled"};
	return names[load_state];
}

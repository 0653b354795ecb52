#include "analysis/verdict/verdict.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rules.h"
#include "core/clock.h"

#define IDLE_THREADS 0.1
#define LIGHT_THREADS 0.7

/*
 * A rule marks the working time that it explains, and later rules leave that alone. So each cause
 * stands here before its symptoms. A check may have several rows.
 */
static const struct {
	const char *check;
	const char *(*unavailable_reason)(const struct rule_context *ctx);
	void (*apply)(struct rule_context *ctx);
} rules[] = {
	{"safepoint stall", needs_counters, rule_safepoint},
	{"deadlock", needs_dumps, rule_deadlock},
	{"thread pools", needs_waits, rule_starved_pool},
	{"pool exhaustion", needs_waits, rule_resource_pool},
	{"lock convoy", needs_waits, rule_convoy},
	{"thread pools", needs_waits, rule_pinning},
	{"event loops", needs_waits, rule_event_loop},
	{"thread pools", needs_waits, rule_bottleneck_pool},
	{"slow calls", needs_waits, rule_slow_wait},
	{"leak", needs_survivors, rule_leak},
	{"GC pressure", needs_counters, rule_gc},
	{"hot code", needs_running, rule_hot_code},
	{"allocation churn", needs_allocations, rule_churn},
	{"thread pools", needs_waits, rule_saturated_pool},
	{"slow calls", needs_waits, rule_slow_result},
	{"thread growth", needs_thread_counts, rule_thread_growth},
	{"throttling", needs_cgroup, rule_throttling},
	{"throttling", needs_cgroup, rule_crowded_machine},
	{"memory limit", needs_cgroup, rule_memory_limit},
};

_Static_assert(COUNT_OF(rules) <= VERDICT_MAX_CHECKS, "every rule needs room for its check");

static struct check *check_named(struct verdict *verdict, const char *name)
{
	size_t i = 0;
	while (i < verdict->check_count && strcmp(verdict->checks[i].name, name) != 0)
		i++;
	verdict->check_count = MAX(verdict->check_count, i + 1);
	verdict->checks[i].name = name;
	return &verdict->checks[i];
}

static void apply_rules(struct rule_context *ctx)
{
	struct verdict *verdict = ctx->verdict;
	bool is_empty = view_is_empty(ctx->analysis->view);
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		struct check *check = ctx->check = check_named(verdict, rules[i].check);
		size_t before = verdict->finding_count;
		rules[i].apply(ctx);
		for (size_t k = before; k < verdict->finding_count; k++)
			check->has_found |= verdict->findings[k].severity > SEVERITY_NOTE;
		check->unavailable_reason =
			check->has_found ? NULL : rules[i].unavailable_reason(ctx);
		if (is_empty && !check->has_found && !check->unavailable_reason)
			check->unavailable_reason = "the view is empty";
	}

	/* Whichever rule comes upon it first reports churn. */
	check_named(verdict, "allocation churn")->has_found |=
		inquiry_find(ctx, KIND_CHURN) != NULL;
	if (verdict_severity(verdict) == SEVERITY_NOTE)
		rule_observations(ctx);
}

/* Equals keep the order of the rules. */
static void rank(struct verdict *verdict)
{
	for (size_t i = 1; i < verdict->finding_count; i++) {
		struct finding finding = verdict->findings[i], *at = &verdict->findings[i];
		for (; at > verdict->findings && finding_is_worse(&finding, at - 1); at--)
			*at = at[-1];
		*at = finding;
	}
}

static enum load_state find_regime(const struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct jvm_metrics *metrics = &analysis->metrics;
	if (inquiry_find(ctx, KIND_SAFEPOINT) || inquiry_find(ctx, KIND_STOPPED))
		return LOAD_STALLED;
	if (metrics->throttled_share >= THROTTLED_SHARE)
		return LOAD_THROTTLED;
	if (inquiry_is_collecting(ctx))
		return LOAD_COLLECTING;
	if (!analysis->activities.count && metrics->cores < 0)
		return LOAD_UNKNOWN;

	double running = MAX(analysis->running, metrics->cores);
	if (running >= LIGHT_THREADS &&
	    (running >= analysis->working / 2 || metrics->cores >= LIGHT_THREADS))
		return LOAD_COMPUTING;
	if (needs_waits(ctx))
		return LOAD_UNKNOWN;
	if (analysis->working >= LIGHT_THREADS)
		return LOAD_WAITING;
	return MAX(analysis->working, metrics->cores) < IDLE_THREADS ? LOAD_IDLE : LOAD_LIGHT;
}

static int judge(struct verdict *verdict, const struct view *view, const struct roles *roles,
		 struct error *err)
{
	*verdict = (struct verdict){0};
	strings_init(&verdict->texts);
	if (thread_analysis_init(&verdict->analysis, view, roles, err) < 0)
		return -1;
	struct rule_context ctx;
	int result = inquiry_init(&ctx, verdict, err);
	if (result == 0) {
		apply_rules(&ctx);
		rank(verdict);
		verdict->load_state = find_regime(&ctx);
	}
	if (result == 0 && (ctx.lacks_memory || verdict->texts.rows.overflow))
		result = error_no_memory(err);
	inquiry_deinit(&ctx);
	return result;
}

/* A spike of seconds would be lost in the minutes before it. */
static int focus(struct verdict *verdict, const struct view *view, int64_t from_ns,
		 const struct roles *roles, struct error *err)
{
	struct view_filter filter = view->filter;
	filter.from_ns = from_ns;
	AUTO_VIEW struct view graph = {0};
	AUTO_VERDICT struct verdict own = {0};
	if (view_init(&graph, view->capture, &filter, err) < 0 ||
	    judge(&own, &graph, roles, err) < 0)
		return -1;
	verdict->is_focused = verdict_severity(&own) > SEVERITY_NOTE;
	if (!verdict->is_focused)
		return 0;
	for (size_t i = 0; i < own.finding_count; i++)
		verdict->findings[i] = finding_copy(&own.findings[i], &verdict->texts);
	verdict->finding_count = own.finding_count;
	memcpy(verdict->checks, own.checks, sizeof own.checks);
	return 0;
}

int verdict_init(struct verdict *verdict, const struct view *view, const struct roles *roles,
		 struct error *err)
{
	if (judge(verdict, view, roles, err) < 0)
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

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
	const char *(*obstacle)(const struct inquiry *inquiry);
	void (*apply)(struct inquiry *inquiry);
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

static void apply_rules(struct inquiry *inquiry)
{
	struct verdict *verdict = inquiry->verdict;
	bool is_empty = view_is_empty(inquiry->study->view);
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		struct check *check = inquiry->check = check_named(verdict, rules[i].check);
		size_t before = verdict->finding_count;
		rules[i].apply(inquiry);
		for (size_t k = before; k < verdict->finding_count; k++)
			check->has_found |= verdict->findings[k].severity > SEVERITY_NOTE;
		check->obstacle = check->has_found ? NULL : rules[i].obstacle(inquiry);
		if (is_empty && !check->has_found && !check->obstacle)
			check->obstacle = "the view is empty";
	}

	/* Whichever rule comes upon it first reports churn. */
	check_named(verdict, "allocation churn")->has_found |=
		inquiry_find(inquiry, KIND_CHURN) != NULL;
	if (verdict_severity(verdict) == SEVERITY_NOTE)
		rule_observations(inquiry);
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

static enum regime find_regime(const struct inquiry *inquiry)
{
	const struct study *study = inquiry->study;
	const struct load *load = &study->load;
	if (inquiry_find(inquiry, KIND_SAFEPOINT) || inquiry_find(inquiry, KIND_STOPPED))
		return REGIME_STALLED;
	if (load->throttled_share >= THROTTLED_SHARE)
		return REGIME_THROTTLED;
	if (inquiry_is_collecting(inquiry))
		return REGIME_COLLECTING;
	if (!study->activities.count && load->cores < 0)
		return REGIME_UNKNOWN;

	double running = MAX(study->running, load->cores);
	if (running >= LIGHT_THREADS &&
	    (running >= study->working / 2 || load->cores >= LIGHT_THREADS))
		return REGIME_COMPUTING;
	if (needs_waits(inquiry))
		return REGIME_UNKNOWN;
	if (study->working >= LIGHT_THREADS)
		return REGIME_WAITING;
	return MAX(study->working, load->cores) < IDLE_THREADS ? REGIME_IDLE : REGIME_LIGHT;
}

static int judge(struct verdict *verdict, const struct view *view, const struct roles *roles,
		 struct error *err)
{
	*verdict = (struct verdict){0};
	strings_init(&verdict->texts);
	if (study_init(&verdict->study, view, roles, err) < 0)
		return -1;
	struct inquiry inquiry;
	int result = inquiry_init(&inquiry, verdict, err);
	if (result == 0) {
		apply_rules(&inquiry);
		rank(verdict);
		verdict->regime = find_regime(&inquiry);
	}
	if (result == 0 && (inquiry.lacks_memory || verdict->texts.rows.overflow))
		result = error_no_memory(err);
	inquiry_deinit(&inquiry);
	return result;
}

/* A spike of seconds would be lost in the minutes before it. */
static int focus(struct verdict *verdict, const struct view *view, int64_t from_ns,
		 const struct roles *roles, struct error *err)
{
	struct view_filter filter = view->filter;
	filter.from_ns = from_ns;
	AUTO_VIEW struct view moment = {0};
	AUTO_VERDICT struct verdict own = {0};
	if (view_init(&moment, view->capture, &filter, err) < 0 ||
	    judge(&own, &moment, roles, err) < 0)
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
	study_deinit(&verdict->study);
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

const char *regime_name(enum regime regime)
{
	static const char *const names[] = {"unknown", "idle",	     "light",	  "computing",
					    "waiting", "collecting", "throttled", "stalled"};
	return names[regime];
}

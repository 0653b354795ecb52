#include "watch/triggers.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analysis/jvm_metrics.h"
#include "core/spelling.h"

#define UNKNOWN (-1.0)
#define EXIT "exit"
#define HOUR_NS (3600 * NS_PER_SECOND)
#define LEAST_GAP_NS (800 * NS_PER_MS) /* over less, the kernel's ticks make a rate jump */
#define SLACK_NS (200 * NS_PER_MS)
#define HITS_PER_MISS 4 /* with fewer, the time that it has lasted counts anew */
#define THRESHOLD_MAX 1e6
#define NEXT_FORM "write it like 'cpu>85%:10s', 'threads>2000' or deadlock, in quotes"
#define NEEDS_COUNTERS "the JVM's counters"
#define NEEDS_MEMORY "a known layout of the JVM's memory, and the agent or the right to read it"

/* Two pulses. */
struct beat {
	const struct metrics_snapshot *before, *now;
	double length_ns;
};

enum unit {
	UNIT_NONE,
	UNIT_COUNT,
	UNIT_SHARE, /* in percent, below 100 */
};

struct trigger_kind {
	const char *name;
	enum unit unit;
	int lasting_s;
	double (*measure)(const struct beat *beat);
	const char *need;
};

static double growth(const struct beat *beat, enum metric_id metric)
{
	int64_t before = beat->before->metrics[metric], now = beat->now->metrics[metric];
	return before < 0 || now < before ? UNKNOWN : (double)(now - before);
}

static double percent(double part, double whole)
{
	return part < 0 || whole <= 0 ? UNKNOWN : 100 * part / whole;
}

static double measure_cores(const struct beat *beat)
{
	double cpu_ns = growth(beat, METRIC_PROCESS_CPU);
	return cpu_ns < 0 ? UNKNOWN : cpu_ns / beat->length_ns;
}

static double measure_cpu(const struct beat *beat)
{
	return percent(measure_cores(beat),
		       jvm_available_cores(beat->now->cpus, beat->now->cpu_limit_millicores));
}

static double measure_heap(const struct beat *beat)
{
	return percent((double)beat->now->metrics[METRIC_HEAP_USED],
		       (double)beat->now->heap_max_bytes);
}

static double measure_gc(const struct beat *beat)
{
	return percent(growth(beat, METRIC_GC_TIME), beat->length_ns);
}

static double measure_throttled(const struct beat *beat)
{
	double periods = growth(beat, METRIC_CPU_PERIODS);
	return periods == 0 ? 0 : percent(growth(beat, METRIC_THROTTLED_PERIODS), periods);
}

static double measure_threads(const struct beat *beat)
{
	return (double)beat->now->metrics[METRIC_THREADS];
}

static double measure_blocked(const struct beat *beat)
{
	return (double)beat->now->blocked;
}

static double measure_deadlock(const struct beat *beat)
{
	return beat->now->deadlocked;
}

static double measure_stall(const struct beat *beat)
{
	if (beat->now->is_safepoint_unknown && !beat->now->is_stalled)
		return UNKNOWN;
	return beat->before->is_stalled && beat->now->is_stalled &&
	       growth(beat, METRIC_SAFEPOINTS) <= 0;
}

static const struct trigger_kind kinds[] = {
	{"cpu", UNIT_SHARE, 3, measure_cpu, "/proc"},
	{"cores", UNIT_COUNT, 3, measure_cores, "/proc"},
	{"heap", UNIT_SHARE, 10, measure_heap, NEEDS_COUNTERS},
	{"gc", UNIT_SHARE, 5, measure_gc, NEEDS_COUNTERS},
	{"throttled", UNIT_SHARE, 5, measure_throttled, "the JVM's cgroup"},
	{"threads", UNIT_COUNT, 0, measure_threads, "/proc"},
	{"blocked", UNIT_COUNT, 3, measure_blocked, NEEDS_MEMORY},
	{"deadlock", UNIT_NONE, 3, measure_deadlock, NEEDS_MEMORY},
	{"stall", UNIT_NONE, 3, measure_stall, NEEDS_MEMORY},
};

static int find_kind(const char *name, struct trigger *trigger, struct error *err)
{
	struct suggestion suggestion = {.typed = name};
	spelling_consider(&suggestion, EXIT);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strcmp(kinds[i].name, name) == 0) {
			*trigger = (struct trigger){&kinds[i], .lasting_ns = kinds[i].lasting_s *
									     NS_PER_SECOND};
			return 0;
		}
		spelling_consider(&suggestion, kinds[i].name);
	}
	if (strcmp(name, EXIT) == 0)
		return error_set(err, ERROR_USAGE, "write --when exit",
				 "exit takes no number and no time");
	error_set(
		err, ERROR_USAGE,
		"choose cpu, cores, heap, gc, throttled, threads, blocked, deadlock, stall or exit",
		"there is no such trigger");
	return suggestion.best ? error_set_next(err, "did you mean %s?", suggestion.best) : -1;
}

static int parse_threshold(char **at, struct trigger *trigger, struct error *err)
{
	enum unit unit = trigger->kind->unit;
	if (unit == UNIT_NONE)
		return 0;
	if (**at != '>' || !isdigit((unsigned char)(*at)[1]))
		return error_set(err, ERROR_USAGE, NEXT_FORM, "it needs > and a number");
	trigger->threshold = strtod(*at + 1, at);
	if ((**at == '%') == (unit == UNIT_COUNT))
		return error_set(err, ERROR_USAGE, NEXT_FORM, "it needs %s",
				 unit == UNIT_COUNT ? "a count, with no %"
						    : "a % after the number");
	*at += **at == '%';
	if (trigger->threshold >= (unit == UNIT_SHARE ? 100 : THRESHOLD_MAX))
		return error_set(err, ERROR_USAGE,
				 trigger->kind->measure == measure_cpu
					 ? "cpu is a share of all the cores that the JVM may use; "
					   "for a number of them, write it like 'cores>1.5'"
					 : "give a lower number",
				 "it could never be met");
	return 0;
}

static int add(struct triggers *triggers, const char *typed, struct error *err)
{
	char text[TRIGGER_TEXT_BYTES] = "", name[TRIGGER_TEXT_BYTES] = "";
	if (strlen(typed) >= sizeof text)
		return error_set(err, ERROR_USAGE, NEXT_FORM, "it is too long");
	for (char *to = text; *typed; typed++)
		if (*typed != ' ')
			*to++ = (char)tolower((unsigned char)*typed);
	if (strcmp(text, EXIT) == 0) {
		triggers->on_exit = true;
		return 0;
	}
	if (triggers->count == TRIGGERS_MAX)
		return error_set(err, ERROR_USAGE, "give fewer", "there may be %d at most",
				 TRIGGERS_MAX);

	struct trigger *trigger = &triggers->rows[triggers->count];
	char *at = text + strspn(text, "abcdefghijklmnopqrstuvwxyz");
	memcpy(name, text, (size_t)(at - text));
	if (find_kind(name, trigger, err) < 0 || parse_threshold(&at, trigger, err) < 0)
		return -1;
	if (*at && (*at != ':' || !clock_parse_duration(at + 1, &trigger->lasting_ns)))
		return error_set(err, ERROR_USAGE, NEXT_FORM, "only : and a time may follow");
	triggers->count++;
	return 0;
}

int triggers_init(struct triggers *triggers, const struct options *options, struct error *err)
{
	*triggers = (struct triggers){.cooldown_ns = options->cooldown_ns,
				      .per_hour = (size_t)options->max_per_hour};
	const char *usual[] = {EXIT, "deadlock", "stall"};
	struct text_list list = options->triggers;
	if (!list.count && !options->period_ns)
		list = (struct text_list){usual, COUNT_OF(usual)};
	for (size_t i = 0; i < list.count; i++)
		if (add(triggers, list.words[i], err) < 0)
			return error_prefix(err, "--when %.60s", list.words[i]);
	return 0;
}

static bool rate_limiter_take(struct rate_limiter *limiter, size_t per_hour, int64_t now_ns)
{
	int64_t *oldest_ns = &limiter->times_ns[limiter->next];
	if (*oldest_ns && now_ns - *oldest_ns < HOUR_NS)
		return false;
	*oldest_ns = now_ns;
	limiter->next = (limiter->next + 1) % per_hour;
	return true;
}

/* Returns whether it is ready to fire. */
static bool follow(struct trigger *trigger, const struct beat *beat, int64_t before_ns,
		   int64_t now_ns)
{
	double value = trigger->kind->measure(beat);
	trigger->blind_pulses = value < 0 ? trigger->blind_pulses + 1 : 0;
	if (value < 0)
		return false;
	if (value <= trigger->threshold) {
		if (trigger->has_dipped) {
			trigger->since_ns = 0;
			trigger->is_spent = false;
		}
		trigger->has_dipped = true;
		trigger->misses++;
		return false;
	}
	trigger->has_dipped = false;
	if (!trigger->since_ns || trigger->misses * HITS_PER_MISS > trigger->hits) {
		trigger->since_ns = before_ns;
		trigger->hits = trigger->misses = 0;
	}
	trigger->hits++;
	return !trigger->is_spent && now_ns >= trigger->rests_until_ns &&
	       now_ns - trigger->since_ns + SLACK_NS >= trigger->lasting_ns;
}

static void describe(const struct trigger *trigger, int64_t now_ns, struct firing *firing)
{
	const struct trigger_kind *kind = trigger->kind;
	char threshold[32] = "", time[CLOCK_TEXT_BYTES];
	if (kind->unit != UNIT_NONE)
		snprintf(threshold, sizeof threshold, ">%g%s", trigger->threshold,
			 kind->unit == UNIT_COUNT ? "" : "%");
	*firing = (struct firing){kind->name, .lasted_ns = now_ns - trigger->since_ns};
	snprintf(firing->condition, sizeof firing->condition, "%s%s%s%s", kind->name, threshold,
		 trigger->lasting_ns ? ":" : "",
		 trigger->lasting_ns ? clock_format_duration(trigger->lasting_ns, time) : "");
}

bool triggers_feed(struct triggers *triggers, const struct metrics_snapshot *snapshot,
		   int64_t now_ns, struct firing *firing)
{
	int64_t before_ns = triggers->last_ns;
	if (before_ns && now_ns - before_ns < LEAST_GAP_NS)
		return false;
	const struct beat beat = {&triggers->last, snapshot, (double)(now_ns - before_ns)};
	bool is_ready[TRIGGERS_MAX] = {0};
	const struct trigger *first = NULL;
	for (size_t i = 0; before_ns && i < triggers->count; i++) {
		is_ready[i] = follow(&triggers->rows[i], &beat, before_ns, now_ns);
		first = first || !is_ready[i] ? first : &triggers->rows[i];
	}
	triggers->last = *snapshot;
	triggers->last_ns = now_ns;
	triggers->is_capped =
		first && firing && !rate_limiter_take(&triggers->fired, triggers->per_hour, now_ns);
	if (!first || triggers->is_capped)
		return false;

	for (size_t i = 0; i < triggers->count; i++) {
		struct trigger *trigger = &triggers->rows[i];
		trigger->is_spent |= is_ready[i];
		if (is_ready[i])
			trigger->rests_until_ns = now_ns + triggers->cooldown_ns;
	}
	if (firing)
		describe(first, now_ns, firing);
	return firing != NULL;
}

bool triggers_feed_exit(struct triggers *triggers, int64_t now_ns)
{
	triggers->last_ns = 0;
	for (size_t i = 0; i < triggers->count; i++) {
		triggers->rows[i].since_ns = 0;
		triggers->rows[i].is_spent = false;
	}
	return triggers->on_exit && rate_limiter_take(&triggers->exits, triggers->per_hour, now_ns);
}

const char *trigger_name(const struct trigger *trigger)
{
	return trigger->kind->name;
}

const char *trigger_need(const struct trigger *trigger)
{
	return trigger->kind->need;
}

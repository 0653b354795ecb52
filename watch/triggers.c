#include "watch/triggers.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/jvm_metrics.h"
#include "core/size.h"
#include "core/spelling.h"

#define UNKNOWN (-1.0)
#define EXIT "exit"
#define HOUR_NS (3600 * NS_PER_SECOND)
#define THRESHOLD_MAX 1e6

/* Over a shorter interval, the kernel's coarse CPU accounting makes rates too noisy. */
#define MIN_INTERVAL_NS (800 * NS_PER_MS)

/* Readings are not exactly 1 s apart. Without a tolerance, ":3s" would often need a fourth. */
#define DURATION_TOLERANCE_NS (200 * NS_PER_MS)

/* With fewer hits than this for each miss, the episode's duration restarts from zero. */
#define HITS_PER_MISS 4

#define NEXT_SYNTAX "write it in quotes, like 'cpu>85%:10s', 'threads>2000' or 'deadlock'"
#define SOURCE_COUNTERS "the JVM's performance counters (hsperfdata)"
#define SOURCE_MEMORY                                                                              \
	"the JVM's memory, which needs a supported JDK, and the agent or ptrace permission"

/* Two consecutive snapshots. */
struct metrics_delta {
	const struct metrics_snapshot *before, *now;
	double interval_ns;
};

enum unit {
	UNIT_NONE,
	UNIT_COUNT,
	UNIT_PERCENT,
	UNIT_BYTES,
};

struct trigger_kind {
	const char *name;
	enum unit unit;
	int default_duration_s;
	double (*measure)(const struct metrics_delta *delta); /* negative if unknown */
	const char *data_source;
};

static double increase(const struct metrics_delta *delta, enum metric_id metric)
{
	int64_t before = delta->before->metrics[metric], now = delta->now->metrics[metric];
	return before < 0 || now < before ? UNKNOWN : (double)(now - before);
}

static double percent(double part, double whole)
{
	return part < 0 || whole <= 0 ? UNKNOWN : 100 * part / whole;
}

static double measure_cores(const struct metrics_delta *delta)
{
	double cpu_ns = increase(delta, METRIC_PROCESS_CPU);
	return cpu_ns < 0 ? UNKNOWN : cpu_ns / delta->interval_ns;
}

static double measure_cpu(const struct metrics_delta *delta)
{
	return percent(measure_cores(delta),
		       jvm_available_cores(delta->now->cpus, delta->now->cpu_limit_millicores));
}

static double measure_heap(const struct metrics_delta *delta)
{
	return percent((double)delta->now->metrics[METRIC_HEAP_USED],
		       (double)delta->now->heap_max_bytes);
}

static double measure_resident(const struct metrics_delta *delta)
{
	return (double)delta->now->metrics[METRIC_RESIDENT];
}

static double measure_resident_share(const struct metrics_delta *delta)
{
	return percent(measure_resident(delta), (double)delta->now->memory_limit_bytes);
}

static double measure_oom(const struct metrics_delta *delta)
{
	double errors = increase(delta, METRIC_HEAP_OOM_ERRORS);
	return errors < 0 ? UNKNOWN : errors + MAX(increase(delta, METRIC_METASPACE_OOM_ERRORS), 0);
}

static double measure_gc(const struct metrics_delta *delta)
{
	return percent(increase(delta, METRIC_GC_TIME), delta->interval_ns);
}

static double measure_throttled(const struct metrics_delta *delta)
{
	double periods = increase(delta, METRIC_CPU_PERIODS);
	return periods == 0 ? 0 : percent(increase(delta, METRIC_THROTTLED_PERIODS), periods);
}

static double measure_threads(const struct metrics_delta *delta)
{
	return (double)delta->now->metrics[METRIC_THREADS];
}

static double measure_blocked(const struct metrics_delta *delta)
{
	return (double)delta->now->blocked;
}

static double measure_deadlock(const struct metrics_delta *delta)
{
	return delta->now->deadlocked;
}

static double measure_stall(const struct metrics_delta *delta)
{
	if (delta->now->is_safepoint_unknown && !delta->now->is_stalled)
		return UNKNOWN;
	return delta->before->is_stalled && delta->now->is_stalled &&
	       increase(delta, METRIC_SAFEPOINTS) <= 0;
}

static const struct trigger_kind kinds[] = {
	{"cpu", UNIT_PERCENT, 3, measure_cpu, "/proc"},
	{"cores", UNIT_COUNT, 3, measure_cores, "/proc"},
	{"heap", UNIT_PERCENT, 10, measure_heap, SOURCE_COUNTERS},
	{"rss", UNIT_BYTES, 3, measure_resident, "/proc"},
	{"oom", UNIT_NONE, 0, measure_oom, SOURCE_MEMORY ", and a libjvm.so that is not stripped"},
	{"gc", UNIT_PERCENT, 5, measure_gc, SOURCE_COUNTERS},
	{"throttled", UNIT_PERCENT, 5, measure_throttled, "the JVM's cgroup"},
	{"threads", UNIT_COUNT, 0, measure_threads, "/proc"},
	{"blocked", UNIT_COUNT, 3, measure_blocked, SOURCE_MEMORY},
	{"deadlock", UNIT_NONE, 3, measure_deadlock, SOURCE_MEMORY},
	{"stall", UNIT_NONE, 3, measure_stall, SOURCE_MEMORY},
};

static const struct trigger_kind rss_in_percent = {
	"rss", UNIT_PERCENT, 3, measure_resident_share,
	"a memory limit of the JVM's cgroup; without one, write a size, as in 'rss>2g'"};

static int find_kind(const char *name, struct trigger *trigger, struct error *err)
{
	struct suggestion suggestion = {.typed = name};
	spelling_consider(&suggestion, EXIT);
	for (const struct trigger_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		if (strcmp(kind->name, name) == 0) {
			*trigger = (struct trigger){
				kind, .min_duration_ns = kind->default_duration_s * NS_PER_SECOND};
			return 0;
		}
		spelling_consider(&suggestion, kind->name);
	}
	if (strcmp(name, EXIT) == 0)
		return error_set(err, ERROR_USAGE, "write --when exit",
				 "exit takes no threshold and no duration");
	error_set(err, ERROR_USAGE,
		  "choose cpu, cores, heap, rss, oom, gc, throttled, threads, blocked, deadlock, "
		  "stall or exit",
		  "unknown trigger");
	return suggestion.best ? error_set_next(err, "did you mean %s?", suggestion.best) : -1;
}

/* A number without a unit is refused: nobody means bytes. */
static int parse_size(char **at, struct trigger *trigger, struct error *err)
{
	char text[TRIGGER_TEXT_BYTES] = "";
	size_t length = strcspn(++*at, ":");
	memcpy(text, *at, length);
	*at += length;
	int64_t bytes;
	if (!size_parse(text, &bytes) || isdigit((unsigned char)text[length - 1]))
		return error_set(
			err, ERROR_USAGE, "write for example 'rss>1500m', 'rss>2g' or 'rss>90%'",
			"the trigger needs a whole number with k, m or g, or a percentage of "
			"the container's limit");
	trigger->threshold = (double)bytes;
	return 0;
}

static int parse_threshold(char **at, struct trigger *trigger, struct error *err)
{
	if (trigger->kind->unit == UNIT_BYTES && strchr(*at, '%'))
		trigger->kind = &rss_in_percent;
	enum unit unit = trigger->kind->unit;
	if (unit == UNIT_NONE)
		return 0;
	if (**at != '>' || !isdigit((unsigned char)(*at)[1]))
		return error_set(err, ERROR_USAGE, NEXT_SYNTAX, "the trigger needs > and a number");
	if (unit == UNIT_BYTES)
		return parse_size(at, trigger, err);
	trigger->threshold = strtod(*at + 1, at);
	if ((**at == '%') == (unit == UNIT_COUNT))
		return error_set(err, ERROR_USAGE, NEXT_SYNTAX, "the trigger needs %s",
				 unit == UNIT_COUNT ? "a number without %"
						    : "a % after the number");
	*at += **at == '%';
	if (trigger->threshold >= (unit == UNIT_PERCENT ? 100 : THRESHOLD_MAX))
		return error_set(
			err, ERROR_USAGE,
			trigger->kind->measure == measure_cpu
				? "cpu is a percentage of all the cores that the JVM may use; "
				  "for a number of cores, write for example 'cores>1.5'"
				: "use a lower threshold",
			"the threshold is so high that it can never be met");
	return 0;
}

static int add_condition(struct triggers *triggers, const char *condition, struct error *err)
{
	char text[TRIGGER_TEXT_BYTES] = "", name[TRIGGER_TEXT_BYTES] = "";
	if (strlen(condition) >= sizeof text)
		return error_set(err, ERROR_USAGE, NEXT_SYNTAX, "the trigger is too long");
	for (char *to = text; *condition; condition++)
		if (*condition != ' ')
			*to++ = (char)tolower((unsigned char)*condition);
	if (strcmp(text, EXIT) == 0) {
		triggers->on_exit = true;
		return 0;
	}
	if (triggers->count == TRIGGERS_MAX)
		return error_set(err, ERROR_USAGE, "use fewer --when options",
				 "a watch can have %d triggers at most", TRIGGERS_MAX);

	struct trigger *trigger = &triggers->rows[triggers->count];
	char *at = text + strspn(text, "abcdefghijklmnopqrstuvwxyz");
	memcpy(name, text, (size_t)(at - text));
	if (find_kind(name, trigger, err) < 0 || parse_threshold(&at, trigger, err) < 0)
		return -1;
	if (*at && (*at != ':' || !clock_parse_duration(at + 1, &trigger->min_duration_ns)))
		return error_set(err, ERROR_USAGE, NEXT_SYNTAX,
				 "only a duration, such as :10s, may follow the condition");
	triggers->count++;
	return 0;
}

int triggers_init(struct triggers *triggers, const struct triggers_config *config,
		  struct error *err)
{
	*triggers = (struct triggers){.cooldown_ns = config->cooldown_ns,
				      .max_per_hour = config->max_per_hour};
	const char *defaults[] = {EXIT, "deadlock", "stall"};
	struct text_list conditions = config->conditions;
	if (!conditions.count && config->use_defaults)
		conditions = (struct text_list){defaults, COUNT_OF(defaults)};
	for (size_t i = 0; i < conditions.count; i++)
		if (add_condition(triggers, conditions.words[i], err) < 0)
			return error_prefix(err, "--when %.60s", conditions.words[i]);
	return 0;
}

/* Counts one event, unless there were `max_per_hour` in the last hour. */
static bool rate_limiter_take(struct rate_limiter *limiter, size_t max_per_hour, int64_t now_ns)
{
	int64_t *oldest_ns = &limiter->times_ns[limiter->next];
	if (*oldest_ns && now_ns - *oldest_ns < HOUR_NS)
		return false;
	*oldest_ns = now_ns;
	limiter->next = (limiter->next + 1) % max_per_hour;
	return true;
}

static void end_episode(struct trigger *trigger)
{
	trigger->episode_start_ns = 0;
	trigger->has_fired = false;
}

/* Takes one reading. Returns whether the trigger is ready to fire. */
static bool update(struct trigger *trigger, const struct metrics_delta *delta, int64_t before_ns,
		   int64_t now_ns)
{
	double value = trigger->kind->measure(delta);
	trigger->unknown_readings = value < 0 ? trigger->unknown_readings + 1 : 0;
	if (value < 0)
		return false;
	if (value <= trigger->threshold) {
		if (trigger->last_was_miss)
			end_episode(trigger);
		trigger->last_was_miss = true;
		trigger->misses++;
		return false;
	}
	trigger->last_was_miss = false;
	if (!trigger->episode_start_ns || trigger->misses * HITS_PER_MISS > trigger->hits) {
		trigger->episode_start_ns = before_ns;
		trigger->hits = trigger->misses = 0;
	}
	trigger->hits++;
	return !trigger->has_fired && now_ns >= trigger->cooldown_until_ns &&
	       now_ns - trigger->episode_start_ns + DURATION_TOLERANCE_NS >=
		       trigger->min_duration_ns;
}

static void format_condition(const struct trigger *trigger, char text[TRIGGER_TEXT_BYTES])
{
	const struct trigger_kind *kind = trigger->kind;
	char threshold[CLOCK_TEXT_BYTES + 1] = "", duration[CLOCK_TEXT_BYTES] = "",
					  size[CLOCK_TEXT_BYTES];
	if (kind->unit == UNIT_BYTES)
		snprintf(threshold, sizeof threshold, ">%s",
			 size_format((int64_t)trigger->threshold, size));
	else if (kind->unit != UNIT_NONE)
		snprintf(threshold, sizeof threshold, ">%g%s", trigger->threshold,
			 kind->unit == UNIT_PERCENT ? "%" : "");
	if (trigger->min_duration_ns)
		clock_format_duration(trigger->min_duration_ns, duration);
	snprintf(text, TRIGGER_TEXT_BYTES, "%s%s%s%s", kind->name, threshold, *duration ? ":" : "",
		 duration);
}

bool triggers_feed(struct triggers *triggers, const struct metrics_snapshot *snapshot,
		   int64_t now_ns, struct trigger_event *event)
{
	int64_t before_ns = triggers->previous_ns;
	if (before_ns && now_ns - before_ns < MIN_INTERVAL_NS)
		return false;
	const struct metrics_delta delta = {&triggers->previous, snapshot,
					    (double)(now_ns - before_ns)};
	bool is_ready[TRIGGERS_MAX] = {0};
	const struct trigger *first = NULL;
	for (size_t i = 0; before_ns && i < triggers->count; i++) {
		is_ready[i] = update(&triggers->rows[i], &delta, before_ns, now_ns);
		if (is_ready[i] && !first)
			first = &triggers->rows[i];
	}
	triggers->previous = *snapshot;
	triggers->previous_ns = now_ns;
	triggers->is_rate_limited =
		first && event &&
		!rate_limiter_take(&triggers->limiter, triggers->max_per_hour, now_ns);
	if (!first || triggers->is_rate_limited)
		return false;

	/* One artifact covers all the triggers that are ready together. */
	for (size_t i = 0; i < triggers->count; i++) {
		if (is_ready[i]) {
			triggers->rows[i].has_fired = true;
			triggers->rows[i].cooldown_until_ns = now_ns + triggers->cooldown_ns;
		}
	}
	if (!event)
		return false;
	*event = (struct trigger_event){first->kind->name,
					.met_for_ns = now_ns - first->episode_start_ns};
	format_condition(first, event->condition);
	return true;
}

bool triggers_feed_exit(struct triggers *triggers, int64_t now_ns)
{
	triggers->previous_ns = 0;
	for (size_t i = 0; i < triggers->count; i++)
		end_episode(&triggers->rows[i]);
	return triggers->on_exit &&
	       rate_limiter_take(&triggers->exit_limiter, triggers->max_per_hour, now_ns);
}

void triggers_append_conditions(const struct triggers *triggers, struct buffer *out)
{
	buffer_append_text(out, triggers->on_exit ? EXIT : "");
	for (size_t i = 0; i < triggers->count; i++) {
		char text[TRIGGER_TEXT_BYTES];
		format_condition(&triggers->rows[i], text);
		buffer_printf(out, "%s%s", i || triggers->on_exit ? ", " : "", text);
	}
}

const char *trigger_name(const struct trigger *trigger)
{
	return trigger->kind->name;
}

const char *trigger_data_source(const struct trigger *trigger)
{
	return trigger->kind->data_source;
}

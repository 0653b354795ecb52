#include "watch/schedule.h"

#include "core/clock.h"

#define LONGEST_PROFILE_NS (900 * NS_PER_SECOND) /* it is held in memory until it is written */

/* The offset keeps a fleet from sampling all at once, or in step with a periodic job. */
static void begin_period(struct schedule *schedule, int64_t began_ns)
{
	schedule->period_began_ns = began_ns;
	schedule->from_ns =
		began_ns + clock_jitter_ns(began_ns, schedule->period_ns - schedule->length_ns + 1);
	schedule->due_ns = schedule->from_ns + schedule->length_ns;
}

int schedule_init(struct schedule *schedule, const struct options *options, int64_t now_ns,
		  struct error *err)
{
	int64_t period_ns = options->period_ns, asked_ns = options->sample_for_ns;
	*schedule =
		(struct schedule){period_ns, asked_ns ? asked_ns : period_ns, .due_ns = INT64_MAX};
	if (asked_ns > period_ns)
		return error_set(err, ERROR_USAGE, "for example: --every 1m --sample-for 10s",
				 "--sample-for needs an --every that is at least as long");
	if (schedule->length_ns > LONGEST_PROFILE_NS)
		return error_set(err, ERROR_USAGE, "give a shorter --every, or add --sample-for",
				 "one profile of a watch covers 15m at most");
	if (options->url && !period_ns)
		return error_set(err, ERROR_USAGE, "for example: --every 1m",
				 "--push needs --every");
	if (period_ns)
		begin_period(schedule, now_ns);
	return 0;
}

bool schedule_advance(struct schedule *schedule, int64_t now_ns)
{
	if (now_ns < schedule->due_ns)
		return false;
	int64_t periods = (now_ns - schedule->period_began_ns) / schedule->period_ns;
	begin_period(schedule,
		     schedule->period_began_ns + (periods ? periods : 1) * schedule->period_ns);
	if (schedule->due_ns <= now_ns)
		begin_period(schedule, schedule->period_began_ns + schedule->period_ns);
	return true;
}

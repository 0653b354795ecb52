#include "watch/schedule.h"

#include <sys/param.h>

#include "core/clock.h"

#define MAX_PROFILE_NS (900 * NS_PER_SECOND) /* a profile stays in memory until it is written */

/* The random offset keeps a fleet from sampling all at once, or in step with a periodic job. */
static void start_period(struct schedule *schedule, int64_t start_ns)
{
	int64_t unsampled_ns = schedule->period_ns - schedule->sample_for_ns;
	schedule->period_start_ns = start_ns;
	schedule->sampling_start_ns = start_ns + clock_jitter_ns(start_ns, unsampled_ns + 1);
	schedule->due_ns = schedule->sampling_start_ns + schedule->sample_for_ns;
}

int schedule_init(struct schedule *schedule, const struct schedule_config *config, int64_t now_ns,
		  struct error *err)
{
	*schedule = (struct schedule){
		.period_ns = config->period_ns,
		.sample_for_ns = config->sample_for_ns ? config->sample_for_ns : config->period_ns,
		.due_ns = INT64_MAX,
	};
	if (schedule->sample_for_ns > schedule->period_ns)
		return error_set(
			err, ERROR_USAGE, "for example: --every 1m --sample-for 10s",
			"--sample-for needs --every, with a time that is at least as long");
	if (schedule->sample_for_ns > MAX_PROFILE_NS)
		return error_set(err, ERROR_USAGE,
				 "use a shorter --every, or a --sample-for of 15m or less",
				 "a scheduled profile can cover 15m at most");
	if (schedule->period_ns)
		start_period(schedule, now_ns);
	return 0;
}

bool schedule_advance(struct schedule *schedule, int64_t now_ns)
{
	if (now_ns < schedule->due_ns)
		return false;
	int64_t periods = MAX((now_ns - schedule->period_start_ns) / schedule->period_ns, 1);
	start_period(schedule, schedule->period_start_ns + periods * schedule->period_ns);
	if (schedule->due_ns <= now_ns)
		start_period(schedule, schedule->period_start_ns + schedule->period_ns);
	return true;
}

#include "jvmti-agent/shared/governor.h"

#include <stdbool.h>

#include "jvmti-agent/shared/os.h"

/* Timed signals can be slowed less than events, which a busy JVM makes by the million. */
#define MAX_TIMED_SLOWDOWN 64
#define MAX_EVENT_SLOWDOWN 65536

/* More allocation or lock samples than this add memory and no knowledge. */
#define MAX_EVENTS_PER_SECOND 2000

#define CORES_MAX_AGE_NS (2 * SECOND)

/* Live objects are paid for by allocation sampling. */
#define CHARGED_EVENTS (EVENT_COUNT - 1)

void governor_init(struct governor *governor)
{
	for (int event = 0; event < EVENT_COUNT; event++)
		governor->slowdown[event] = governor->peak_slowdown[event] = 1;
	governor->adjusted_ns = governor->measured_ns = os_now_ns();
	governor->process_cpu_ns = os_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static int is_event(int event)
{
	return event == EVENT_ALLOC || event == EVENT_LOCK;
}

/* `load` is what the signal uses, as a multiple of what it may use. */
static void set_slowdown(struct governor *governor, int event, double load)
{
	uint32_t limit = is_event(event) ? MAX_EVENT_SLOWDOWN : MAX_TIMED_SLOWDOWN;
	uint32_t slowdown = governor->slowdown[event];
	if (load < 0.35 && slowdown > 1)
		slowdown /= 2;
	while (load > 1 && slowdown < limit) {
		slowdown *= 2;
		load /= 2;
	}
	governor->slowdown[event] = slowdown;
	if (slowdown > governor->peak_slowdown[event])
		governor->peak_slowdown[event] = slowdown;
}

/* The kernel adds up every thread's clock for this, so it is asked only if it may matter. */
static void measure_cores(struct governor *governor, int64_t now_ns, bool may_matter)
{
	if (!may_matter && now_ns - governor->measured_ns < CORES_MAX_AGE_NS)
		return;
	int64_t cpu_ns = os_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	governor->cores = (double)(cpu_ns - governor->process_cpu_ns) /
			  (double)(now_ns - governor->measured_ns);
	governor->process_cpu_ns = cpu_ns;
	governor->measured_ns = now_ns;
}

/* A burst is no reason to slow down. Up to a second's budget can be saved for one. */
static bool draw_on_savings(struct governor *governor, double excess_ns, uint32_t budget_permille)
{
	double most_ns = (double)SECOND * budget_permille / 1000;
	double drawn_ns = governor->drawn_ns + excess_ns;
	governor->drawn_ns = drawn_ns < 0 ? 0 : drawn_ns > most_ns ? most_ns : drawn_ns;
	return drawn_ns < most_ns;
}

void governor_adjust(struct governor *governor, uint32_t budget_permille)
{
	int64_t now_ns = os_now_ns(), elapsed_ns = now_ns - governor->adjusted_ns;
	governor->adjusted_ns = now_ns;
	double cost_ns[EVENT_COUNT], total_ns = 0;
	for (int event = 0; event < EVENT_COUNT; event++) {
		cost_ns[event] = (double)atomic_exchange(&governor->cost_ns[event], 0);
		total_ns += cost_ns[event];
	}

	double budget_ns = (double)elapsed_ns * budget_permille / 1000;
	measure_cores(governor, now_ns, total_ns > budget_ns / 2);
	budget_ns *= governor->cores > 1 ? governor->cores : 1;
	bool is_covered = draw_on_savings(governor, total_ns - budget_ns, budget_permille);
	for (int event = 0; event < EVENT_COUNT; event++) {
		/* A signal may use what the others leave, and always its equal share. */
		double allowed_ns = budget_ns - (total_ns - cost_ns[event]);
		if (allowed_ns < budget_ns / CHARGED_EVENTS)
			allowed_ns = budget_ns / CHARGED_EVENTS;
		double load = cost_ns[event] / allowed_ns;
		if (is_covered && load > 1)
			load = 1;

		double events = atomic_exchange(&governor->events[event], 0);
		double crowding = events * SECOND / (double)elapsed_ns / MAX_EVENTS_PER_SECOND;
		set_slowdown(governor, event, is_event(event) && crowding > load ? crowding : load);
	}
}

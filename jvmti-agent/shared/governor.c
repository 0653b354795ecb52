#include "jvmti-agent/shared/governor.h"

#include <stdbool.h>

#include "jvmti-agent/shared/os.h"

/* A busy JVM raises millions of allocation and lock callbacks, so they can be slowed further. */
#define MAX_PERIODIC_SLOWDOWN 64
#define MAX_CALLBACK_SLOWDOWN 65536

/* Doubling the rate doubles the load. Staying well below one half prevents oscillation. */
#define SPEED_UP_LOAD 0.35

#define CORES_MAX_AGE_NS (2 * SECOND)

/* EVENT_LIVE has no share of its own: its cost is charged to EVENT_ALLOC. */
#define CHARGED_EVENTS (EVENT_COUNT - 1)

void governor_init(struct governor *governor, int64_t (*read_clock_ns)(clockid_t clock))
{
	for (int event = 0; event < EVENT_COUNT; event++)
		governor->slowdown[event] = governor->peak_slowdown[event] = 1;
	governor->read_clock_ns = read_clock_ns;
	governor->adjusted_ns = governor->measured_ns = read_clock_ns(CLOCK_MONOTONIC);
	governor->process_cpu_ns = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static bool is_callback_event(int event)
{
	return event == EVENT_ALLOC || event == EVENT_LOCK;
}

/* `load` is what the event uses, divided by what it may use. */
static void set_slowdown(struct governor *governor, int event, double load)
{
	uint32_t limit = is_callback_event(event) ? MAX_CALLBACK_SLOWDOWN : MAX_PERIODIC_SLOWDOWN;
	uint32_t slowdown = governor->slowdown[event];
	if (load < SPEED_UP_LOAD && slowdown > 1)
		slowdown /= 2;
	while (load > 1 && slowdown < limit) {
		slowdown *= 2;
		load /= 2;
	}
	governor->slowdown[event] = slowdown;
	if (slowdown > governor->peak_slowdown[event])
		governor->peak_slowdown[event] = slowdown;
}

/* To read the process's clock, the kernel visits every thread. So it is read only when needed. */
static void measure_cores(struct governor *governor, int64_t now_ns, bool is_near_budget)
{
	if (!is_near_budget && now_ns - governor->measured_ns < CORES_MAX_AGE_NS)
		return;
	int64_t cpu_ns = governor->read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	governor->cores = (double)(cpu_ns - governor->process_cpu_ns) /
			  (double)(now_ns - governor->measured_ns);
	governor->process_cpu_ns = cpu_ns;
	governor->measured_ns = now_ns;
}

/*
 * A token bucket that holds one second of one core's budget, so that a short burst does not lower
 * the rate. A negative `excess_ns` refills it. Returns false if the bucket is empty.
 */
static bool use_burst_allowance(struct governor *governor, double excess_ns,
				uint32_t budget_permille)
{
	double capacity_ns = (double)SECOND * budget_permille / 1000;
	double used_ns = governor->burst_used_ns + excess_ns;
	governor->burst_used_ns = used_ns < 0 ? 0 : used_ns > capacity_ns ? capacity_ns : used_ns;
	return used_ns < capacity_ns;
}

void governor_adjust(struct governor *governor, uint32_t budget_permille)
{
	int64_t now_ns = governor->read_clock_ns(CLOCK_MONOTONIC);
	int64_t elapsed_ns = now_ns - governor->adjusted_ns;
	governor->adjusted_ns = now_ns;
	double cost_ns[EVENT_COUNT], total_ns = 0;
	for (int event = 0; event < EVENT_COUNT; event++) {
		cost_ns[event] = (double)atomic_exchange(&governor->cost_ns[event], 0);
		total_ns += cost_ns[event];
	}

	double budget_ns = (double)elapsed_ns * budget_permille / 1000;
	measure_cores(governor, now_ns, total_ns > budget_ns / 2);
	budget_ns *= governor->cores > 1 ? governor->cores : 1;
	bool is_burst = use_burst_allowance(governor, total_ns - budget_ns, budget_permille);
	for (int event = 0; event < EVENT_COUNT; event++) {
		/* An event may use what the others leave, and always at least an equal share. */
		double allowed_ns = budget_ns - (total_ns - cost_ns[event]);
		if (allowed_ns < budget_ns / CHARGED_EVENTS)
			allowed_ns = budget_ns / CHARGED_EVENTS;
		double load = cost_ns[event] / allowed_ns;
		if (is_burst && load > 1)
			load = 1;
		set_slowdown(governor, event, load);
	}
}

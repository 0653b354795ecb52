#include "jvmti-agent/shared/cpu_timer.h"

#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

/* A timer with this interval has expired at every tick that finds its thread running. */
#define EVERY_TICK_NS 1

/*
 * A thread that goes on for this many samples has the error of its first ticks corrected.
 * Correcting it sooner would lower the total, because the threads that get there sooner are those
 * that had luck.
 */
#define SAMPLES_BEFORE_CORRECTION 4

/* A random first expiry gives unbiased totals for less than an interval of CPU time. */
static void set_interval(struct agent_session *session, struct thread_slot *slot,
			 int64_t from_cpu_ns, int64_t interval_ns)
{
	int64_t first_ns = 1 + (int64_t)agent_random(session, (uint64_t)interval_ns);
	slot->cpu_sampled_ns = from_cpu_ns + first_ns - interval_ns;
	if (slot->has_timer)
		os_set_timer(slot->timer, first_ns, interval_ns);
}

void cpu_timer_start(struct agent_session *session, struct thread_slot *slot, int64_t from_cpu_ns,
		     int64_t interval_ns)
{
	if (!slot->has_timer || !session->ticks.tick_ns)
		slot->ticks_left = 0;
	slot->cpu_sampled_ns = from_cpu_ns;
	slot->timer_interval_ns = interval_ns;
	if (slot->ticks_left)
		os_set_timer(slot->timer, EVERY_TICK_NS, EVERY_TICK_NS);

	/* Read again, because the handler may have counted the last tick meanwhile. */
	if (!slot->ticks_left)
		set_interval(session, slot, from_cpu_ns, interval_ns);
}

static void emit_remainder(struct agent_session *session, const struct thread_slot *slot,
			   int64_t weight_ns, bool is_of_ticks)
{
	struct record_sample sample = {
		.time_ns = agent_time_ns(session),
		.weight = weight_ns,
		.tid = slot->tid,
		.events = EVENT_BIT(EVENT_CPU),
		.failure = FAILURE_NOT_SAMPLED,
		.is_tick_remainder = is_of_ticks,
	};
	if (weight_ns > 0)
		emit_sample(session, &sample, NULL, NULL, NULL);
}

void cpu_timer_stop(struct agent_session *session, struct thread_slot *slot, int64_t cpu_ns)
{
	int64_t interval_ns = atomic_exchange(&slot->timer_interval_ns, 0);
	int64_t left_ns = cpu_ns * slot->thread_weight - slot->cpu_sampled_ns;
	slot->cpu_pending_ns = 0;
	if (!interval_ns || cpu_ns < 0)
		return;
	bool counts_ticks = slot->ticks_left;
	if (counts_ticks) {
		session->ticks.difference_ns += left_ns;
		left_ns += (int64_t)agent_random(session, (uint64_t)interval_ns);
	}
	emit_remainder(session, slot, left_ns / interval_ns * interval_ns, counts_ticks);
	emit_remainder(session, slot, slot->tick_error_ns, true);
	slot->tick_error_ns = 0;
}

static int64_t correct_weight(struct agent_session *session, struct thread_slot *slot,
			      int64_t weight_ns)
{
	if (slot->timed_samples < SAMPLES_BEFORE_CORRECTION) {
		slot->timed_samples++;
		return weight_ns;
	}
	int64_t limit_ns = weight_ns / 4 * 3, error_ns = slot->tick_error_ns;
	int64_t step_ns = error_ns > limit_ns	 ? limit_ns
			  : error_ns < -limit_ns ? -limit_ns
						 : error_ns;
	if (!step_ns)
		return weight_ns;
	slot->tick_error_ns -= step_ns;
	slot->cpu_sampled_ns -= step_ns;
	session->ticks.difference_ns -= step_ns;
	return weight_ns + step_ns;
}

int64_t cpu_timer_weigh(struct agent_session *session, struct thread_slot *slot, int overruns,
			int64_t time_ns)
{
	int64_t interval_ns = slot->timer_interval_ns;
	if (!interval_ns)
		return 0;
	if (slot->ticks_left)
		return tick_weights_of_tick(&session->ticks, time_ns, interval_ns,
					    (int64_t)agent_random(session, (uint64_t)interval_ns),
					    slot->thread_weight);
	if (!overruns)
		return correct_weight(session, slot, interval_ns);

	/* The signal may be left over from the time when the timer fired at every tick. */
	int64_t due = (os_own_cpu_ns() - slot->cpu_sampled_ns - slot->cpu_pending_ns) / interval_ns;
	due = due <= overruns ? due : 1 + (int64_t)overruns;
	return due > 0 ? correct_weight(session, slot, due * interval_ns) : 0;
}

void cpu_timer_count_tick(struct agent_session *session, struct thread_slot *slot)
{
	int64_t interval_ns = slot->timer_interval_ns;
	if (!interval_ns || slot->thread_weight != 1 || !slot->ticks_left || --slot->ticks_left)
		return;
	int64_t from_cpu_ns = os_own_cpu_ns() - slot->cpu_pending_ns;
	slot->tick_error_ns = from_cpu_ns - slot->cpu_sampled_ns;
	session->ticks.difference_ns += slot->tick_error_ns;
	set_interval(session, slot, from_cpu_ns, interval_ns);
}

#include "jvmti-agent/threads/timers.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti-agent/shared/cpu_timer.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/signal/handler.h"

/* Other profilers replace the handlers of SIGPROF and SIGVTALRM, so those are tried last. */
static const int candidates[] = {SIGSTKFLT, SIGPWR, SIGVTALRM, SIGPROF};
#define CANDIDATE_COUNT (sizeof candidates / sizeof candidates[0])

bool timers_install_handler(void)
{
	/* The handler is never removed, because a pending signal would then kill the process. */
	struct sigaction action = {.sa_sigaction = handler_on_signal,
				   .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
	for (size_t i = 0; i < CANDIDATE_COUNT; i++)
		sigaddset(&action.sa_mask, candidates[i]);

	for (size_t i = 0; i < CANDIDATE_COUNT; i++) {
		struct sigaction current;
		if (sigaction(candidates[i], NULL, &current) < 0)
			continue;
		if (current.sa_sigaction == handler_on_signal ||
		    (current.sa_handler == SIG_DFL &&
		     sigaction(candidates[i], &action, NULL) == 0)) {
			agent.signal_number = candidates[i];
			return true;
		}
	}
	return false;
}

uint32_t timers_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_SIGPENDING, &limit) < 0 || limit.rlim_cur / 2 > THREADS_MAX)
		return THREADS_MAX;
	return (uint32_t)(limit.rlim_cur / 2);
}

static union sigval value_for(const struct agent_session *session, const struct thread_slot *slot)
{
	uint64_t index = (uint64_t)(slot - session->threads.slots);
	return (union sigval){.sival_ptr = (void *)(HANDLER_COOKIE | index)};
}

/* Returns 0 if the thread should have no timer. */
static int64_t wanted_interval_ns(const struct agent_session *session,
				  const struct thread_slot *slot)
{
	uint32_t active = slot->phase == SLOT_ACTIVE ? session->active : 0;
	int64_t interval_ns = session->config.interval[EVENT_CPU];
	if (active & EVENT_BIT(EVENT_CPU))
		return interval_ns * session->governor.slowdown[EVENT_CPU];

	/* The wall-clock sampler signals only Java threads. Other threads need a CPU timer. */
	bool is_interrupted = slot->vm_thread && session->config.wall_may_signal;
	return active & EVENT_BIT(EVENT_WALL) && !is_interrupted ? interval_ns : 0;
}

static bool create_for(uint32_t tid, clockid_t clock, union sigval value, int *timer)
{
	struct sigevent event = {.sigev_value = value,
				 .sigev_signo = agent.signal_number,
				 .sigev_notify = SIGEV_THREAD_ID};
	event._sigev_un._tid = (pid_t)tid;
	return syscall(SYS_timer_create, clock, &event, timer) == 0;
}

bool timers_create_noop(clockid_t clock, int *timer)
{
	return create_for(os_tid(), clock, (union sigval){0}, timer);
}

static bool create(struct agent_session *session, struct thread_slot *slot)
{
	struct thread_table *threads = &session->threads;
	slot->has_timer = threads->timer_count < threads->timer_limit &&
			  create_for(slot->tid, os_cpu_clock_of(slot->tid),
				     value_for(session, slot), &slot->timer);
	threads->timer_count += slot->has_timer;
	return slot->has_timer;
}

void timers_sync(struct agent_session *session, struct thread_slot *slot, bool from_thread_start)
{
	int64_t interval_ns = wanted_interval_ns(session, slot);
	bool counts_cpu = interval_ns && session->active & EVENT_BIT(EVENT_CPU);
	if (counts_cpu ? interval_ns == slot->timer_interval_ns
		       : !slot->timer_interval_ns && slot->has_timer == (interval_ns != 0))
		return;

	if (counts_cpu && from_thread_start && slot->vm_thread && session->config.uses_jvmti) {
		slot->thread_weight = tick_weights_of_thread(
			&session->ticks, agent_time_ns(session), agent_random(session, UINT32_MAX));
		if (slot->thread_weight != 1)
			session->threads.has_thinned = true;
	}
	if (counts_cpu && !slot->thread_weight)
		return;

	int64_t cpu_ns = from_thread_start ? 0 : os_clock_ns(os_cpu_clock_of(slot->tid));
	cpu_timer_stop(session, slot, cpu_ns);
	if (!interval_ns) {
		if (slot->has_timer)
			syscall(SYS_timer_delete, slot->timer);
		session->threads.timer_count -= slot->has_timer;
		slot->has_timer = false;
		return;
	}

	/* Without a timer, all the thread's CPU time is reported as not sampled. */
	bool may_signal = !slot->has_low_stack || slot->vm_thread;
	if (may_signal && !slot->has_timer && !create(session, slot) &&
	    os_clock_ns(os_cpu_clock_of(slot->tid)) >= 0) /* otherwise it has just exited */
		session->threads.missed++;
	if (counts_cpu)
		cpu_timer_start(session, slot, cpu_ns, interval_ns);
	else if (slot->has_timer)
		os_set_timer(slot->timer, 1 + (int64_t)agent_random(session, (uint64_t)interval_ns),
			     interval_ns);
}

void timers_end_thinning(struct agent_session *session)
{
	struct thread_table *threads = &session->threads;
	bool has_thinned = atomic_exchange(&threads->has_thinned, false);
	for (uint32_t i = 0; has_thinned && i < threads->count; i++) {
		struct thread_slot *slot = &threads->slots[i];
		if (slot->thread_weight == 1 || slot->phase != SLOT_ACTIVE)
			continue;
		pthread_mutex_lock(&threads->lock);
		cpu_timer_stop(session, slot, os_clock_ns(os_cpu_clock_of(slot->tid)));
		slot->thread_weight = 1;
		timers_sync(session, slot, false);
		pthread_mutex_unlock(&threads->lock);
	}
}

void timers_sync_all(struct agent_session *session)
{
	timers_end_thinning(session);
	struct thread_table *threads = &session->threads;
	for (uint32_t i = 0; i < threads->count; i++) {
		pthread_mutex_lock(&threads->lock);
		timers_sync(session, &threads->slots[i], false);
		pthread_mutex_unlock(&threads->lock);
	}
}

void timers_interrupt(struct agent_session *session, struct thread_slot *slot)
{
	siginfo_t info = {.si_signo = agent.signal_number, .si_code = SI_QUEUE};
	info.si_value = value_for(session, slot);
	syscall(SYS_rt_tgsigqueueinfo, getpid(), slot->tid, agent.signal_number, &info);
}

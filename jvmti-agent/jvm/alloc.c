#include "jvmti-agent/jvm/alloc.h"

#include "jvmti-agent/jvm/alloc_counters.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/live_objects.h"
#include "jvmti-agent/jvm/stack_traces.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define HOTSPOT_DEFAULT_INTERVAL (512 * 1024)

/* Only one agent can hold this capability, so it is held only during a capture. */
static const jvmtiCapabilities capability = {.can_generate_sampled_object_alloc_events = 1};

static bool apply_interval(struct agent_session *session)
{
	return JVMTI(SetHeapSamplingInterval, (jint)session->alloc_interval.bytes);
}

/*
 * A slow leak in a JVM that allocates fast is a tiny share of the samples. So while objects are
 * tracked the JVM posts more events, and those of the sites that make only garbage are skipped.
 */
static void init_rates(struct agent_session *session)
{
	const struct record_start *config = &session->config;
	int64_t now_ns = os_now_ns();
	uint32_t enough = config->alloc_samples_per_second, most = PROTOCOL_MAX_SAMPLES_PER_SECOND;
	alloc_interval_init(&session->alloc_interval, config->min_alloc_interval,
			    (uint32_t)config->interval[EVENT_ALLOC],
			    config->duration_ns[EVENT_LIVE] ? most : enough, now_ns);
	rate_limiter_init(&session->garbage_limiter, enough, now_ns);
	rate_limiter_init(&session->alloc_limiter, 2 * enough < most ? 2 * enough : most, now_ns);
}

enum protocol_start_error alloc_begin(struct agent_session *session)
{
	/* JDK 8's function table has no SetHeapSamplingInterval. */
	if (agent.jvmti_major < 11)
		return START_UNSUPPORTED;
	if (!JVMTI(AddCapabilities, &capability))
		return START_CAPABILITY_TAKEN;
	init_rates(session);
	if (apply_interval(session) && jvmti_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true))
		return START_OK;
	alloc_end(session);
	return START_UNSUPPORTED;
}

void alloc_adjust_rates(struct agent_session *session)
{
	int64_t now_ns = os_now_ns();
	rate_limiter_adjust(&session->garbage_limiter, now_ns);
	rate_limiter_adjust(&session->alloc_limiter, now_ns);
	bool is_over_budget = session->governor.slowdown[EVENT_ALLOC] > 1;
	if (alloc_interval_adjust(&session->alloc_interval, is_over_budget, now_ns))
		(void)apply_interval(session);
}

void alloc_end(struct agent_session *session)
{
	alloc_counters_report_all(session);
	jvmti_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
	(void)JVMTI(SetHeapSamplingInterval, HOTSPOT_DEFAULT_INTERVAL);
	(void)JVMTI(RelinquishCapabilities, &capability);
}

/*
 * HotSpot draws a thread's distance to its next sample when the thread starts, and at each sample.
 * So a sample's weight depends on the interval of that earlier moment, which may even be in an
 * earlier capture. This stores the present interval for the thread, and returns the earlier one.
 */
static uint32_t exchange_thread_interval(struct agent_session *session, struct thread_slot *slot)
{
	uint32_t present = session->alloc_interval.bytes;
	if (!slot)
		return present;
	uint64_t tid = slot->tid;
	uint64_t kept =
		atomic_exchange(&agent.alloc_intervals[tid % THREADS_BUCKETS], tid << 32 | present);
	uint32_t earlier = slot->alloc_interval;
	slot->alloc_interval = present;
	if (earlier)
		return earlier;
	return kept >> 32 == tid ? (uint32_t)kept : HOTSPOT_DEFAULT_INTERVAL;
}

void alloc_on_thread_start(struct agent_session *session, struct thread_slot *slot)
{
	if (!(session->active & EVENT_BIT(EVENT_ALLOC)))
		return;
	exchange_thread_interval(session, slot);
	alloc_counters_on_thread_start(session, slot);
}

void alloc_on_thread_end(struct agent_session *session, JNIEnv *jni, const struct thread_slot *slot)
{
	if (session->active & EVENT_BIT(EVENT_ALLOC))
		alloc_counters_on_thread_end(session, jni, slot);
}

/* 1 - exp(-x), without libm: a short series for x / 2^n, then 1 - e^-2y = p (2 - p), n times. */
static double sample_probability(double x)
{
	int halvings = 0;
	for (; x > 0.001; halvings++)
		x /= 2;
	double probability = x * (1 - x / 2 * (1 - x / 3));
	while (halvings--)
		probability *= 2 - probability;
	return probability;
}

/* The bytes that one sampled object represents, if the gaps between samples are exponential. */
static int64_t sample_weight(double size, double interval)
{
	return (int64_t)(size / sample_probability(size / interval));
}

void JNICALL alloc_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
			     jclass class, jlong size)
{
	(void)jvmti;
	struct agent_session *session = agent_enter_for(EVENT_ALLOC);
	if (!session)
		return;
	struct callback_thread caller = java_threads_current(session, jni, thread);
	uint32_t interval = exchange_thread_interval(session, caller.slot);
	if (alloc_interval_count_sample(&session->alloc_interval, interval))
		(void)apply_interval(session);
	struct protocol_allocation allocation = {
		.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX, .interval = interval};
	alloc_counters_on_sample(session, &caller, object, &allocation);
	bool tracks = session->active & EVENT_BIT(EVENT_LIVE);
	uint32_t site = tracks ? live_objects_site(jni, size) : 0;
	struct rate_limiter *limiter = tracks && live_objects_is_garbage(session->live, site)
					       ? &session->garbage_limiter
					       : &session->alloc_limiter;
	int64_t divisor = (int64_t)limiter->divisor * session->governor.slowdown[EVENT_ALLOC];
	if (size > 0 && agent_random(session, (uint64_t)divisor) == 0) {
		rate_limiter_count_sample(limiter);
		struct record_sample sample = {
			.time_ns = agent_time_ns(session),
			.weight = sample_weight((double)size, interval) * divisor,
			.allocation = allocation,
			.events = EVENT_BIT(EVENT_ALLOC),
		};
		if (tracks)
			sample.key = live_objects_track(session, jni, object, site);
		stack_traces_emit_own(session, &caller, &sample, class);
		governor_charge_elapsed(&session->governor, EVENT_ALLOC,
					agent_time_ns(session) - sample.time_ns);
	}
	agent_leave();
}

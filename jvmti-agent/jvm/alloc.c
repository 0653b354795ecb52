#include "jvmti-agent/jvm/alloc.h"

#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/live_objects.h"
#include "jvmti-agent/jvm/stack_traces.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define HOTSPOT_DEFAULT_INTERVAL (512 * 1024)

/* Only one agent can hold this capability, so it is held only during a capture. */
static const jvmtiCapabilities capability = {.can_generate_sampled_object_alloc_events = 1};

enum protocol_start_error alloc_begin(struct agent_session *session)
{
	/* JDK 8's function table has no SetHeapSamplingInterval. */
	if (agent.jvmti_major < 11)
		return START_UNSUPPORTED;
	if (!JVMTI(AddCapabilities, &capability))
		return START_CAPABILITY_TAKEN;
	if (JVMTI(SetHeapSamplingInterval, (jint)session->config.interval[EVENT_ALLOC]) &&
	    jvmti_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true))
		return START_OK;
	alloc_end();
	return START_UNSUPPORTED;
}

void alloc_end(void)
{
	jvmti_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
	(void)JVMTI(SetHeapSamplingInterval, HOTSPOT_DEFAULT_INTERVAL);
	(void)JVMTI(RelinquishCapabilities, &capability);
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

/* The number of allocated bytes that one sampled object represents. */
static int64_t sample_weight(double size, double interval)
{
	/* The gaps between samples are exponential, so this is unbiased. */
	double probability = sample_probability(size / interval);
	if (agent.jvmti_major != 11)
		return (int64_t)(size / probability);

	/*
	 * JDK 11 shortens each gap by the last object's overshoot. This is the mean for equal
	 * sizes.
	 */
	double odds_against = (1 - probability) / probability;
	return (int64_t)(size * (1 + size / interval * odds_against * odds_against));
}

void JNICALL alloc_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
			     jclass class, jlong size)
{
	(void)jvmti;
	struct agent_session *session = agent_enter_for(EVENT_ALLOC);
	if (!session)
		return;
	uint32_t slowdown = session->governor.slowdown[EVENT_ALLOC];
	if (size > 0 && agent_random(session, slowdown) == 0) {
		int64_t began_ns = os_own_cpu_ns();
		double interval = (double)session->config.interval[EVENT_ALLOC];
		struct record_sample sample = {
			.time_ns = agent_time_ns(session),
			.weight = sample_weight((double)size, interval) * slowdown,
			.events = EVENT_BIT(EVENT_ALLOC),
		};
		if (session->active & EVENT_BIT(EVENT_LIVE))
			sample.key = live_objects_track(session, jni, object);
		struct callback_thread caller = java_threads_current(session, jni, thread);
		stack_traces_emit_own(session, &caller, &sample, class);
		governor_charge(&session->governor, EVENT_ALLOC, os_own_cpu_ns() - began_ns);
	}
	agent_leave();
}

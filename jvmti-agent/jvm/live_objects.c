#include "jvmti-agent/jvm/live_objects.h"

#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define TRACKED_MAX 32768
#define PROBES_MAX 16
#define ENTRY_RESERVED ((jweak)1)

/* The time between sweeps. It grows if sweeps would use more than 0.1% of a core. */
#define SWEEP_NS (250 * MILLISECOND)
#define SWEEP_GAP_PER_COST 1000

struct tracked_object {
	_Atomic(jweak) object;
	uint64_t key : 63;
	uint64_t has_survived : 1;
};

struct live_objects {
	_Atomic uint64_t last_key; /* keys increase, so the younger object has the larger key */

	/* Used only by the worker. */
	uint64_t last_collected_key;
	int64_t next_sweep_ns;

	struct tracked_object objects[TRACKED_MAX];
};

struct live_objects *live_objects_create(void)
{
	return os_map(sizeof(struct live_objects));
}

void live_objects_destroy(struct live_objects *live)
{
	os_unmap(live, sizeof *live);
}

uint64_t live_objects_track(struct agent_session *session, JNIEnv *jni, jobject object)
{
	for (int probes = 0; probes < PROBES_MAX; probes++) {
		uint64_t key = ++session->live->last_key;
		struct tracked_object *tracked = &session->live->objects[key % TRACKED_MAX];
		jweak none = NULL;
		if (!atomic_compare_exchange_strong(&tracked->object, &none, ENTRY_RESERVED))
			continue;
		tracked->key = key & INT64_MAX;
		tracked->has_survived = false;
		tracked->object = (*jni)->NewWeakGlobalRef(jni, object);
		return key;
	}
	session->lost[EVENT_LIVE]++;
	return 0;
}

static void sweep(struct agent_session *session, JNIEnv *jni)
{
	/* Use only collections seen by earlier sweeps: they certainly precede every check below. */
	struct live_objects *live = session->live;
	uint64_t survivors_below = live->last_collected_key;
	for (uint64_t i = 0; i < TRACKED_MAX && i <= live->last_key; i++) {
		struct tracked_object *tracked = &live->objects[i];
		jweak object = tracked->object;
		if (!object || object == ENTRY_RESERVED)
			continue;
		if (!(*jni)->IsSameObject(jni, object, NULL)) {
			if (!tracked->has_survived && tracked->key < survivors_below)
				tracked->has_survived =
					emit_marker(session, RECORD_SURVIVED, 0, tracked->key);
		} else if (!tracked->has_survived ||
			   emit_marker(session, RECORD_COLLECTED, 0, tracked->key)) {
			if (tracked->key > live->last_collected_key)
				live->last_collected_key = tracked->key;
			(*jni)->DeleteWeakGlobalRef(jni, object);
			tracked->object = NULL;
		}
	}
	if (survivors_below)
		emit_marker(session, RECORD_COLLECTED, 0, survivors_below);
}

void live_objects_sweep_if_due(struct agent_session *session, JNIEnv *jni)
{
	if (os_now_ns() < session->live->next_sweep_ns)
		return;
	int64_t began_ns = os_own_cpu_ns();
	sweep(session, jni);
	int64_t gap_ns = (os_own_cpu_ns() - began_ns) * SWEEP_GAP_PER_COST;
	session->live->next_sweep_ns = os_now_ns() + (gap_ns > SWEEP_NS ? gap_ns : SWEEP_NS);
}

void live_objects_final_sweep(struct agent_session *session, JNIEnv *jni)
{
	sweep(session, jni);
	sweep(session, jni);
}

void live_objects_release(struct live_objects *live, JNIEnv *jni)
{
	for (uint64_t i = 0; i < TRACKED_MAX && i <= live->last_key; i++)
		if (live->objects[i].object)
			(*jni)->DeleteWeakGlobalRef(jni, live->objects[i].object);
}

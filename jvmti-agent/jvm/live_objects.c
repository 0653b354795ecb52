#include "jvmti-agent/jvm/live_objects.h"

#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define TRACKED_MAX 32768
#define PROBES_MAX 16
#define ENTRY_RESERVED ((jweak)1)

/* The time between sweeps. It grows if sweeps would use more than 0.1% of a core. */
#define SWEEP_NS (250 * MILLISECOND)
#define SWEEP_GAP_PER_COST 1000

/* A site is a hash of the first return addresses into generated code on the thread's stack. */
#define SITE_ADDRESSES 4
#define SITE_SEARCH_WORDS 96
#define SITE_BITS 24
#define SITES 4096

/* A site gains one point for each object that is collected, and loses two for each survivor. */
#define SCORES 16
#define GARBAGE_SCORE 2
#define SURVIVOR_POINTS (-2)

struct tracked_object {
	_Atomic(jweak) object;
	uint64_t key : 63 - SITE_BITS;
	uint64_t site : SITE_BITS;
	uint64_t has_survived : 1;
};

struct live_objects {
	_Atomic uint64_t last_key; /* keys increase, so the younger object has the larger key */

	/* Used only by the worker. */
	uint64_t last_collected_key;
	int64_t next_sweep_ns;

	/* By site % SITES: the rest of the site's hash times SCORES, plus its score. */
	_Atomic uint16_t scores[SITES];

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

uint32_t live_objects_site(JNIEnv *jni, jlong size)
{
	const struct vm *vm = &agent.vm;
	struct vm_thread_view view = vm_view_of(vm, (const uint8_t *)jni - vm->thread_jni);
	const uintptr_t *words = (const uintptr_t *)view.anchor.sp;

	/* Interpreted methods share their return addresses, so the size is part of the hash. */
	uint64_t hash = (uint64_t)__builtin_clzll((uint64_t)size | 1);
	for (int i = 0, found = 0; words && i < SITE_SEARCH_WORDS && found < SITE_ADDRESSES &&
				   (uintptr_t)&words[i] < view.stack_base;
	     i++) {
		if (vm_is_generated_code(vm, words[i])) {
			hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
			found++;
		}
	}
	return (uint32_t)(hash >> (64 - SITE_BITS));
}

static int score_of(const struct live_objects *live, uint32_t site)
{
	uint32_t entry = live->scores[site % SITES];
	return entry / SCORES == site / SITES ? (int)(entry % SCORES) : 0;
}

static void add_points(struct live_objects *live, uint32_t site, int points)
{
	int score = score_of(live, site) + points;
	score = score < 0 ? 0 : score < SCORES ? score : SCORES - 1;
	live->scores[site % SITES] = (uint16_t)(site / SITES * SCORES + (uint32_t)score);
}

bool live_objects_is_garbage(const struct live_objects *live, uint32_t site)
{
	return score_of(live, site) >= GARBAGE_SCORE;
}

uint64_t live_objects_track(struct agent_session *session, JNIEnv *jni, jobject object,
			    uint32_t site)
{
	for (int probes = 0; probes < PROBES_MAX; probes++) {
		uint64_t key = ++session->live->last_key;
		struct tracked_object *tracked = &session->live->objects[key % TRACKED_MAX];
		jweak none = NULL;
		if (!atomic_compare_exchange_strong(&tracked->object, &none, ENTRY_RESERVED))
			continue;
		tracked->key = key & (INT64_MAX >> SITE_BITS);
		tracked->site = site & ((1U << SITE_BITS) - 1);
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
			if (!tracked->has_survived && tracked->key < survivors_below &&
			    emit_marker(session, RECORD_SURVIVED, 0, tracked->key)) {
				tracked->has_survived = true;
				add_points(live, tracked->site, SURVIVOR_POINTS);
			}
		} else if (!tracked->has_survived ||
			   emit_marker(session, RECORD_COLLECTED, 0, tracked->key)) {
			if (tracked->key > live->last_collected_key)
				live->last_collected_key = tracked->key;
			add_points(live, tracked->site,
				   tracked->has_survived ? 1 - SURVIVOR_POINTS : 1);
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

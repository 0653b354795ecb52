#include "jvmti-agent/jvm/thread_dump.h"

#include <stdlib.h>

#include "jvmti-agent/jvm/java_threads.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/methods.h"
#include "jvmti-agent/jvm/vm_discovery.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define OWNER_CLASS "java/util/concurrent/locks/AbstractOwnableSynchronizer"
#define READ_ATTEMPTS 3
#define LOCKS_MAX 65536

struct lock_entry {
	jobject object; /* a local reference */
	jint hash;
};

struct dumper {
	struct agent_session *session;
	JNIEnv *jni;
	jvmtiFrameInfo *frames;
	jfieldID java_id, park_blocker, exclusive_owner;
	jclass ownable;
	struct lock_entry *locks; /* every lock seen so far; its position is its identity */
	size_t lock_count;
};

/* One thread's state and locks. They are consistent if the thread did not run meanwhile. */
struct thread_reading {
	jint state, frame_count, owned_count;
	jvmtiMonitorStackDepthInfo *owned;
	jobject awaited, parked_for;
};

bool thread_dump_add_capabilities(void)
{
	const jvmtiCapabilities capabilities = {.can_get_owned_monitor_stack_depth_info = 1,
						.can_get_current_contended_monitor = 1};
	return JVMTI(AddCapabilities, &capabilities);
}

/* An incomplete thread dump would mislead, so this waits for space in the ring. */
static void write_blocking(struct dumper *dumper, enum record_type type,
			   const struct record_part *parts, size_t count)
{
	struct agent_session *session = dumper->session;
	while (!ring_write(&session->ring, type, parts, count) && session->phase == PHASE_RUNNING)
		os_sleep(MILLISECOND);
}

/* JVMTI gives no addresses, and identity hashes alone can be equal. */
static uint64_t identity_of(struct dumper *dumper, jobject object)
{
	JNIEnv *jni = dumper->jni;
	jint hash = 0;
	(void)JVMTI(GetObjectHashCode, object, &hash);
	for (size_t i = 0; i < dumper->lock_count; i++)
		if (dumper->locks[i].hash == hash &&
		    (*jni)->IsSameObject(jni, dumper->locks[i].object, object))
			return i + 1;
	if (dumper->lock_count == LOCKS_MAX)
		return 0;
	dumper->locks[dumper->lock_count++] = (struct lock_entry){object, hash};
	return dumper->lock_count;
}

static int64_t owner_of(const struct dumper *dumper, jobject blocker)
{
	JNIEnv *jni = dumper->jni;
	if (!dumper->exclusive_owner || !(*jni)->IsInstanceOf(jni, blocker, dumper->ownable))
		return 0;
	jobject owner = (*jni)->GetObjectField(jni, blocker, dumper->exclusive_owner);
	return owner ? (*jni)->GetLongField(jni, owner, dumper->java_id) : 0;
}

static void send_lock(struct dumper *dumper, jobject object, enum protocol_monitor_role role,
		      jint depth)
{
	if (!object)
		return;
	JNIEnv *jni = dumper->jni;
	char *signature = NULL;
	jclass class = (*jni)->GetObjectClass(jni, object);
	(void)JVMTI(GetClassSignature, class, &signature, NULL);
	(*jni)->DeleteLocalRef(jni, class);

	struct record_dump_monitor record = {
		.identity = identity_of(dumper, object),
		.owner_java_id = role == MONITOR_PARKED_FOR ? owner_of(dumper, object) : 0,
		.depth = depth,
		.class_bytes = text_bytes(signature),
		.role = (uint8_t)role,
	};
	const struct record_part parts[] = {{&record, sizeof record},
					    {signature, record.class_bytes}};
	write_blocking(dumper, RECORD_DUMP_MONITOR, parts, 2);
	jvmti_free(signature);
}

static bool read_thread(struct dumper *dumper, jthread thread, struct thread_reading *reading)
{
	JNIEnv *jni = dumper->jni;
	jvmti_free(reading->owned);
	*reading = (struct thread_reading){0};
	if (!JVMTI(GetThreadState, thread, &reading->state) ||
	    !JVMTI(GetStackTrace, thread, 0, PROTOCOL_MAX_FRAMES, dumper->frames,
		   &reading->frame_count))
		return false;
	(void)JVMTI(GetOwnedMonitorStackDepthInfo, thread, &reading->owned_count, &reading->owned);
	if (reading->state & JVMTI_THREAD_STATE_PARKED && dumper->park_blocker)
		reading->parked_for = (*jni)->GetObjectField(jni, thread, dumper->park_blocker);
	else if (!(reading->state & JVMTI_THREAD_STATE_RUNNABLE))
		(void)JVMTI(GetCurrentContendedMonitor, thread, &reading->awaited);
	return true;
}

/* Reads a waiting thread again if it ran meanwhile, to avoid reporting a false deadlock. */
static bool read_thread_consistently(struct dumper *dumper, jthread thread, uint32_t tid,
				     struct thread_reading *reading)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		int64_t cpu_ns = os_clock_ns(os_cpu_clock_of(tid));
		if (!read_thread(dumper, thread, reading))
			return false;
		if (reading->state & JVMTI_THREAD_STATE_RUNNABLE ||
		    cpu_ns == os_clock_ns(os_cpu_clock_of(tid)))
			break;
	}
	return true;
}

static void send_thread(struct dumper *dumper, jthread thread)
{
	JNIEnv *jni = dumper->jni;
	uintptr_t vm_thread;
	uint32_t tid = java_threads_identify(dumper->session, jni, thread, &vm_thread);
	struct thread_reading reading = {0};
	jvmtiThreadInfo info;
	if (tid && tid != os_tid() && read_thread_consistently(dumper, thread, tid, &reading) &&
	    JVMTI(GetThreadInfo, thread, &info)) {
		struct record_dump_thread record = {
			.java_id = (*jni)->GetLongField(jni, thread, dumper->java_id),
			.cpu_ns = os_clock_ns(os_cpu_clock_of(tid)),
			.vm_thread = vm_thread,
			.tid = tid,
			.jvmti_state = (uint32_t)reading.state,
			.frame_count = (uint16_t)reading.frame_count,
			.name_bytes = text_bytes(info.name),
			.priority = (uint8_t)info.priority,
			.is_daemon = info.is_daemon,
		};
		const struct record_part parts[] = {
			{&record, sizeof record},
			{dumper->frames, record.frame_count * sizeof *dumper->frames},
			{info.name, record.name_bytes},
		};
		write_blocking(dumper, RECORD_DUMP_THREAD, parts, 3);
		jvmti_free(info.name);

		send_lock(dumper, reading.awaited, MONITOR_AWAITED, 0);
		send_lock(dumper, reading.parked_for, MONITOR_PARKED_FOR, 0);
		for (jint i = 0; i < reading.owned_count; i++)
			send_lock(dumper, reading.owned[i].monitor, MONITOR_OWNED,
				  reading.owned[i].stack_depth);
	}
	jvmti_free(reading.owned);
}

static void send_all(struct dumper *dumper)
{
	JNIEnv *jni = dumper->jni;
	dumper->java_id = vm_find_field(jni, agent.vm.thread_class, "tid", "J");
	dumper->park_blocker =
		vm_find_field(jni, agent.vm.thread_class, "parkBlocker", "Ljava/lang/Object;");
	dumper->ownable = (*jni)->FindClass(jni, OWNER_CLASS);
	dumper->exclusive_owner =
		vm_find_field(jni, dumper->ownable, "exclusiveOwnerThread", "Ljava/lang/Thread;");

	jthread *all;
	jint count;
	if (!dumper->java_id || !JVMTI(GetAllThreads, &count, &all))
		return;
	for (jint i = 0; i < count && dumper->session->phase == PHASE_RUNNING; i++)
		send_thread(dumper, all[i]);
	jvmti_free(all);
}

void thread_dump_send(struct agent_session *session, JNIEnv *jni)
{
	struct dumper dumper = {
		.session = session,
		.jni = jni,
		.frames = malloc(PROTOCOL_MAX_FRAMES * sizeof *dumper.frames),
		.locks = os_map(LOCKS_MAX * sizeof *dumper.locks),
	};
	if (dumper.frames && dumper.locks &&
	    (*jni)->PushLocalFrame(jni, LOCAL_REFERENCE_CAPACITY) == JNI_OK) {
		send_all(&dumper);
		(*jni)->PopLocalFrame(jni, NULL);
	}
	free(dumper.frames);
	os_unmap(dumper.locks, LOCKS_MAX * sizeof *dumper.locks);

	/* The CLI builds the thread dump when DUMP_END arrives, so send its methods first. */
	uint64_t written = session->ring.head;
	while (session->phase == PHASE_RUNNING && !agent.vm_dead &&
	       !methods_resolve_up_to(session, jni, written))
		os_flag_wait(&session->worker_wakeup, MILLISECOND);
	struct record_marker end = {.time_ns = agent_time_ns(session)};
	write_blocking(&dumper, RECORD_DUMP_END, &(struct record_part){&end, sizeof end}, 1);
}

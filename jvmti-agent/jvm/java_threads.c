#include "jvmti-agent/jvm/java_threads.h"

#include "jvmti-agent/jvm/alloc.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/shutdown_hook.h"
#include "jvmti-agent/jvm/thread_start.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/threads/thread_table.h"
#include "jvmti-agent/threads/timers.h"

#define BORROWED ((jobject)1)
#define CHARACTER_MAX_BYTES 3 /* in modified UTF-8 */

/* The time between two thread listings, as a multiple of their cost: at most 0.5% of a core. */
#define LISTING_GAP_PER_COST 200

/* The newest threads are last. The list is read backwards until this many in a row are known. */
#define CONSECUTIVE_KNOWN_MAX 32

static void delete_reference(JNIEnv *jni, jobject object)
{
	if (object && object != BORROWED)
		(*jni)->DeleteGlobalRef(jni, object);
}

jthread java_threads_borrow(struct thread_slot *slot)
{
	jobject object = slot->object;
	if (!object || object == BORROWED ||
	    !atomic_compare_exchange_strong(&slot->object, &object, BORROWED))
		return NULL;
	return object;
}

void java_threads_return(JNIEnv *jni, struct thread_slot *slot, jthread thread)
{
	jobject borrowed = BORROWED, kept = slot->phase == SLOT_ACTIVE ? thread : NULL;
	if (!atomic_compare_exchange_strong(&slot->object, &borrowed, kept) || !kept)
		delete_reference(jni, thread);
}

static void report_name(struct agent_session *session, struct thread_slot *slot, const char *name,
			int64_t time_ns)
{
	uint64_t before = slot->name_hash;
	if (slot->phase == SLOT_ACTIVE)
		thread_table_report_name(session, slot, name ? name : "", false, time_ns);
	if (before && before != slot->name_hash && time_ns > slot->start_ns)
		slot->name_changes = true;
}

void java_threads_read_name(struct agent_session *session, JNIEnv *jni, struct thread_slot *slot,
			    jthread thread, int64_t time_ns)
{
	jvmtiThreadInfo info;
	if (agent.vm.name) {
		char text[CHARACTER_MAX_BYTES * PROTOCOL_MAX_TEXT_BYTES + 1];
		jstring name = (*jni)->GetObjectField(jni, thread, agent.vm.name);
		jsize length = name ? (*jni)->GetStringLength(jni, name) : 0;
		length = length < PROTOCOL_MAX_TEXT_BYTES ? length : PROTOCOL_MAX_TEXT_BYTES;
		memset(text, 0, CHARACTER_MAX_BYTES * (size_t)length + 1);
		if (length)
			(*jni)->GetStringUTFRegion(jni, name, 0, length, text);
		(void)(*jni)->ExceptionCheck(jni); /* never true, but -Xcheck:jni requires it */
		(*jni)->DeleteLocalRef(jni, name);
		report_name(session, slot, text, time_ns);
	} else if (session->config.uses_jvmti && JVMTI(GetThreadInfo, thread, &info)) {
		report_name(session, slot, info.name, time_ns);
		jvmti_free(info.name);
		(*jni)->DeleteLocalRef(jni, info.thread_group);
		(*jni)->DeleteLocalRef(jni, info.context_class_loader);
	}
}

jint java_threads_state(JNIEnv *jni, jthread thread)
{
	const struct vm *vm = &agent.vm;
	if (!vm->status)
		return 0;
	if (!vm->field_holder)
		return (*jni)->GetIntField(jni, thread, vm->status);
	jobject field_holder = (*jni)->GetObjectField(jni, thread, vm->field_holder);
	jint state = field_holder ? (*jni)->GetIntField(jni, field_holder, vm->status) : 0;
	(*jni)->DeleteLocalRef(jni, field_holder);
	return state;
}

static _Atomic uint16_t *cached_index_of(struct thread_table *threads, uintptr_t vm_thread)
{
	return &threads->slot_cache[(vm_thread * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
				    THREADS_BUCKETS];
}

static struct thread_slot *find_own_slot(struct agent_session *session, JNIEnv *jni)
{
	struct thread_table *threads = &session->threads;
	uintptr_t vm_thread = (uintptr_t)jni - agent.vm.thread_jni;
	_Atomic uint16_t *cached_index = cached_index_of(threads, vm_thread);
	struct thread_slot *slot = &threads->slots[*cached_index];
	if (slot->vm_thread == vm_thread)
		return slot;
	slot = thread_table_own_slot(threads);
	if (slot)
		*cached_index = (uint16_t)(slot - threads->slots);
	return slot;
}

struct callback_thread java_threads_current(struct agent_session *session, JNIEnv *jni,
					    jthread thread)
{
	const struct vm *vm = &agent.vm;
	struct callback_thread caller = {jni, thread, find_own_slot(session, jni), false};
	uintptr_t vm_thread = caller.slot ? caller.slot->vm_thread : 0;
	caller.owns_slot = vm_thread != 0;
	if (caller.owns_slot && vm->field_holder)
		caller.owns_slot =
			(uintptr_t)(*jni)->GetLongField(jni, thread, vm->eetop) == vm_thread;
	return caller;
}

uint32_t java_threads_identify(const struct agent_session *session, JNIEnv *jni, jthread thread,
			       uintptr_t *vm_thread)
{
	/* The thread can exit and HotSpot can free these at any time, but it clears eetop first. */
	const struct vm *vm = &agent.vm;
	uintptr_t os_thread = 0;
	uint32_t tid = 0;
	*vm_thread = (uintptr_t)(*jni)->GetLongField(jni, thread, vm->eetop);
	os_read_memory(session->memory, *vm_thread + vm->thread_os_thread, &os_thread,
		       sizeof os_thread);
	os_read_memory(session->memory, os_thread + vm->os_thread_id, &tid, sizeof tid);
	return *vm_thread && (*jni)->GetLongField(jni, thread, vm->eetop) ? tid : 0;
}

struct vm_thread_view java_threads_view(const struct agent_session *session,
					const struct thread_slot *slot)
{
	const struct vm *vm = &agent.vm;
	uint64_t words[VM_THREAD_MAX_BYTES / sizeof(uint64_t)];
	if (os_read_memory(session->memory, slot->vm_thread, words, vm->view_bytes) !=
	    vm->view_bytes)
		return (struct vm_thread_view){0};
	return vm_view_of(vm, (const uint8_t *)words);
}

/*
 * `starting` is true in the thread's own ThreadStart event, which overrides the slot's contents.
 * Returns the slot, or NULL if the thread was not registered by this call.
 */
static struct thread_slot *register_thread(struct agent_session *session, JNIEnv *jni,
					   jthread thread, uint32_t tid, uintptr_t vm_thread,
					   bool starting)
{
	struct thread_table *threads = &session->threads;
	jobject object = (*jni)->NewGlobalRef(jni, thread);
	pthread_mutex_lock(&threads->lock);
	struct thread_slot *slot = object ? thread_table_find_or_add(threads, tid) : NULL;
	/* Without JVMTI, only a new JavaThread shows that a native thread has attached again. */
	bool is_new_thread = slot && (session->config.uses_jvmti ? !slot->vm_thread
								 : slot->vm_thread != vm_thread);
	bool registered = slot && slot->phase != SLOT_AGENT_THREAD &&
			  (starting || (slot->phase != SLOT_DETACHED && is_new_thread));
	if (registered) {
		slot->vm_thread = vm_thread;
		object = atomic_exchange(&slot->object, object);
		thread_table_activate(session, slot);
		timers_sync(session, slot, false);
	}
	pthread_mutex_unlock(&threads->lock);

	delete_reference(jni, object);
	if (registered)
		java_threads_read_name(session, jni, slot, thread, slot->start_ns);
	return registered ? slot : NULL;
}

/* Deletes the local reference `thread`. Returns true if the thread was registered already. */
static bool register_listed(struct agent_session *session, JNIEnv *jni, jthread thread)
{
	uintptr_t vm_thread;
	uint32_t tid = java_threads_identify(session, jni, thread, &vm_thread);
	bool was_known = tid && !register_thread(session, jni, thread, tid, vm_thread, false);
	(*jni)->DeleteLocalRef(jni, thread);
	return was_known;
}

void java_threads_list(struct agent_session *session, JNIEnv *jni)
{
	int64_t began_ns = os_own_cpu_ns();
	jobjectArray all =
		(*jni)->CallStaticObjectMethod(jni, agent.vm.thread_class, agent.vm.list_threads);
	(*jni)->ExceptionClear(jni);
	jsize count = all ? (*jni)->GetArrayLength(jni, all) : 0;
	for (jsize i = count, known = 0; i-- && known < CONSECUTIVE_KNOWN_MAX;) {
		jthread thread = (*jni)->GetObjectArrayElement(jni, all, i);
		(*jni)->ExceptionClear(jni);
		known = register_listed(session, jni, thread) ? known + 1 : 0;
	}
	(*jni)->DeleteLocalRef(jni, all);
	session->threads.next_listing_ns =
		os_now_ns() + (os_own_cpu_ns() - began_ns) * LISTING_GAP_PER_COST;
}

bool java_threads_has_detached(struct agent_session *session, JNIEnv *jni, struct thread_slot *slot,
			       jthread thread)
{
	if (session->config.uses_jvmti || (*jni)->GetLongField(jni, thread, agent.vm.eetop))
		return false;
	pthread_mutex_lock(&session->threads.lock);
	thread_table_deactivate(session, slot);
	pthread_mutex_unlock(&session->threads.lock);
	return true;
}

void java_threads_begin(struct agent_session *session, JNIEnv *jni)
{
	if (!session->config.uses_jvmti) {
		java_threads_list(session, jni);
		/* The first listing registers every thread, so its cost is not typical. */
		session->threads.next_listing_ns = 0;
		return;
	}
	shutdown_hook_add(jni);
	jvmti_set_event(JVMTI_EVENT_THREAD_END, true);
	jvmti_set_event(JVMTI_EVENT_THREAD_START, true);
	jthread *all;
	jint count;
	if (!JVMTI(GetAllThreads, &count, &all))
		return;
	for (jint i = 0; i < count; i++)
		register_listed(session, jni, all[i]);
	jvmti_free(all);
}

void java_threads_end(struct agent_session *session, JNIEnv *jni)
{
	if (session->config.uses_jvmti && agent.jvmti) {
		jvmti_set_event(JVMTI_EVENT_THREAD_START, false);
		jvmti_set_event(JVMTI_EVENT_THREAD_END, false);
	}

	/* Wait for running callbacks, which could still store a reference. */
	agent.accepts_callbacks = false;
	while (agent.inflight)
		os_sleep(MILLISECOND);
	shutdown_hook_remove(jni);
	for (uint32_t i = 0; i < session->threads.count; i++)
		delete_reference(jni, atomic_exchange(&session->threads.slots[i].object, NULL));
}

void JNICALL java_threads_on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti;
	struct agent_session *session = agent_enter();
	if (!session)
		return;
	if (!shutdown_hook_on_thread_start(jni, thread)) {
		uint32_t tid = os_tid();
		uintptr_t vm_thread = (uintptr_t)jni - agent.vm.thread_jni;
		struct thread_slot *slot =
			register_thread(session, jni, thread, tid, vm_thread, true);
		if (slot)
			*cached_index_of(&session->threads, vm_thread) =
				(uint16_t)(slot - session->threads.slots);
		alloc_on_thread_start(session, slot);
		thread_start_report(session, jni, thread, tid);
	}
	agent_leave();
}

void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti;
	struct agent_session *session = agent_enter();
	if (!session)
		return;
	struct thread_table *threads = &session->threads;
	struct thread_slot *slot = find_own_slot(session, jni);
	if (slot && slot->phase == SLOT_ACTIVE) {
		alloc_on_thread_end(session, jni, slot);
		int64_t wanted_ns = atomic_exchange(&slot->name_request_ns, NO_TIME);
		if (wanted_ns != NO_TIME)
			java_threads_read_name(session, jni, slot, thread, wanted_ns);
		pthread_mutex_lock(&threads->lock);
		thread_table_deactivate(session, slot);
		pthread_mutex_unlock(&threads->lock);
		delete_reference(jni, atomic_exchange(&slot->object, NULL));
	}
	agent_leave();
}

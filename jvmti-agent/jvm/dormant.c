#include "jvmti-agent/jvm/dormant.h"

#include "jvmti-agent/jvm/calls.h"
#include "jvmti-agent/jvm/java_threads.h"
#include "jvmti-agent/signal/os.h"

/* With fewer threads, their clocks cost too little to matter. */
#define LEAST_THREADS 256

/* A longer stack takes longer to compare than a clock takes to read. */
#define COMPARED_MAX_BYTES 2048
#define SEARCHED_MAX_BYTES (16 * 1024)

/* A thread that has woken may well wake again, and come back to the very same bytes. */
#define TICKS_TO_SETTLE 40
#define NEVER UINT16_MAX

#define CACHE_LINE_BYTES ((uintptr_t)64)
#define PREFETCH_AHEAD 6

static uint64_t hash_of(const uint64_t *words, size_t bytes)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < bytes / sizeof *words; i++)
		hash = (hash << 7 | hash >> 57) + words[i];
	return hash;
}

static const volatile uintptr_t *last_java_sp_of(const struct slot *slot)
{
	return (const uintptr_t *)(slot->vm_thread + agent.vm.thread_last_java_sp);
}

static bool looks_the_same(struct slot *slot)
{
	struct likeness *likeness = &slot->likeness;
	if (!likeness->bytes || *last_java_sp_of(slot) != likeness->last_java_sp)
		return false;

	/* A collection changes the stack too. The clock, which is read next, tells which it was. */
	uint64_t before = likeness->hash;
	likeness->hash = hash_of((const uint64_t *)likeness->from, likeness->bytes);
	return likeness->hash == before;
}

/* Nearly all of the time would otherwise go in waiting for one page after another. */
static void prefetch(const struct slot *slot)
{
	if (!slot->likeness.bytes)
		return;
	__builtin_prefetch((const void *)last_java_sp_of(slot));
	uintptr_t end = slot->likeness.from + slot->likeness.bytes;
	for (uintptr_t at = slot->likeness.from & -CACHE_LINE_BYTES; at < end;
	     at += CACHE_LINE_BYTES)
		__builtin_prefetch((const void *)at);
}

/*
 * This reads other threads' memory directly. A thread that had Java frames after it was adopted
 * has yet to pass ThreadEnd, where it needs the lock and loses its likeness; VMDeath, after which
 * there is no such event, needs the lock too.
 */
uint64_t dormant_among(struct session *session, uint32_t first)
{
	struct threads *threads = &session->threads;
	uint32_t count = threads->count;
	uint64_t dormant = 0;
	if (count < LEAST_THREADS)
		return 0;
	pthread_mutex_lock(&threads->lock);
	for (uint32_t i = first; i < first + DORMANT_GROUP && i < count && !agent.vm_dead; i++) {
		if (i + PREFETCH_AHEAD < count)
			prefetch(&threads->slots[i + PREFETCH_AHEAD]);
		dormant |= (uint64_t)looks_the_same(&threads->slots[i]) << (i - first);
	}
	pthread_mutex_unlock(&threads->lock);
	return dormant;
}

/* A carrier that had a virtual thread mounted when we came can end without a ThreadEnd. */
static bool will_report_its_end(JNIEnv *jni, struct slot *slot)
{
	jthread thread = java_threads_borrow(slot);
	if (!thread)
		return false;
	jclass class = (*jni)->GetObjectClass(jni, thread);
	char *signature = NULL;
	bool will = JVMTI(GetClassSignature, class, &signature, NULL) &&
		    strcmp(signature, "Ljdk/internal/misc/CarrierThread;") != 0;
	jvmti_free(signature);
	(*jni)->DeleteLocalRef(jni, class);
	java_threads_give_back(jni, slot, thread);
	return will;
}

/* From where the thread sleeps, or left Java code, to where it first entered it. */
static struct likeness take_likeness(const struct session *session, const struct slot *slot)
{
	struct vm_thread_view view = java_threads_view(session, slot);
	struct likeness likeness = {.last_java_sp = view.anchor.sp, .from = slot->sleeping_sp};
	if (view.state == VM_THREAD_BLOCKED)
		likeness.from = view.anchor.sp - sizeof view.anchor.pc;
	if (!view.anchor.sp || !likeness.from ||
	    view.stack_base - likeness.from > SEARCHED_MAX_BYTES)
		return likeness;

	const uint64_t *words = (const uint64_t *)session->stack_copy;
	size_t count = os_peek(session->memory, likeness.from, session->stack_copy,
			       view.stack_base - likeness.from) /
		       sizeof *words;
	while (count && words[count - 1] != agent.vm.call_stub_return)
		count--;
	if (count * sizeof *words <= COMPARED_MAX_BYTES) {
		likeness.bytes = (uint16_t)(count * sizeof *words);
		likeness.hash = hash_of(words, likeness.bytes);
	}
	return likeness;
}

void dormant_note_still(struct session *session, JNIEnv *jni, struct slot *slot)
{
	uintptr_t vm_thread = slot->vm_thread;
	if (!vm_thread || session->threads.count < LEAST_THREADS || slot->settling_ticks == NEVER ||
	    slot->settling_ticks-- > 0)
		return;
	slot->settling_ticks = NEVER;
	struct likeness likeness = take_likeness(session, slot);
	if (!likeness.bytes || !will_report_its_end(jni, slot) ||
	    os_clock_ns(os_cpu_clock_of(slot->tid)) != slot->wall_cpu_ns)
		return;
	pthread_mutex_lock(&session->threads.lock);
	if (slot->vm_thread == vm_thread && slot->wall_cpu_ns != NO_TIME)
		slot->likeness = likeness;
	pthread_mutex_unlock(&session->threads.lock);
}

void dormant_note_moved(struct slot *slot)
{
	slot->likeness.bytes = 0;
	slot->settling_ticks = slot->wall_started ? TICKS_TO_SETTLE : 0;
}

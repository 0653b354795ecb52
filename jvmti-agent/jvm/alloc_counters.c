#include "jvmti-agent/jvm/alloc_counters.h"

#include <string.h>

#include "jvmti-agent/shared/os.h"

#define HEAP_WORD_BYTES 8

/* An object that is smaller than this part of a TLAB always gets a new one if it does not fit. */
#define TLAB_REFILL_WASTE_FRACTION 64

struct thread_counter {
	_Atomic uint32_t tid; /* 0 unless it is being counted; whoever clears it sends the record */
	bool is_new;
	int64_t first_bytes;
	int64_t placed_bytes, outside_bytes; /* as in struct record_allocated */

	/* From the latest reading. */
	int64_t bytes, bytes_at_gc, outside_since_gc;
};

/* By the index of the thread's slot. Only the pages of threads that allocate use memory. */
struct alloc_counters {
	struct thread_counter threads[THREADS_MAX];
};

struct alloc_counters *alloc_counters_create(void)
{
	return os_map(sizeof(struct alloc_counters));
}

void alloc_counters_destroy(struct alloc_counters *counters)
{
	os_unmap(counters, sizeof *counters);
}

static struct thread_counter *counter_of(const struct agent_session *session,
					 const struct thread_slot *slot)
{
	if (!slot || !session->alloc_counters || !agent.vm.tlab.view_bytes)
		return NULL;
	return &session->alloc_counters->threads[slot - session->threads.slots];
}

static const uint8_t *own_tlab(JNIEnv *jni)
{
	return (const uint8_t *)jni - agent.vm.thread_jni + agent.vm.tlab.in_thread;
}

static int64_t word_at(const uint8_t *tlab, uintptr_t offset)
{
	return *(const volatile int64_t *)(tlab + offset);
}

static int64_t count_at(const uint8_t *tlab, uintptr_t offset)
{
	return *(const volatile uint32_t *)(tlab + offset);
}

/* A garbage collection may retire the TLAB during this, so its use is checked as HotSpot does. */
static int64_t allocated_bytes(const uint8_t *tlab)
{
	const struct vm_tlab *layout = &agent.vm.tlab;
	int64_t retired = word_at(tlab, layout->thread_allocated);
	int64_t top = word_at(tlab, layout->top), start = word_at(tlab, layout->start);
	return retired + (start && top > start ? top - start : 0);
}

/*
 * What has been allocated since the last collection and was not in a TLAB. It is too high by a
 * constant of up to one TLAB, because HotSpot notes `bytes_at_gc` before it retires that one.
 */
static int64_t outside_since_gc(const uint8_t *tlab, int64_t since_gc)
{
	const struct vm_tlab *layout = &agent.vm.tlab;
	int64_t words = word_at(tlab, layout->filled_words) - count_at(tlab, layout->refill_waste);
	int64_t free = word_at(tlab, layout->end) - word_at(tlab, layout->top);
	return since_gc - (words * HEAP_WORD_BYTES - free);
}

/* HotSpot resets the TLAB's statistics at each collection, so only some bytes can be placed. */
static void count_placement(struct thread_counter *counter, const uint8_t *tlab, int64_t bytes,
			    int64_t tlab_bytes, bool is_counted)
{
	int64_t bytes_at_gc = word_at(tlab, agent.vm.tlab.bytes_at_gc);
	int64_t outside = outside_since_gc(tlab, bytes - bytes_at_gc);
	bool has_collected = bytes_at_gc != counter->bytes_at_gc;
	int64_t placed = bytes - (has_collected ? bytes_at_gc + tlab_bytes : counter->bytes);
	int64_t more = outside - (has_collected ? tlab_bytes : counter->outside_since_gc);
	if (is_counted && placed > 0 && placed <= bytes - counter->bytes) {
		counter->placed_bytes += placed;
		counter->outside_bytes += more < 0 ? 0 : more < placed ? more : placed;
	}
	counter->bytes_at_gc = bytes_at_gc;
	counter->outside_since_gc = outside;
}

static enum protocol_placement placement_of(const uint8_t *tlab, jobject object,
					    const struct protocol_allocation *allocation)
{
	const struct vm_tlab *layout = &agent.vm.tlab;

	/* A local reference points to the address. ZGC has other bits above the lowest 32. */
	uint32_t address = (uint32_t) * (const volatile uintptr_t *)object;
	int64_t start = word_at(tlab, layout->start);
	if (!start || (uint32_t)word_at(tlab, layout->top) - address != allocation->size)
		return allocation->size > allocation->tlab_bytes / TLAB_REFILL_WASTE_FRACTION
			       ? PLACED_OUTSIDE
			       : PLACED_IN_TLAB;
	bool is_first_since_gc =
		count_at(tlab, layout->refills) == 1 && word_at(tlab, layout->bytes_at_gc);
	bool is_disturbed = is_first_since_gc || count_at(tlab, layout->slow_allocations);
	return address == (uint32_t)start && is_disturbed ? PLACED_AFTER_DISTURBANCE
							  : PLACED_IN_TLAB;
}

static void begin(struct thread_counter *counter, uint32_t tid, int64_t bytes, bool is_new)
{
	memset(counter, 0, sizeof *counter);
	counter->is_new = is_new;
	counter->first_bytes = bytes;
	counter->tid = tid;
}

void alloc_counters_on_thread_start(struct agent_session *session, const struct thread_slot *slot)
{
	struct thread_counter *counter = counter_of(session, slot);
	if (counter)
		begin(counter, slot->tid, 0, true);
}

void alloc_counters_on_sample(struct agent_session *session, const struct callback_thread *caller,
			      jobject object, struct protocol_allocation *allocation)
{
	struct thread_counter *counter = counter_of(session, caller->slot);
	if (!counter)
		return;
	const uint8_t *tlab = own_tlab(caller->jni);
	int64_t bytes = allocated_bytes(tlab);
	allocation->is_counted = counter->tid == caller->slot->tid;
	if (!allocation->is_counted)
		begin(counter, caller->slot->tid, bytes, false);
	if (agent.vm.tlab.has_biased_sampler) {
		int64_t tlab_bytes = word_at(tlab, agent.vm.tlab.desired_words) * HEAP_WORD_BYTES;
		allocation->tlab_bytes = (uint32_t)tlab_bytes;
		allocation->placement = (uint8_t)placement_of(tlab, object, allocation);
		count_placement(counter, tlab, bytes, tlab_bytes, allocation->is_counted);
	}
	counter->bytes = bytes;
}

static void report(struct agent_session *session, struct thread_counter *counter, uint32_t tid,
		   int64_t bytes)
{
	if (!atomic_compare_exchange_strong(&counter->tid, &(uint32_t){tid}, 0))
		return;
	struct record_allocated record = {
		.bytes = bytes - counter->first_bytes,
		.placed_bytes = counter->placed_bytes,
		.outside_bytes = counter->outside_bytes,
		.tid = tid,
		.is_new = counter->is_new,
	};
	ring_write(&session->ring, RECORD_ALLOCATED, &(struct record_part){&record, sizeof record},
		   1);
}

void alloc_counters_on_thread_end(struct agent_session *session, JNIEnv *jni,
				  const struct thread_slot *slot)
{
	struct thread_counter *counter = counter_of(session, slot);
	if (counter && counter->tid)
		report(session, counter, slot->tid, allocated_bytes(own_tlab(jni)));
}

void alloc_counters_report_all(struct agent_session *session)
{
	const struct vm_tlab *layout = &agent.vm.tlab;
	for (uint32_t i = 0; i < session->threads.count; i++) {
		const struct thread_slot *slot = &session->threads.slots[i];
		uintptr_t thread = slot->vm_thread;
		struct thread_counter *counter = counter_of(session, slot);
		uint32_t tid = counter ? counter->tid : 0;
		uint64_t copy[VM_TLAB_MAX_BYTES / sizeof(uint64_t)];

		/* The thread may end at any time. It clears `vm_thread` before that is freed. */
		if (tid && tid == slot->tid && thread &&
		    os_read_memory(session->memory, thread + layout->in_thread, copy,
				   layout->view_bytes) == layout->view_bytes &&
		    slot->vm_thread == thread)
			report(session, counter, tid, allocated_bytes((const uint8_t *)copy));
	}
}

#include "hotspot/safepoint.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "hotspot/vm_threads.h"

#define STATE_SYMBOL "_ZN20SafepointSynchronize6_stateE"
#define STATE_SYNCHRONIZING 1

#define LOCK_NAME "Threads_lock"
#define BSS_MAX_BYTES ((size_t)4 << 20)

/*
 * The layout of a Mutex, from mutex.hpp. Up to JDK 12: a lock word, the owner, some queues, the
 * name. Later: the owner, a pthread mutex, a pthread condition, and the name or a pointer to it.
 */
#define OLD_OWNER 8
#define OLD_NAME_FROM 48
#define OLD_NAME_TO 64
#define NAME (8 + sizeof(pthread_mutex_t) + sizeof(pthread_cond_t))
#define LOCK_BYTES (NAME + sizeof LOCK_NAME)

static bool is_lock_name(const void *text)
{
	return memcmp(text, LOCK_NAME, sizeof LOCK_NAME) == 0;
}

static bool points_to_name(const struct memory *memory, const uint8_t *lock)
{
	uint8_t name[sizeof LOCK_NAME];
	memory_read(memory, hotspot_field(cursor_over(lock, LOCK_BYTES), NAME, 8), name,
		    sizeof name);
	return is_lock_name(name);
}

/* The offset of the owner field if this Mutex contains the name Threads_lock, or -1. */
static int owner_offset_by_inline_name(const uint8_t *lock)
{
	for (size_t at = OLD_NAME_FROM; at < OLD_NAME_TO; at++)
		if (is_lock_name(lock + at))
			return OLD_OWNER;
	return is_lock_name(lock + NAME) ? 0 : -1;
}

/*
 * Searches libjvm's .bss for a pointer to Threads_lock, which is itself in .bss or in the C heap.
 * Returns the address of the lock's owner field, or 0.
 */
static uint64_t find_lock_owner(const struct hotspot *vm, const struct image *image)
{
	struct address_range bss = {image->bss / 8 * 8, image->bss + image->bss_bytes};
	size_t count = MIN(bss.end - bss.begin, BSS_MAX_BYTES) / 8;
	AUTO_FREE uint64_t *words = count ? malloc(count * 8) : NULL;
	if (!words || !memory_read(vm->memory, bss.begin, words, count * 8))
		return 0;
	bool may_hold_name = !release_has(vm->layout.major, FEATURE_MUTEX_NAME_POINTER);
	for (const uint64_t *word = words; word < words + count; word++) {
		uint8_t lock[LOCK_BYTES];
		bool is_elsewhere =
			hotspot_code_heap_of(vm, *word) ||
			(range_has(vm->source.library, *word) && !range_has(bss, *word));
		if (*word % 8 || is_elsewhere || !memory_read(vm->memory, *word, lock, sizeof lock))
			continue;
		if (points_to_name(vm->memory, lock))
			return *word;
		int owner = may_hold_name ? owner_offset_by_inline_name(lock) : -1;
		if (owner >= 0)
			return *word + (uint64_t)owner;
	}
	return 0;
}

void safepoint_probe_init(struct safepoint_probe *probe, struct libraries *libraries,
			  const struct hotspot *vm)
{
	struct library *jvm = libraries_at(libraries, vm->source.library.begin);
	*probe = (struct safepoint_probe){libraries_find_symbol(libraries, jvm, STATE_SYMBOL), 0};
	if (jvm && !probe->state_at)
		probe->lock_owner_at = find_lock_owner(vm, &jvm->image);
}

/* A Java thread also takes the lock briefly, as in Thread.start. That is not a safepoint. */
static enum safepoint_state state_from_lock_owner(const struct objects *objects, uint64_t owner)
{
	AUTO_TABLE struct table threads = {0};
	vm_threads_list(objects->vm, &threads);
	uint32_t tid = vm_thread_tid(objects->vm, owner);
	if (!tid || table_find(&threads, &tid) != TABLE_NONE)
		return SAFEPOINT_NONE;
	const struct listed_thread *listed;
	for (uint32_t i = 0; (listed = table_row(&threads, i)); i++) {
		struct vm_thread thread;
		if (vm_thread_read(objects, listed->address, &thread) &&
		    (thread.state == VM_STATE_IN_JAVA || thread.state == VM_STATE_IN_VM))
			return SAFEPOINT_PENDING;
	}
	return SAFEPOINT_REACHED;
}

enum safepoint_state safepoint_read(const struct safepoint_probe *probe,
				    const struct objects *objects)
{
	const struct memory *memory = objects->vm->memory;
	uint64_t owner;
	if (memory_read(memory, probe->lock_owner_at, &owner, sizeof owner))
		return owner ? state_from_lock_owner(objects, owner) : SAFEPOINT_NONE;
	uint32_t state;
	if (!memory_read(memory, probe->state_at, &state, sizeof state))
		return SAFEPOINT_UNKNOWN;
	if (!state)
		return SAFEPOINT_NONE;
	return state == STATE_SYNCHRONIZING ? SAFEPOINT_PENDING : SAFEPOINT_REACHED;
}

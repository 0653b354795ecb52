#include "hotspot/self_check.h"

#include <string.h>

#include "hotspot/code_cache.h"
#include "hotspot/vm_threads.h"
#include "hotspot/walk.h"

#define THREADS_MAX 64
#define STACK_MAX_BYTES 65536

/* After this many, some compiled method is sure to have a record. */
#define COMPILATIONS_ENOUGH 32

/* The JVM runs on, so a few readings may fail though the layout is right. */
#define SOUND_PER_UNSOUND 3

struct trial {
	struct model model;
	struct hotspot vm;
	struct objects objects;
	struct walk walk;
	uint8_t stack[STACK_MAX_BYTES];
	uint32_t stacks, sound_stacks, sound_objects;
};

static bool is_mostly_sound(uint32_t sound, uint32_t all)
{
	return sound && sound >= (all - sound) * SOUND_PER_UNSOUND;
}

static bool reads_compiled_methods(struct hotspot *vm, int64_t compilations)
{
	struct code_tally tally = code_try_methods(vm);
	uint32_t all = tally.sound + tally.unsound;
	return all ? is_mostly_sound(tally.sound, all) : compilations < COMPILATIONS_ENOUGH;
}

/* Every JVM has threads that wait in Java code, such as the reference handler. */
static void try_thread(struct trial *trial, uint64_t address)
{
	struct vm_thread thread;
	struct snapshot snapshot;
	if (!threads_read(&trial->objects, address, &thread) || thread.state == VM_STATE_IN_JAVA ||
	    !threads_copy_stack(&trial->objects, &thread, trial->stack, sizeof trial->stack,
				&snapshot))
		return;
	trial->walk.count = 0;
	walk_stack(&trial->vm, &snapshot, NULL, &trial->walk);
	trial->stacks++;
	trial->sound_stacks += trial->walk.end != WALK_BROKEN;

	struct thread_object object;
	trial->sound_objects += threads_read_object(&trial->objects, &thread, "", &object) &&
				object.name && object.status && object.java_id;
}

static const char *find_fault(struct trial *trial, int64_t compilations)
{
	if (!reads_compiled_methods(&trial->vm, compilations))
		return "compiled methods";

	uint64_t age = objects_heap_age(&trial->objects);
	AUTO_TABLE struct table threads = {0};
	threads_list(&trial->vm, &threads);
	const struct listed_thread *listed;
	for (uint32_t i = 0; i < THREADS_MAX && (listed = table_row(&threads, i)); i++)
		try_thread(trial, listed->address);
	if (!is_mostly_sound(trial->sound_stacks, trial->stacks))
		return "stacks";

	/* Objects that a collection was moving prove nothing. */
	bool were_still = age != HEAP_AGE_IN_PAUSE && age == objects_heap_age(&trial->objects);
	return were_still && !trial->sound_objects ? "thread objects" : NULL;
}

const char *self_check_run(const struct hotspot_source *source, int64_t compilations)
{
	AUTO_FREE struct trial *trial = calloc(1, sizeof *trial);
	if (!trial)
		return "stacks";
	struct hotspot_source own = *source;
	own.model = &trial->model;
	model_init(&trial->model);
	const char *fault = "code cache";
	if (hotspot_init(&trial->vm, &own)) {
		objects_init(&trial->objects, &trial->vm);
		fault = find_fault(trial, compilations);
	}
	objects_deinit(&trial->objects);
	hotspot_deinit(&trial->vm);
	model_deinit(&trial->model);
	explicit_bzero(trial->stack, sizeof trial->stack);
	return fault;
}

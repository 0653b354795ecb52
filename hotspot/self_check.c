#include "hotspot/self_check.h"

#include <string.h>

#include "hotspot/code_cache.h"
#include "hotspot/vm_threads.h"
#include "hotspot/walk.h"

#define THREADS_MAX 64
#define STACK_MAX_BYTES 65536

/* After this many compilations, some nmethod is sure to have a PcDesc. */
#define COMPILATIONS_FOR_PC_DESC 32

/* The JVM keeps running, so a few reads may fail even if the layout is right. */
#define PASSES_PER_FAILURE 3

struct self_check {
	struct model model;
	struct hotspot vm;
	struct objects objects;
	struct walk walk;
	uint8_t stack[STACK_MAX_BYTES];
	uint32_t stacks, passed_stacks, passed_objects;
};

static bool mostly_passed(uint32_t passed, uint32_t all)
{
	return passed && passed >= (all - passed) * PASSES_PER_FAILURE;
}

static bool reads_compiled_methods(struct hotspot *vm, int64_t compilations)
{
	struct nmethod_check check = code_cache_check_nmethods(vm);
	uint32_t all = check.passed + check.failed;
	return all ? mostly_passed(check.passed, all) : compilations < COMPILATIONS_FOR_PC_DESC;
}

/* Every JVM has threads that wait in Java code, such as the reference handler. */
static void check_thread(struct self_check *check, uint64_t address)
{
	struct vm_thread thread;
	struct snapshot snapshot;
	if (!vm_thread_read(&check->objects, address, &thread) ||
	    thread.state == VM_STATE_IN_JAVA ||
	    !vm_thread_copy_stack(&check->objects, &thread, check->stack, sizeof check->stack,
				  &snapshot))
		return;
	check->walk.count = 0;
	walk_stack(&check->vm, &snapshot, NULL, &check->walk);
	check->stacks++;
	check->passed_stacks += check->walk.end != WALK_BROKEN;

	struct thread_object object;
	check->passed_objects += vm_thread_read_object(&check->objects, &thread, "", &object) &&
				 object.name && object.status && object.java_id;
}

static const char *find_failure(struct self_check *check, int64_t compilations)
{
	if (!reads_compiled_methods(&check->vm, compilations))
		return "compiled methods";

	uint64_t gc_epoch = objects_gc_epoch(&check->objects);
	AUTO_TABLE struct table threads = {0};
	vm_threads_list(&check->vm, &threads);
	const struct listed_thread *listed;
	for (uint32_t i = 0; i < THREADS_MAX && (listed = table_row(&threads, i)); i++)
		check_thread(check, listed->address);
	if (!mostly_passed(check->passed_stacks, check->stacks))
		return "stacks";

	/* A failure to read objects proves nothing if a garbage collection was moving them. */
	bool no_gc_ran =
		gc_epoch != GC_EPOCH_IN_PAUSE && gc_epoch == objects_gc_epoch(&check->objects);
	return no_gc_ran && !check->passed_objects ? "thread objects" : NULL;
}

const char *self_check_run(const struct hotspot_source *source, int64_t compilations)
{
	AUTO_FREE struct self_check *check = calloc(1, sizeof *check);
	if (!check)
		return "stacks";
	struct hotspot_source scratch_source = *source;
	scratch_source.model = &check->model;
	model_init(&check->model);
	const char *failure = "code cache";
	if (hotspot_init(&check->vm, &scratch_source)) {
		objects_init(&check->objects, &check->vm);
		failure = find_failure(check, compilations);
	}
	objects_deinit(&check->objects);
	hotspot_deinit(&check->vm);
	model_deinit(&check->model);
	explicit_bzero(check->stack, sizeof check->stack);
	return failure;
}

/*
 * Damages what the stack walker reads. The input is a list of mutations: to a register, to a word
 * of a stack, or to the bytes that the n-th read of memory returns.
 */
#include "hotspot/vm_threads.h"
#include "tests/fuzz/damaged_jvm.h"

#define THREADS_MAX 64

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct vm_thread threads[THREADS_MAX];
static size_t thread_count;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	damaged_jvm_serve(*argc, *argv);
	struct model model;
	static struct stack_reader reader;
	model_init(&model);
	damaged_jvm_start(&reader, &model,
			  (const char *[]){"java",
					   JDIAG_SOURCE_DIR "/tests/workloads/walker/Quiet.java",
					   NULL},
			  getenv("JAVA_HOME"));

	struct objects objects;
	AUTO_TABLE struct table listed = {0};
	objects_init(&objects, &reader.vm);
	vm_threads_list(&reader.vm, &listed);
	for (uint32_t i = 0; i < listed.count && thread_count < THREADS_MAX; i++) {
		const struct listed_thread *row = table_row(&listed, i);
		struct vm_thread *thread = &threads[thread_count];
		thread_count += vm_thread_read(&objects, row->address, thread) && thread->anchor.sp;
	}
	objects_deinit(&objects);
	stack_reader_deinit(&reader);
	model_deinit(&model);
	if (!thread_count)
		abort();
	return 0;
}

static struct snapshot damaged_snapshot(const struct vm_thread *thread, bool from_top)
{
	struct snapshot snapshot = {.stack = state.stack, .stack_address = thread->anchor.sp - 64};
	uint64_t bytes = thread->stack_base - snapshot.stack_address;
	snapshot.is_truncated = bytes > STACK_BYTES;
	snapshot.stack_bytes = snapshot.is_truncated ? STACK_BYTES : bytes;
	memory_read_constant(&state.target.memory, snapshot.stack_address, state.stack,
			     snapshot.stack_bytes);
	snapshot.anchor = thread->anchor;
	if (from_top) {
		snapshot.top = thread->anchor;
		snapshot.anchor.sp = 0;
		arch_complete_anchor(&snapshot, &snapshot.top);
	}

	uint64_t *registers[] = {&snapshot.top.pc,    &snapshot.top.sp,	   &snapshot.top.fp,
				 &snapshot.extra[0],  &snapshot.extra[1],  &snapshot.extra[2],
				 &snapshot.anchor.pc, &snapshot.anchor.sp, &snapshot.anchor.fp,
				 &snapshot.extra[3],  &snapshot.lr};
	for (const struct mutation *mutation = state.mutations;
	     mutation < state.mutations + state.mutation_count; mutation++) {
		uint64_t *chosen = registers[mutation->position % COUNT_OF(registers)];
		if (mutation->kind == MUTATE_REGISTER)
			*chosen = mutate(*chosen, mutation);
		else if (mutation->kind == MUTATE_STACK)
			mutate_bytes(state.stack, snapshot.stack_bytes, mutation);
	}
	return snapshot;
}

static void read_objects(struct hotspot *vm, const struct vm_thread *thread,
			 const struct walk *walk)
{
	struct objects objects;
	struct vm_thread again;
	struct thread_object object;
	struct dump_lock lock;
	uint64_t owner;
	AUTO_TABLE struct table listed = {0};
	objects_init(&objects, vm);
	vm_threads_list(vm, &listed);
	if (vm_thread_read(&objects, thread->address, &again) &&
	    vm_thread_read_object(&objects, &again, "", &object))
		objects_describe_lock(&objects, object.park_blocker, &lock);
	objects_describe_lock(&objects,
			      object_monitor_read(&objects, again.pending_monitor, &owner), &lock);
	for (size_t i = 0; i < walk->monitor_count; i++)
		objects_describe_lock(&objects, walk->monitors[i].reference, &lock);
	objects_deinit(&objects);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	const struct vm_thread *thread = &threads[cursor_le(&input, 1) % thread_count];
	uint64_t choices = cursor_le(&input, 1);
	damaged_jvm_read_mutations(input);

	struct model model;
	struct memory memory;
	struct hotspot vm;
	static struct walk walk;
	model_init(&model);
	memory_init(&memory, -1);
	memory.read = read_damaged;
	state.reads = choices & 1 ? 0 : UINT32_MAX;
	state.source.memory = &memory;
	state.source.model = &model;
	if (hotspot_init(&vm, &state.source)) {
		struct snapshot snapshot = damaged_snapshot(thread, choices & 2);
		if (!(choices & 1))
			state.reads = 0;
		walk.count = 0;
		walk.wants_monitors = true;
		walk_stack(&vm, &snapshot, &snapshot.top, &walk);
		if (!state.mutation_count && !(choices & 2) &&
		    (walk.end == WALK_BROKEN || !walk.count))
			abort();
		if (choices & 4)
			read_objects(&vm, thread, &walk);
	}
	hotspot_deinit(&vm);
	memory_deinit(&memory);
	model_deinit(&model);
	return 0;
}

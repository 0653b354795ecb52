/*
 * Damages what the search for virtual threads and the walk of their chunks read. The input is a
 * list of mutations to the bytes that the n-th read of memory returns. The JVM is that of
 * JDIAG_FUZZ_JDK, which has to be 21 or later.
 */
#include "core/clock.h"
#include "hotspot/stack_chunk.h"
#include "hotspot/thread_containers.h"
#include "hotspot/vm_threads.h"
#include "tests/fuzz/damaged_jvm.h"

#define TURN_NS (200 * NS_PER_MS)
#define READS_MAX 4096 /* that can be mutated; those before the search are not */
#define UNMOUNTED_MIN 150

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint32_t whole_stacks;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	damaged_jvm_serve(*argc, *argv);
	const char *home = getenv("JDIAG_FUZZ_JDK");
	if (!home) {
		puts("skipped: JDIAG_FUZZ_JDK names no JDK 21 or later");
		exit(0);
	}
	const char *source = JDIAG_SOURCE_DIR "/tests/workloads/targets/Fibres.java";
	struct model model;
	static struct stack_reader reader;
	model_init(&model);
	damaged_jvm_start(&reader, &model,
			  (const char *[]){"java", "-XX:+UseZGC", "-Xmx256m",
					   "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
					   "-Djdk.virtualThreadScheduler.parallelism=10", source,
					   "still", NULL},
			  home);
	stack_reader_deinit(&reader);
	model_deinit(&model);
	return 0;
}

static bool visit(void *context, uint64_t thread)
{
	struct objects *objects = context;
	static struct walk walk;
	struct dump_lock lock;
	walk.count = walk.monitor_count = 0;
	stack_chunk_walk(
		objects,
		stack_chunk_top_of(objects, objects_follow_field(objects, thread, "cont")).chunk,
		state.stack, sizeof state.stack, &walk);
	whole_stacks += walk.end == WALK_COMPLETE;
	for (size_t i = 0; i < walk.monitor_count; i++)
		objects_describe_lock(objects, walk.monitors[i].reference, &lock);
	return true;
}

static void search(struct hotspot *vm, bool skips_unreadable)
{
	struct objects objects;
	struct thread_containers containers;
	AUTO_TABLE struct table listed = {0};
	objects_init(&objects, vm);
	vm_threads_list(vm, &listed);
	if (!thread_containers_init(&containers, &objects, &listed))
		abort();
	containers.visit = visit;
	containers.context = &objects;
	state.reads = whole_stacks = 0;
	if (thread_containers_scan(&containers, clock_monotonic_ns() + TURN_NS, skips_unreadable) &&
	    !state.mutation_count && whole_stacks < UNMOUNTED_MIN)
		abort();
	thread_containers_deinit(&containers);
	objects_deinit(&objects);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	bool skips_unreadable = cursor_le(&input, 1) & 1;
	damaged_jvm_read_mutations(input);

	struct model model;
	struct memory memory;
	struct hotspot vm;
	model_init(&model);
	memory_init(&memory, -1);
	memory.read = read_damaged;
	state.source.memory = &memory;
	state.source.model = &model;
	for (size_t i = 0; i < state.mutation_count; i++) {
		state.mutations[i].kind = MUTATE_MEMORY;
		state.mutations[i].position %= READS_MAX;
	}
	state.reads = READS_MAX;
	if (!hotspot_init(&vm, &state.source))
		abort();
	search(&vm, skips_unreadable);
	hotspot_deinit(&vm);
	memory_deinit(&memory);
	model_deinit(&model);
	return 0;
}

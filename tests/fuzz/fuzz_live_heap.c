/* Walks a real JVM's heap, with damage to the pages that the walk reads: objects and metadata. */
#include "heap/walk.h"
#include "hotspot/heap/live_graph.h"
#include "tests/fuzz/damaged_jvm.h"

#define LEAST_OBJECTS 1000

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	damaged_jvm_serve(*argc, *argv);
	struct model model;
	static struct stack_reader reader;
	model_init(&model);
	damaged_jvm_start(&reader, &model,
			  (const char *[]){"java", "-Xmx64m",
					   JDIAG_SOURCE_DIR "/tests/workloads/walker/Quiet.java",
					   NULL},
			  getenv("JAVA_HOME"));
	stack_reader_deinit(&reader);
	model_deinit(&model);
	return 0;
}

/* One mutation damages every 64th page, so that an input has many chances to matter. */
static size_t read_many_damaged(const struct memory *memory, uint64_t address, void *out,
				size_t count)
{
	(void)memory;
	size_t got = state.target.memory.read(&state.target.memory, address, out, count);
	for (size_t i = 0; got >= MEMORY_PAGE_BYTES && i < state.mutation_count; i++)
		if (state.mutations[i].position % 64 == address / MEMORY_PAGE_BYTES % 64)
			mutate_bytes(out, got, &state.mutations[i]);
	return got;
}

static void walk_heap(struct objects *objects, struct model *model)
{
	struct live_graph *graph = live_graph_create(objects, 0, 1 << 20);
	live_graph_rewind(graph);
	struct heap_walk *walk = heap_walk_create(live_graph_base(graph), 16 << 20);
	while (heap_walk_step(walk, 100000)) {
		if (heap_walk_totals(walk)->is_at_invalid)
			continue;
		live_graph_refresh(graph);
		heap_walk_recover(walk);
	}
	struct error err;
	if (heap_walk_record(walk, &(struct heap_walk_record){.engine = "fuzz"}, model, &err) < 0 ||
	    (!state.mutation_count && heap_walk_totals(walk)->objects < LEAST_OBJECTS))
		abort();
	heap_walk_destroy(walk);
	live_graph_destroy(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	damaged_jvm_read_mutations(cursor_over(data, size));
	struct model model;
	struct memory memory;
	struct hotspot vm;
	model_init(&model);
	memory_init(&memory, -1);
	memory.read = read_many_damaged;
	state.source.memory = &memory;
	state.source.model = &model;
	if (hotspot_init(&vm, &state.source)) {
		struct objects objects;
		objects_init(&objects, &vm);
		walk_heap(&objects, &model);
		objects_deinit(&objects);
	}
	hotspot_deinit(&vm);
	memory_deinit(&memory);
	model_deinit(&model);
	return 0;
}

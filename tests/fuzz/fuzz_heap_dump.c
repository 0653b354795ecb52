/* Any heap dump must be refused, or give a walk that ends and sees no object twice. */
#include "core/model/retention_path.h"
#include "formats/hprof/graph/graph.h"
#include "heap/walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fd_source in = source_of(data, size, -1);
	AUTO_HPROF_GRAPH struct hprof_graph *graph = NULL;
	struct error err;
	if (hprof_graph_load(&in.source, true, &graph, &err) < 0)
		return 0;
	AUTO_HEAP_WALK struct heap_walk *walk = heap_walk_create(hprof_graph_heap(graph), 1 << 24);

	if (!walk)
		abort();

	/* Each object and each reference takes several bytes of the input. */
	for (size_t steps = 0; heap_walk_step(walk, 1); steps++)
		if (steps > 100 + 2 * size)
			abort();
	if (heap_walk_totals(walk)->objects > hprof_graph_facts(graph)->objects)
		abort();
	struct model model;
	model_init(&model);
	if (heap_walk_record(walk, &(struct heap_walk_record){.engine = ENGINE_HEAP_DUMP}, &model,
			     &err) < 0)
		abort();
	model_deinit(&model);
	return 0;
}

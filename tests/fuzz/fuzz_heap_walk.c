/*
 * Walks a heap graph that is the input, and that changes during the walk. Each object has a class,
 * a size and some references, none of which needs to make sense.
 */
#include <string.h>

#include "heap/walk.h"

#define OBJECT_BYTES 8
#define ROOTS 6

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const classes[] = {
	"A",
	"B",
	"[LA;",
	"java/lang/ref/Reference",
	"java/lang/ref/SoftReference",
	"java/lang/ref/FinalReference",
	"java/lang/ThreadLocal",
	"java/lang/ThreadLocal$ThreadLocalMap$Entry",
	"java/nio/DirectByteBuffer",
	"java/util/zip/Deflater",
	"java/util/LinkedHashMap",
	"sun/misc/Cleaner",
};

struct fuzzed_graph {
	struct heap_graph graph;
	const uint8_t *data;
	size_t count;
	size_t moved_by;
};

static bool next_root(struct heap_graph *graph, uint64_t *position, struct heap_edge *root)
{
	const struct fuzzed_graph *fuzzed = (struct fuzzed_graph *)graph;
	*root = (struct heap_edge){fuzzed->data[*position % OBJECT_BYTES] + 1U,
				   (heap_field_id)(HEAP_ROOT_CLASS + *position), 0};
	return ++*position <= ROOTS;
}

static bool read_object(struct heap_graph *graph, uint64_t object, uint32_t first_slot,
			struct heap_object *out)
{
	const struct fuzzed_graph *fuzzed = (struct fuzzed_graph *)graph;
	if (object >= fuzzed->count)
		return false;
	const uint8_t *bytes =
		fuzzed->data + (object + fuzzed->moved_by) % fuzzed->count * OBJECT_BYTES;
	out->class = bytes[0] % 16;
	out->bytes = UINT64_C(1) << bytes[1] % 40;
	out->next_slot = bytes[0] & 0x80 ? bytes[1] % 4 : 0;
	out->edge_count = 0;
	for (uint32_t slot = first_slot; slot < 3; slot++)
		if (bytes[2 + 2 * slot])
			out->edges[out->edge_count++] = (struct heap_edge){
				bytes[2 + 2 * slot], bytes[3 + 2 * slot] % 64, slot};
	return true;
}

static bool read_field(struct heap_graph *graph, uint64_t object, const char *name, int64_t *value)
{
	const struct fuzzed_graph *fuzzed = (struct fuzzed_graph *)graph;
	*value = fuzzed->data[(object + strlen(name)) % (fuzzed->count * OBJECT_BYTES)] - 4;
	return *value != 1;
}

static void forget(struct heap_graph *graph, uint64_t object)
{
	((struct fuzzed_graph *)graph)->moved_by += object % 2;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzzed_graph fuzzed = {{.next_root = next_root,
				       .read = read_object,
				       .read_field = read_field,
				       .forget = forget},
				      data,
				      size / OBJECT_BYTES,
				      0};
	if (!fuzzed.count)
		return 0;
	struct heap_schema *schema = &fuzzed.graph.schema;
	heap_schema_init(schema);
	for (size_t i = 0; i < COUNT_OF(classes); i++) {
		heap_class_id id = heap_schema_add_class(schema, classes[i], strlen(classes[i]), 0);
		heap_schema_add_field(schema, id, "referent", 8, false);
		heap_schema_add_field(schema, id, "next", 4, false);
		heap_schema_add_field(schema, id, "all", 3, true);
	}

	struct heap_walk *walk = heap_walk_create(&fuzzed.graph, 1 << 20);
	while (heap_walk_step(walk, data[6] + 1U)) {
		fuzzed.moved_by += data[7] % 4;
		heap_walk_recover(walk);
	}
	heap_walk_check_moves(walk);
	struct model model;
	struct error err;
	model_init(&model);
	if (heap_walk_record(walk, &(struct heap_walk_record){.engine = "fuzz"}, &model, &err) < 0)
		abort();

	/* Whatever the graph is, each byte is on exactly one path. */
	uint64_t bytes = 0;
	for (uint32_t i = 0; i < model.samples.count; i++)
		if (model_sample(&model, i)->profile == PROFILE_RETAINED)
			bytes += (uint64_t)model_sample(&model, i)->weight;
	if (bytes != heap_walk_totals(walk)->bytes)
		abort();
	model_deinit(&model);
	heap_walk_destroy(walk);
	heap_schema_deinit(schema);
	return 0;
}

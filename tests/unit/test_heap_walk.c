#include "core/model/retention_path.h"
#include "heap/walk.h"
#include "tests/unit/synthetic.h"

#define SLOTS 3

/* Object 1 is a class, and the only root. Its slots are the static fields S.a, S.b and S.c. */
struct object {
	uint32_t references[SLOTS];
	uint32_t bytes;
	heap_class_id class;
};

struct test_graph {
	struct heap_graph graph;
	struct object *objects;
	uint32_t count;
	heap_field_id fields[4][SLOTS]; /* by class */
};

enum {
	CLASS_S = 1,
	CLASS_N,
	CLASS_M
};

static bool next_root(struct heap_graph *graph, uint64_t *position, struct heap_edge *root)
{
	(void)graph;
	*root = (struct heap_edge){1, HEAP_ROOT_CLASS, 0};
	return !(*position)++;
}

static bool read_object(struct heap_graph *graph, uint64_t id, uint32_t first_slot,
			struct heap_object *out)
{
	const struct test_graph *test = (struct test_graph *)graph;
	if (id >= test->count || !test->objects[id].class)
		return false;
	const struct object *object = &test->objects[id];
	out->class = object->class;
	out->bytes = object->bytes;
	out->edge_count = out->next_slot = 0;
	for (uint32_t slot = first_slot; slot < SLOTS; slot++)
		if (object->references[slot])
			out->edges[out->edge_count++] = (struct heap_edge){
				object->references[slot], test->fields[object->class][slot], slot};
	return true;
}

static void graph_init(struct test_graph *test, uint32_t count)
{
	*test = (struct test_graph){{.next_root = next_root, .read = read_object},
				    calloc(count, sizeof *test->objects),
				    .count = count};
	heap_schema_init(&test->graph.schema);
	for (heap_class_id class = CLASS_S; class <= CLASS_M; class ++) {
		assert_int_equal(heap_schema_add_class(&test->graph.schema, &" SNM"[class], 1, 0),
				 class);
		for (uint32_t slot = 0; slot < SLOTS; slot++)
			test->fields[class][slot] = heap_schema_add_field(
				&test->graph.schema, class, &"abc"[slot], 1, class == CLASS_S);
	}
	for (uint32_t id = 1; id < count; id++)
		test->objects[id] =
			(struct object){.bytes = 16, .class = id == 1 ? CLASS_S : CLASS_N};
}

static void graph_deinit(struct test_graph *test)
{
	heap_schema_deinit(&test->graph.schema);
	free(test->objects);
}

static struct heap_walk_totals finish(struct heap_walk *walk, struct model *model)
{
	struct error err;
	while (heap_walk_step(walk, 1000))
		continue;
	model_init(model);
	assert_int_equal(
		heap_walk_record(walk, &(struct heap_walk_record){.engine = "test"}, model, &err),
		0);
	struct heap_walk_totals totals = *heap_walk_totals(walk);
	heap_walk_destroy(walk);
	return totals;
}

/* The bytes whose path begins with this frame. */
static uint64_t retained_by(const struct model *model, const char *first)
{
	uint64_t bytes = 0;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		stack_id stack = model_sample(model, i)->stack;
		while (model_stack(model, stack)->parent)
			stack = model_stack(model, stack)->parent;
		AUTO_BUFFER struct buffer name = {0};
		model_append_frame_name(model, model_stack(model, stack)->frame, &name);
		bytes += strcmp(buffer_text(&name), first)
				 ? 0
				 : (uint64_t)model_sample(model, i)->weight;
	}
	return bytes;
}

/* By the definition, for a graph whose references all lead to higher ids. */
static uint64_t reachable_without(const struct test_graph *test, uint32_t root_slot)
{
	AUTO_FREE bool *is_reached = calloc(test->count, 1);
	uint64_t bytes = 0;
	is_reached[1] = true;
	for (uint32_t id = 1; id < test->count; id++) {
		for (uint32_t slot = 0; is_reached[id] && slot < SLOTS; slot++)
			if (id != 1 || slot != root_slot)
				is_reached[test->objects[id].references[slot]] = true;
		bytes += is_reached[id] ? test->objects[id].bytes : 0;
	}
	return bytes;
}

static uint32_t random_below(uint64_t *state, uint32_t bound)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return (uint32_t)((*state >> 32) * bound >> 32);
}

/* Three random trees, with some more references within and between them. */
static void retained_sizes_are_those_of_the_definition(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 12; seed++) {
		uint64_t random = seed;
		struct test_graph test;
		graph_init(&test, 200000);
		for (uint32_t id = 2; id < test.count; id++) {
			struct object *object = &test.objects[id];
			object->bytes = 16 + 8 * random_below(&random, 8);
			object->class = CLASS_N + random_below(&random, 2);
			uint32_t *slot = &test.objects[1].references[id % SLOTS];
			while (*slot)
				slot = &test.objects[2 + random_below(&random, id - 2)]
						.references[random_below(&random, SLOTS)];
			*slot = id;
		}
		for (uint64_t i = 0; i < seed * seed * 50; i++) {
			uint32_t from = 2 + random_below(&random, test.count - 3);
			uint32_t *slot =
				&test.objects[from].references[random_below(&random, SLOTS)];
			*slot = *slot ? *slot
				      : from + 1 + random_below(&random, test.count - from - 1);
		}

		struct model model;
		uint64_t all = finish(heap_walk_create(&test.graph, 1 << 20), &model).bytes;
		assert_int_equal(all, reachable_without(&test, SLOTS));
		const char *const names[] = {"static S.a", "static S.b", "static S.c"};
		for (uint32_t slot = 0; slot < SLOTS; slot++) {
			uint64_t expected = all - reachable_without(&test, slot);
			assert_in_range(retained_by(&model, names[slot]) + all / 100, expected,
					expected + all / 50);
		}
		model_deinit(&model);
		graph_deinit(&test);
	}
}

/* Each node has its link before its value, and a link back. */
static void a_list_longer_than_the_search_stack_is_walked_whole(void **state)
{
	(void)state;
	struct test_graph test;
	graph_init(&test, 3000002);
	test.objects[1].references[1] = 2;
	for (uint32_t id = 2; id < test.count; id += 2) {
		test.objects[id + 1].class = CLASS_M;
		test.objects[id] = (struct object){
			{id + 2 < test.count ? id + 2 : 0, id + 1, id - 2}, 16, CLASS_N};
	}
	struct model model;
	struct heap_walk_totals totals = finish(heap_walk_create(&test.graph, 1 << 20), &model);
	assert_int_equal(totals.objects, test.count - 1);
	assert_int_equal(totals.lost + totals.dropped, 0);
	assert_int_equal(retained_by(&model, "static S.b"), totals.bytes - 16);
	assert_in_range(model_stack_count(&model), 1, 8);
	model_deinit(&model);
	graph_deinit(&test);
}

static void a_walk_goes_on_where_its_objects_have_moved_to(void **state)
{
	(void)state;
	const uint32_t half = 1024;
	struct test_graph test;
	graph_init(&test, 2 * half);
	test.objects[1].references[0] = 2;
	for (uint32_t id = 1; id < half / 2; id++)
		for (uint32_t slot = 0; id > 1 && slot < 2; slot++)
			test.objects[id].references[slot] =
				2 * id - 1 + slot < half ? 2 * id - 1 + slot : 0;
	uint64_t expected = reachable_without(&test, SLOTS);
	struct heap_walk *walk = heap_walk_create(&test.graph, 1 << 20);
	assert_true(heap_walk_step(walk, 300));

	for (uint32_t id = 2; id < half; id++) {
		test.objects[half + id] = test.objects[id];
		test.objects[id].class = 0;
		for (uint32_t slot = 0; slot < SLOTS; slot++)
			if (test.objects[id].references[slot])
				test.objects[half + id].references[slot] += half;
	}
	test.objects[1].references[0] += half;
	heap_walk_recover(walk);
	assert_true(heap_walk_check_moves(walk) > 0.9);

	struct model model;
	struct heap_walk_totals totals = finish(walk, &model);
	assert_int_equal(totals.bytes, expected);
	assert_int_equal(totals.invalid + totals.lost, 0);
	model_deinit(&model);
	graph_deinit(&test);
}

static uint64_t forward_2_to_3(struct heap_graph *graph, uint64_t object)
{
	(void)graph;
	return object == 2 ? 3 : object;
}

/* Objects 2 and 3 both refer to a large one. */
static void an_object_seen_at_two_addresses_shares_nothing_with_itself(void **state)
{
	(void)state;
	for (int has_moved = 0; has_moved < 2; has_moved++) {
		struct test_graph test;
		graph_init(&test, 5);
		test.graph.forward = has_moved ? forward_2_to_3 : NULL;
		test.objects[1] = (struct object){{2, 3}, 16, CLASS_S};
		test.objects[2].references[0] = test.objects[3].references[0] = 4;
		test.objects[4] = (struct object){.bytes = 1 << 20, .class = CLASS_M};
		struct heap_walk *walk = heap_walk_create(&test.graph, 1 << 20);
		assert_false(heap_walk_step(walk, 100));
		assert_int_equal(heap_walk_drop_repeats(walk), has_moved);
		struct model model;
		finish(walk, &model);
		assert_int_equal(retained_by(&model, "static S.a") >= 1 << 20, has_moved);
		model_deinit(&model);
		graph_deinit(&test);
	}
}

static void a_walk_ends_at_its_memory_limit(void **state)
{
	(void)state;
	struct test_graph test;
	graph_init(&test, 600000);
	for (uint32_t id = 1; id + 1 < test.count; id++)
		test.objects[id].references[0] = id + 1;
	struct model model;
	struct heap_walk_totals totals = finish(heap_walk_create(&test.graph, 32 << 10), &model);
	assert_true(totals.is_out_of_memory);
	assert_int_equal(totals.objects, (8 * 32 << 10) - 1);
	assert_int_equal(retained_by(&model, "static S.a"), totals.bytes - 16);
	model_deinit(&model);
	graph_deinit(&test);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(retained_sizes_are_those_of_the_definition),
		cmocka_unit_test(a_list_longer_than_the_search_stack_is_walked_whole),
		cmocka_unit_test(a_walk_goes_on_where_its_objects_have_moved_to),
		cmocka_unit_test(an_object_seen_at_two_addresses_shares_nothing_with_itself),
		cmocka_unit_test(a_walk_ends_at_its_memory_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

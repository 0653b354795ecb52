#include <stdio.h>

#include "analysis/memory/retention_names.h"
#include "tests/unit/walk_builder.h"

struct fixture {
	struct raw_capture raw;
	struct retainers retainers;
	struct buffer text;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof *fixture);
	if (!fixture)
		return -1;
	raw_capture_init(&fixture->raw);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	retainers_deinit(&fixture->retainers);
	raw_capture_deinit(&fixture->raw);
	buffer_deinit(&fixture->text);
	free(fixture);
	return 0;
}

static struct model *model_of(void **state)
{
	return &((struct fixture *)*state)->raw.model;
}

static const struct retainers *search(void **state)
{
	struct fixture *fixture = *state;
	struct error err;
	retainers_deinit(&fixture->retainers);
	assert_int_equal(retainers_init(&fixture->retainers, model_of(state), &err), 0);
	return &fixture->retainers;
}

/* One line for each retainer. */
static const char *paths_of(void **state, const struct retainer_list *list)
{
	struct buffer *text = &((struct fixture *)*state)->text;
	buffer_truncate(text, 0);
	for (size_t i = 0; i < list->count; i++) {
		buffer_append_text(text, i ? "\n" : "");
		retainer_append_path(model_of(state), &list->rows[i], text);
	}
	return buffer_text(text);
}

static void check_largest(void **state, const char *expected)
{
	assert_string_equal(paths_of(state, &search(state)->heap.largest), expected);
}

#define OPEN "static a.Shop.REGISTRY;a.Shop$Registry.open;"

static void it_stops_at_the_field_with_the_many_elements(void **state)
{
	BUILD_WALK(model_of(state), {OPEN "java.util.HashMap$Node", 1500000, 48 * MB},
		   {OPEN "a.Shop$Session;a.Shop$Session", 1500000, 36 * MB},
		   {OPEN "a.Shop$Session;a.Shop$Session.lines;a.Line;a.Line", 6000000, 776 * MB},
		   {"static a.Shop.SMALL;int[]", 150000, 62 * MB},
		   {"static a.Shop.SMALL;java.lang.Integer;java.lang.Integer", 150000, 8 * MB},
		   {"static a.Shop.TINY;byte[]", 1, 2 * MB});
	check_largest(state, "static Shop.REGISTRY > Registry.open > 1,500,000 Session\n"
			     "static Shop.SMALL > 150,000 int[]");
	const struct retainer *first = &search(state)->heap.largest.rows[0];
	assert_int_equal(first->bytes, 860 * MB);
	assert_int_equal(first->objects, 9000000);
	assert_float_equal(first->share, 860.0 / 932, 1e-6);
	assert_false(first->is_shared || first->has_changed || first->is_in_lru_map);
}

static void it_splits_where_the_path_branches(void **state)
{
	BUILD_WALK(model_of(state), {"static a.App.ONE;a.App.small;byte[]", 300, 30 * MB},
		   {"static a.App.ONE;a.App.large;byte[]", 700, 70 * MB});
	check_largest(state, "static App.ONE > App.large > 700 byte[]\n"
			     "static App.ONE > App.small > 300 byte[]");
}

static void it_passes_through_a_registry_of_different_objects(void **state)
{
	BUILD_WALK(model_of(state), {"static a.Beans.ALL;java.util.HashMap$Node", 900, 28800},
		   {"static a.Beans.ALL;a.Audit;a.Audit", 1, 16},
		   {"static a.Beans.ALL;a.Audit;a.Audit.trail;a.Event;a.Event", 5000, 20 * MB});
	check_largest(state, "static Beans.ALL > Audit.trail > 5,000 Event");
}

static void it_names_a_much_larger_collection_inside_the_elements(void **state)
{
	BUILD_WALK(model_of(state), {"static a.Broker.QUEUES;a.Queue;a.Queue", 100, 4000},
		   {"static a.Broker.QUEUES;a.Queue;a.Queue.pending;a.Msg;a.Msg", 900000, 90 * MB});
	check_largest(state, "static Broker.QUEUES > Queue.pending > 900,000 Msg");
}

static void a_few_large_elements_are_counted_by_their_class(void **state)
{
	BUILD_WALK(model_of(state), {"static a.Shop.ALL;a.Cart;a.Cart", 900, 21600},
		   {"static a.Shop.ALL;a.Cart;a.Cart.image;byte[]", 900, 900 * MB});
	check_largest(state, "static Shop.ALL > 900 Cart");
}

static void one_sample_of_a_common_class_is_not_taken_for_many_elements(void **state)
{
	BUILD_WALK(model_of(state), {"static a.App.ONE;java.util.HashMap", 1200, 57600},
		   {"static a.App.ONE;a.App.log;byte[]", 900, 900 * MB},
		   {"static a.App.MAPS;java.util.HashMap", 100000, 4800000});
	check_largest(state, "static App.ONE > App.log > 900 byte[]");
}

static void many_threads_are_not_the_retainer(void **state)
{
	BUILD_WALK(model_of(state), {"[threads];a.Worker;a.Worker", 200, 80000},
		   {"[threads];a.Worker;a.Worker.scratch;byte[]", 200, 200 * MB});
	check_largest(state, "[threads] > Worker.scratch > 200 byte[]");
}

static void many_small_parts_stay_together(void **state)
{
	BUILD_WALK(model_of(state), {"static a.App.BIG;byte[]", 1, 70 * MB});
	for (int i = 0; i < 60; i++) {
		char path[64];
		snprintf(path, sizeof path, "static a.App.CONTEXT;a.Context.field%d;byte[]", i);
		BUILD_WALK(model_of(state), {path, 1, MB / 2});
	}
	check_largest(state, "static App.BIG > byte[]\nstatic App.CONTEXT");
}

static void shared_objects_and_lru_maps_are_marked(void **state)
{
	BUILD_WALK(
		model_of(state),
		{"[shared];static a.Index.BY_ID;and a.Index.BY_NAME;a.User;a.User", 9000, 60 * MB},
		{"static a.Pages.CACHE;[LRU map];a.Page;a.Page", 500, 40 * MB});
	check_largest(state, "static Index.BY_ID > 9,000 User\nstatic Pages.CACHE > 500 Page");
	const struct retainer *rows = search(state)->heap.largest.rows;
	assert_true(rows[0].is_shared && !rows[0].is_in_lru_map);
	assert_true(rows[1].is_in_lru_map && !rows[1].is_shared);
	AUTO_BUFFER struct buffer other = {0};
	retainer_append_other_field(model_of(state), &rows[0], &other);
	assert_string_equal(buffer_text(&other), "Index.BY_NAME");
}

static void growth_is_found_in_a_small_retainer_and_noise_is_not_growth(void **state)
{
	BUILD_FIRST_WALK(model_of(state), {"static a.App.STEADY;a.Row;a.Row", 900000, 900 * MB},
			 {"static a.App.TWIN;a.Row;a.Row", 800000, 800 * MB},
			 {"static a.App.DRAINED;byte[]", 30, 30 * MB},
			 {"static a.App.LEAK;a.Note;a.Note", 1000, 1 * MB});
	BUILD_WALK(model_of(state), {"static a.App.STEADY;a.Row;a.Row", 904000, 904 * MB},
		   {"static a.App.TWIN;a.Row;a.Row", 796000, 796 * MB},
		   {"static a.App.LEAK;a.Note;a.Note", 6000, 6 * MB});
	const struct retainers *found = search(state);
	assert_string_equal(paths_of(state, &found->heap.largest),
			    "static App.STEADY > 904,000 Row\nstatic App.TWIN > 796,000 Row");
	assert_false(found->heap.largest.rows[0].has_changed);
	assert_string_equal(paths_of(state, &found->heap.growing), "static App.LEAK > 6,000 Note");
	assert_float_equal(retainers_rate(found, found->heap.growing.rows[0].growth_bytes), 500e3,
			   1);

	for (int is_first = 0; is_first < 2; is_first++) {
		struct profile *profiles = model_of(state)->profiles;
		profiles[PROFILE_RETAINED] = profiles[PROFILE_RETAINED_BEFORE] =
			profiles[PROFILE_RESOURCES];
		build_estimate(model_of(state), is_first);
		found = search(state);
		assert_int_equal(found->heap.growing.count + (size_t)found->tree.interval_ns, 0);
		assert_int_equal(found->tree.is_estimate, !is_first);
	}
}

static void a_retainer_with_all_objects_of_its_classes_has_almost_no_noise(void **state)
{
	BUILD_FIRST_WALK(model_of(state), {"static a.App.ROWS;a.Row;a.Row", 900000, 900 * MB});
	BUILD_WALK(model_of(state), {"static a.App.ROWS;a.Row;a.Row", 901000, 901 * MB});
	assert_true(search(state)->heap.largest.rows[0].has_changed);
	model_of(state)->profiles[PROFILE_RETAINED].interval = MB / 2;
	assert_false(search(state)->heap.largest.rows[0].has_changed);
}

static void objects_that_only_have_another_path_are_not_growth(void **state)
{
	BUILD_FIRST_WALK(model_of(state),
			 {"[thread stacks];a.Manager.sessions;byte[]", 300, 30 * MB},
			 {"[thread stacks];a.Loader.jars;Inflater", 33, 0},
			 {"static a.App.CACHE;int[]", 500, 50 * MB},
			 {"static a.App.LEAK;int[]", 100, 10 * MB});
	BUILD_WALK(model_of(state), {"static a.App.HOST;a.Manager.sessions;byte[]", 350, 35 * MB},
		   {"static a.App.HOST;a.Loader.jars;Inflater", 33, 0},
		   {"static a.App.CACHE;int[]", 300, 30 * MB},
		   {"static a.App.LEAK;int[]", 300, 30 * MB});
	const struct retainers *found = search(state);
	assert_string_equal(
		paths_of(state, &found->heap.growing),
		"static App.LEAK > 300 int[]\nstatic App.HOST > Manager.sessions > 350 byte[]");
	assert_int_equal(found->heap.growing.rows[0].growth_bytes, 20 * MB);
	assert_int_equal(found->heap.growing.rows[1].growth_bytes, 5 * MB);
	assert_int_equal(found->heap.growing.rows[1].growth_objects, 50);
	assert_int_equal(found->resources[RESOURCE_KIND_INFLATER].growing.count, 0);
}

static void a_field_of_a_shared_object_is_not_shared(void **state)
{
	BUILD_WALK(model_of(state),
		   {"[shared];static a.Jmx.BEANS;and a.Host.manager;a.Manager.sessions;byte[]", 500,
		    50 * MB});
	check_largest(state, "static Jmx.BEANS > Manager.sessions > 500 byte[]");
	assert_false(search(state)->heap.largest.rows[0].is_shared);
}

#define SOCKET "java.net.Socket;java.net.Socket.impl;java.net.SocketImpl.fd;file descriptor"

static void resources_have_owners_by_kind(void **state)
{
	BUILD_FIRST_WALK(model_of(state), {"static a.Pool.IDLE;" SOCKET, 10, 0},
			 {"static a.Feed.OPEN;" SOCKET, 5, 0});
	BUILD_WALK(model_of(state), {"static a.Pool.IDLE;" SOCKET, 10, 0},
		   {"static a.Feed.OPEN;" SOCKET, 30, 0},
		   {"static a.Io.MANY;a.Chunk;a.Chunk", 730, 46720},
		   {"static a.Io.MANY;a.Chunk;direct buffer", 500, 2 * MB},
		   {"static a.Io.LARGE;direct buffer", 2, 98 * MB});
	const struct retainer_group *groups = search(state)->resources;
	const struct retainer_group *descriptors = &groups[RESOURCE_KIND_DESCRIPTOR];
	assert_string_equal(paths_of(state, &descriptors->largest),
			    "static Feed.OPEN > Socket\nstatic Pool.IDLE > Socket");
	assert_float_equal(descriptors->largest.rows[0].share, 0.75, 1e-6);
	assert_string_equal(paths_of(state, &descriptors->growing), "static Feed.OPEN > Socket");
	assert_int_equal(descriptors->growing.rows[0].growth_objects, 25);
	assert_string_equal(paths_of(state, &groups[RESOURCE_KIND_DIRECT_BUFFER].largest),
			    "static Io.LARGE\nstatic Io.MANY > 500 Chunk");
	assert_int_equal(groups[RESOURCE_KIND_DEFLATER].largest.count, 0);
}

static void a_long_path_keeps_its_ends_and_its_owner(void **state)
{
	BUILD_WALK(model_of(state),
		   {"static a.Boot.MAIN;a.Boot.server;a.Server.services;a.Service;a.Service.engine;"
		    "a.Engine.jobs;java.util.A.one;java.util.B.two;java.util.C.three;"
		    "java.util.D.four;java.lang.Long;java.lang.Long",
		    5000, 9 * MB});
	check_largest(state, "static Boot.MAIN > Boot.server > ... > Engine.jobs > ... > B.two > "
			     "C.three > D.four > 5,000 Long");
}

static bool is_below(const struct retention_tree *tree, uint32_t node, uint32_t ancestor)
{
	while (node && node != ancestor)
		node = retention_node(tree, node)->parent;
	return node;
}

static void check_list(const struct retention_tree *tree, const struct retainer_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		for (size_t k = 0; k < list->count; k++)
			assert_int_equal(is_below(tree, list->rows[i].node, list->rows[k].node),
					 i == k);
}

static void retainers_never_overlap_and_the_largest_is_first(void **state)
{
	static const char *const steps[] = {"a.A.x;",	  "a.A.y;",	   "java.util.B.z;",
					    "a.Item;",	  "static a.S.V;", "[shared];",
					    "[LRU map];", "and a.O.f;"};
	static const char *const leaves[] = {"a.Item", "byte[]", RESOURCE_DESCRIPTOR};
	for (uint64_t round = 0; round < 300; round++) {
		raw_capture_deinit(&((struct fixture *)*state)->raw);
		raw_capture_init(&((struct fixture *)*state)->raw);
		uint64_t seed = round;
		for (uint32_t rows = 1 + random_below(&seed, 60); rows; rows--) {
			AUTO_BUFFER struct buffer path = {0};
			for (uint32_t depth = 1 + random_below(&seed, 6); depth; depth--)
				buffer_append_text(&path,
						   steps[random_below(&seed, COUNT_OF(steps))]);
			buffer_append_text(&path, leaves[random_below(&seed, COUNT_OF(leaves))]);
			const struct walk_row row[] = {{buffer_text(&path),
							1U << random_below(&seed, 12),
							INT64_C(1) << random_below(&seed, 28)},
						       {0}};
			build_walk(model_of(state), !random_below(&seed, 3), row);
		}
		const struct retainers *found = search(state);
		const struct retainer_list *largest = &found->heap.largest;
		for (size_t i = 1; i < largest->count; i++)
			assert_true(largest->rows[i - 1].bytes >= largest->rows[i].bytes);
		check_list(&found->tree, largest);
		check_list(&found->tree, &found->heap.growing);
		check_list(&found->tree, &found->resources[RESOURCE_KIND_DESCRIPTOR].largest);
	}
}

static void a_path_past_the_depth_limit_counts_at_its_ancestor(void **state)
{
	AUTO_BUFFER struct buffer path = {0};
	for (int i = 0; i < 2 * RETENTION_MAX_DEPTH; i++)
		buffer_printf(&path, "a.Link.next%d;", i);
	buffer_append_text(&path, "byte[]");
	BUILD_WALK(model_of(state), {buffer_text(&path), 1, MB});
	const struct retainers *found = search(state);
	assert_int_equal(found->tree.nodes.count, RETENTION_MAX_DEPTH + 1);
	assert_int_equal(found->heap.largest.rows[0].bytes, MB);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(it_stops_at_the_field_with_the_many_elements),
		TEST(it_splits_where_the_path_branches),
		TEST(it_passes_through_a_registry_of_different_objects),
		TEST(it_names_a_much_larger_collection_inside_the_elements),
		TEST(a_few_large_elements_are_counted_by_their_class),
		TEST(one_sample_of_a_common_class_is_not_taken_for_many_elements),
		TEST(many_threads_are_not_the_retainer),
		TEST(many_small_parts_stay_together),
		TEST(shared_objects_and_lru_maps_are_marked),
		TEST(growth_is_found_in_a_small_retainer_and_noise_is_not_growth),
		TEST(a_retainer_with_all_objects_of_its_classes_has_almost_no_noise),
		TEST(objects_that_only_have_another_path_are_not_growth),
		TEST(a_field_of_a_shared_object_is_not_shared),
		TEST(resources_have_owners_by_kind),
		TEST(a_long_path_keeps_its_ends_and_its_owner),
		TEST(retainers_never_overlap_and_the_largest_is_first),
		TEST(a_path_past_the_depth_limit_counts_at_its_ancestor),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The rules about memory, on captures of 15 seconds with made-up metrics, walks and samples. */
#include "analysis/verdict/result.h"
#include "core/model/retention_path.h"
#include "core/text.h"
#include "tests/unit/capture_builder.h"

#define SECONDS 15
#define MB 1000000
#define HEAP_MAX (400 * MB)

#define ORDERS "static shop.Shop.ORDERS;shop.Orders.open;shop.Order"
#define ADD_ORDER "java.lang.Thread.run;shop.Till.sell:3;shop.Orders.add:7"
#define CACHE "static shop.Shop.IMAGES;shop.Images.recent;[" MARKER_LRU "]"

struct fixture {
	struct raw_capture raw;
	struct model *model;
	struct roles roles;
	struct capture *capture;
	struct analysis_result analysed;
	int64_t second_walk_ns;
};

static struct frame build_step(struct model *model, char *text)
{
	if (*text == '[') {
		text[strlen(text) - 1] = 0;
		return (struct frame){.kind = FRAME_MARKER,
				      .name = model_intern(model, STRING_TRUSTED, text + 1)};
	}
	char *space = strchr(text, ' '), *class = space ? space + 1 : text,
	     *dot = strrchr(class, '.');
	struct frame frame = {.kind = FRAME_ELEMENT};
	if (dot && (space || dot[1] >= 'a')) {
		frame.kind = text_starts_with(text, "static ") ? FRAME_STATIC_FIELD
			     : space			       ? FRAME_OTHER_FIELD
							       : FRAME_FIELD;
		frame.name = model_intern(model, STRING_METHOD, dot + 1);
		*dot = 0;
	}
	frame.class_name = model_intern(model, STRING_CLASS, class);
	return frame;
}

static void add_retained(struct fixture *f, enum profile_kind kind, const char *path,
			 string_id subject, int64_t bytes, int64_t count)
{
	AUTO_FREE char *copy = strdup(path);
	bool is_before = kind == PROFILE_RETAINED_BEFORE || kind == PROFILE_RESOURCES_BEFORE;
	if (is_before && !f->second_walk_ns)
		return;
	struct sample sample = {.time_ns = is_before ? 2 * NS_PER_SECOND
						     : 2 * NS_PER_SECOND + f->second_walk_ns,
				.weight = bytes,
				.count = (uint32_t)count,
				.subject = subject,
				.profile = (uint8_t)kind};
	for (char *rest = copy; rest;) {
		struct frame frame = build_step(f->model, strsep(&rest, ";"));
		sample.stack = model_push_frame(f->model, sample.stack,
						model_intern_frame(f->model, &frame));
	}
	f->model->profiles[kind] = (struct profile){
		.taken = true, .engine = model_intern(f->model, STRING_TRUSTED, ENGINE_HEAP_WALK)};
	model_add_sample(f->model, &sample);
}

/* Objects of 1 KB at the two walks. */
static void heap(struct fixture *f, const char *path, double before_mb, double after_mb)
{
	string_id class = model_intern(f->model, STRING_CLASS, "shop.Order");
	add_retained(f, PROFILE_RETAINED_BEFORE, path, class, (int64_t)(before_mb * MB),
		     (int64_t)(before_mb * 1000));
	add_retained(f, PROFILE_RETAINED, path, class, (int64_t)(after_mb * MB),
		     (int64_t)(after_mb * 1000));
}

static void resource(struct fixture *f, const char *path, const char *name, int64_t before,
		     int64_t after, int64_t bytes_each)
{
	string_id subject = model_intern(f->model, STRING_TRUSTED, name);
	add_retained(f, PROFILE_RESOURCES_BEFORE, path, subject, before * bytes_each, before);
	add_retained(f, PROFILE_RESOURCES, path, subject, after * bytes_each, after);
	heap(f, "static java.lang.System.props", 5, 5);
}

/* A series that rises evenly, and starts again every `period` seconds. */
static void sawtooth(struct fixture *f, enum metric_id metric, double first, double per_second,
		     int period)
{
	for (int second = 0; second <= SECONDS; second++)
		model_add_point(f->model, metric, 0, second * NS_PER_SECOND,
				(int64_t)(first + per_second * (second % period)));
}

static void series(struct fixture *f, enum metric_id metric, double first, double per_second)
{
	sawtooth(f, metric, first, per_second, SECONDS + 1);
}

static void allocations(struct fixture *f, const char *stack, int count, int64_t bytes_each,
			bool survive)
{
	for (int i = 0; i < count; i++) {
		struct sample sample = {.time_ns = SECONDS * NS_PER_SECOND / count * i,
					.weight = bytes_each,
					.thread = build_thread(f->model, "worker", 1),
					.subject =
						model_intern(f->model, STRING_CLASS, "shop.Order"),
					.profile = PROFILE_ALLOC};
		build_sample(f->model, stack, sample);
		sample.profile = PROFILE_LIVE;
		if (survive)
			build_sample(f->model, stack, sample);
	}
	f->model->profiles[PROFILE_LIVE].taken = true;
}

static void garbage_was_collected(struct fixture *f)
{
	model_set_number(f->model, FACT_LIVE_TESTED_NS, SECONDS * NS_PER_SECOND);
}

static const struct verdict *verdict_of(struct fixture *f)
{
	struct error err;
	f->model->duration_ns = (SECONDS + 1) * NS_PER_SECOND;
	f->capture = build_capture(&f->raw);
	assert_false(analysis_result_init(&f->analysed, f->capture, &VIEW_WHOLE, &f->roles, &err));
	return &f->analysed.verdict;
}

/* The first finding must be this one, and no other may be a warning. */
static const struct finding *expect(struct fixture *f, enum severity severity, const char *kind,
				    const char *title)
{
	const struct verdict *verdict = verdict_of(f);
	assert_true(verdict->finding_count);
	assert_string_equal(verdict->findings[0].title, title);
	assert_string_equal(verdict->findings[0].kind, kind);
	assert_int_equal(verdict->findings[0].severity, severity);
	if (verdict->finding_count > 1 && verdict->findings[1].severity > SEVERITY_NOTE)
		fail_msg("a second warning: %s", verdict->findings[1].title);
	return &verdict->findings[0];
}

static void expect_nothing(struct fixture *f)
{
	const struct verdict *verdict = verdict_of(f);
	if (verdict->finding_count)
		fail_msg("a finding: %s", verdict->findings[0].title);
}

static int set_up(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof *f);
	struct error err;
	if (!f)
		return -1;
	raw_capture_init(&f->raw);
	f->model = &f->raw.model;
	f->model->level = LEVEL_AGENT;
	f->second_walk_ns = 12 * NS_PER_SECOND;
	model_set_number(f->model, FACT_HEAP_MAX, HEAP_MAX);
	return roles_init(&f->roles, &err);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;
	analysis_result_deinit(&f->analysed);
	capture_destroy(f->capture);
	raw_capture_deinit(&f->raw);
	roles_deinit(&f->roles);
	free(f);
	return 0;
}

/* ---- The heap ---- */

static void a_growing_field_is_named_with_the_code_that_fills_it(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 10, 16);
	allocations(f, ADD_ORDER, 30, 250000, true);
	garbage_was_collected(f);
	const struct finding *leak = expect(f, SEVERITY_WARNING, KIND_LEAK,
					    "Likely leak in the heap: Orders.open grows");
	assert_string_equal(leak->causes[0], "shop.Orders.add");
	assert_string_equal(leak->causes[1], "shop.Orders.open");
	assert_non_null(
		strstr(leak->evidence[0], "static Shop.ORDERS > Orders.open > 16,000 Order"));
	assert_float_equal(leak->numbers.bytes_per_second, 500000, 1);
}

static void a_field_is_named_rather_than_what_a_lambda_has_captured(void **state)
{
	struct fixture *f = *state;
	heap(f,
	     "[" MARKER_SHARED "];static shop.Gauges.ALL;shop.Orders$$Lambda.arg$1;"
	     "and shop.Orders.open;shop.Order",
	     10, 30);
	expect(f, SEVERITY_WARNING, KIND_LEAK, "Likely leak in the heap: Orders.open grows");
}

static void fast_growth_needs_no_garbage_collection(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 10, 30);
	expect(f, SEVERITY_WARNING, KIND_LEAK, "Likely leak in the heap: Orders.open grows");
}

static void slight_growth_that_nothing_confirms_is_a_note(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 10, 14);
	expect(f, SEVERITY_NOTE, KIND_LEAK, "Possible leak in the heap: Orders.open grows");
}

static void growth_with_no_old_survivors_did_not_last(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 5, 25);
	allocations(f, ADD_ORDER, 200, 500000, false);
	garbage_was_collected(f);
	expect(f, SEVERITY_NOTE, KIND_LEAK, "Possible leak in the heap: Orders.open grows");
}

static void survivors_are_no_leak_if_the_walks_show_no_growth(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 20, 20);
	series(f, METRIC_HEAP_USED, 30 * MB, 2 * MB);
	allocations(f, ADD_ORDER, 60, 500000, true);
	garbage_was_collected(f);
	expect_nothing(f);
}

static void objects_that_move_to_another_field_are_no_leak(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 1, 21);
	heap(f, "static shop.Shop.INBOX;shop.Inbox.waiting;shop.Order", 25, 5);
	expect_nothing(f);
}

static void a_filling_lru_map_is_a_note(void **state)
{
	struct fixture *f = *state;
	heap(f, CACHE, 5, 25);
	expect(f, SEVERITY_NOTE, KIND_LEAK, "A cache is filling: Images.recent");
}

static void a_known_cache_library_is_a_note(void **state)
{
	struct fixture *f = *state;
	heap(f,
	     "static shop.Shop.IMAGES;com.github.benmanes.caffeine.cache.BoundedLocalCache.data;"
	     "shop.Order",
	     5, 25);
	expect(f, SEVERITY_NOTE, KIND_LEAK, "A cache is filling: Shop.IMAGES");
}

static void a_cache_does_not_hide_a_slower_leak(void **state)
{
	struct fixture *f = *state;
	heap(f, CACHE, 1, 30);
	heap(f, ORDERS, 10, 22);
	expect(f, SEVERITY_WARNING, KIND_LEAK, "Likely leak in the heap: Orders.open grows");
}

static void softly_reachable_objects_neither_leak_nor_fill_the_heap(void **state)
{
	struct fixture *f = *state;
	heap(f, "[" MARKER_SOFT "];shop.Order", 300, 380);
	expect_nothing(f);
}

static void a_finalizer_queue_that_is_long_at_both_walks_is_a_leak(void **state)
{
	struct fixture *f = *state;
	heap(f, "[" MARKER_FINALIZER "];shop.Order", 10, 40);
	expect(f, SEVERITY_WARNING, KIND_LEAK,
	       "Likely leak in the heap: the finalizer's queue grows");
}

static void a_finalizer_queue_that_is_long_once_is_a_note(void **state)
{
	struct fixture *f = *state;
	heap(f, "[" MARKER_FINALIZER "];shop.Order", 0.1, 30);
	expect(f, SEVERITY_NOTE, KIND_LEAK,
	       "Possible leak in the heap: the finalizer's queue grows");
}

static void an_old_leak_is_found_although_it_grows_less_than_a_walk_can_measure(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 300, 302);
	allocations(f, ADD_ORDER, 60, 32000, true);
	garbage_was_collected(f);
	expect(f, SEVERITY_WARNING, KIND_LEAK, "Likely leak in the heap: Orders.open grows");
}

static void a_large_field_whose_size_only_varies_is_no_warning(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 150, 154);
	assert_int_equal(verdict_severity(verdict_of(f)), SEVERITY_NOTE);
}

static void six_survivors_are_only_a_note(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_HEAP_USED, 30 * MB, MB);
	allocations(f, ADD_ORDER, 6, 524288, true);
	garbage_was_collected(f);
	expect(f, SEVERITY_NOTE, KIND_LEAK, "Possible leak: objects from Orders.add survive");
}

static void without_a_walk_survivors_are_a_note_if_the_heap_does_not_grow(void **state)
{
	struct fixture *f = *state;
	sawtooth(f, METRIC_HEAP_USED, 30 * MB, 10 * MB, 3);
	allocations(f, ADD_ORDER, 40, 524288, true);
	garbage_was_collected(f);
	expect(f, SEVERITY_NOTE, KIND_LEAK, "Possible leak: objects from Orders.add survive");
}

static void in_a_tight_heap_fewer_surviving_bytes_are_a_warning(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_HEAP_USED, 300 * MB, 130000);
	allocations(f, ADD_ORDER, 60, 32000, true);
	garbage_was_collected(f);
	expect(f, SEVERITY_WARNING, KIND_LEAK, "Likely leak: objects from Orders.add survive");
}

static void one_walk_names_the_field_that_keeps_the_survivors(void **state)
{
	struct fixture *f = *state;
	f->second_walk_ns = 0;
	heap(f, ORDERS, 0, 25);
	series(f, METRIC_HEAP_USED, 30 * MB, MB);
	allocations(f, ADD_ORDER, 40, 524288, true);
	garbage_was_collected(f);
	expect(f, SEVERITY_WARNING, KIND_LEAK,
	       "Likely leak: objects from Orders.add survive, kept by Orders.open");
}

static void a_full_heap_gets_its_retainer_from_one_walk_and_no_metrics(void **state)
{
	struct fixture *f = *state;
	f->second_walk_ns = 0;
	heap(f, ORDERS, 0, 380);
	const struct finding *full = expect(f, SEVERITY_CRITICAL, KIND_GC,
					    "The heap is nearly full: Orders.open keeps 380 MB");
	assert_string_equal(full->causes[0], "shop.Orders.open");
}

static void a_heap_that_is_full_of_garbage_is_not_full(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 20, 20);
	series(f, METRIC_HEAP_USED, 0.9 * HEAP_MAX, 0);
	series(f, METRIC_GC_COUNT, 0, 1);
	series(f, METRIC_GC_TIME, 0, 1000);
	expect_nothing(f);
}

static void a_large_retainer_is_a_warning_in_a_tight_heap(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 300, 300);
	expect(f, SEVERITY_WARNING, "heap-retainer",
	       "The heap is 75% full: Orders.open keeps 300 MB");
}

static void a_large_retainer_is_a_note_in_a_heap_with_room(void **state)
{
	struct fixture *f = *state;
	heap(f, ORDERS, 100, 100);
	expect(f, SEVERITY_NOTE, "heap-retainer",
	       "Most of the heap is in one place: Orders.open keeps 100 MB");
}

static void a_large_retainer_is_a_warning_in_a_heap_dump(void **state)
{
	struct fixture *f = *state;
	f->second_walk_ns = 0;
	model_set_number(f->model, FACT_HEAP_MAX, 0);
	heap(f, ORDERS, 0, 100);
	expect(f, SEVERITY_WARNING, "heap-retainer",
	       "Most of the heap is in one place: Orders.open keeps 100 MB");
}

static void an_out_of_memory_error_is_critical_although_the_heap_has_room_again(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_HEAP_OOM_ERRORS, 0, 0.1);
	expect(f, SEVERITY_CRITICAL, "out-of-memory", "The JVM ran out of heap during the capture");
}

/* ---- Outside the heap ---- */

static void direct_buffers_that_a_field_keeps_are_a_leak(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_DIRECT_BYTES, 10 * MB, MB);
	resource(f, ORDERS, RESOURCE_DIRECT_BUFFER, 120, 240, 100000);
	heap(f, ORDERS, 10, 30);
	allocations(f, ADD_ORDER ";java.nio.ByteBuffer.allocateDirect", 3, 1000, false);
	const struct finding *leak = expect(f, SEVERITY_WARNING, KIND_BUFFER_LEAK,
					    "Likely leak of direct buffers, kept by Orders.open");
	assert_string_equal(leak->causes[0], "shop.Orders.add");
}

static void buffers_that_the_second_walk_finds_on_another_path_are_not_new(void **state)
{
	struct fixture *f = *state;
	resource(f, ORDERS, RESOURCE_MAPPED_BUFFER, 0, 500, 100000);
	resource(f, "[" MARKER_STACKS "];shop.Orders.open", RESOURCE_MAPPED_BUFFER, 500, 1, 100000);
	expect_nothing(f);
}

static void unreachable_direct_buffers_are_a_note(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_DIRECT_BYTES, 10 * MB, 10 * MB);
	resource(f, ORDERS, RESOURCE_DIRECT_BUFFER, 4, 4, 100000);
	expect(f, SEVERITY_NOTE, KIND_BUFFER_LEAK,
	       "Unused direct buffers wait for garbage collection");
}

static void direct_buffers_at_their_limit_are_critical_without_growth(void **state)
{
	struct fixture *f = *state;
	model_set_number(f->model, FACT_DIRECT_MAX, 100 * MB);
	series(f, METRIC_DIRECT_BYTES, 99 * MB, 0);
	resource(f, ORDERS, RESOURCE_DIRECT_BUFFER, 990, 990, 100000);
	expect(f, SEVERITY_CRITICAL, KIND_BUFFER_LEAK,
	       "Direct buffers are near their limit, kept by Orders.open");
}

static void deflaters_own_the_growth_of_native_memory(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_PART_MALLOC, 50 * MB, 4 * MB);
	resource(f, ORDERS, RESOURCE_DEFLATER, 100, 340, 0);
	expect(f, SEVERITY_WARNING, KIND_NATIVE_LEAK,
	       "Likely leak of native memory: Deflaters, kept by Orders.open");
}

static void native_growth_with_no_object_is_charged_to_the_code_that_allocates(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_PART_MALLOC, 50 * MB, 4 * MB);
	allocations(f, ADD_ORDER ";sun.misc.Unsafe.allocateMemory", 2, 1000, false);
	allocations(f,
		    "shop.Link.send;java.nio.ByteBuffer.allocateDirect;"
		    "jdk.internal.misc.Unsafe.allocateMemory",
		    9, 1000, false);
	expect(f, SEVERITY_WARNING, KIND_NATIVE_LEAK,
	       "Likely leak of native memory, probably from Orders.add");
}

static void native_memory_of_a_starting_jvm_is_a_note(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_PART_MALLOC, 20 * MB, 1.2 * MB);
	expect(f, SEVERITY_NOTE, KIND_NATIVE_LEAK, "Native memory grows");
}

static void the_same_growth_after_an_hour_is_a_warning(void **state)
{
	struct fixture *f = *state;
	model_set_number(f->model, FACT_UPTIME_NS, 3600 * NS_PER_SECOND);
	series(f, METRIC_PART_MALLOC, 20 * MB, 1.2 * MB);
	expect(f, SEVERITY_WARNING, KIND_NATIVE_LEAK, "Likely leak of native memory");
}

static void memory_that_malloc_keeps_free_is_no_leak(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_PART_MALLOC_USED, 20 * MB, 0);
	series(f, METRIC_PART_MALLOC_FREE, 20 * MB, 5 * MB);
	expect(f, SEVERITY_NOTE, KIND_NATIVE_LEAK,
	       "Native memory grows: malloc keeps what has been freed");
}

static void what_rises_and_falls_or_comes_with_threads_is_no_leak(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_PART_MALLOC, 20 * MB, 3 * MB);
	series(f, METRIC_THREADS, 20, 20);
	sawtooth(f, METRIC_DIRECT_BYTES, MB, 50 * MB, 4);
	sawtooth(f, METRIC_DESCRIPTORS, 100, 100, 4);
	expect_nothing(f);
}

static void class_loaders_that_a_field_keeps_are_a_leak(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_CLASSES_LOADED, 3000, 10);
	resource(f, ORDERS, RESOURCE_CLASS_LOADER, 100, 220, 0);
	expect(f, SEVERITY_WARNING, KIND_METASPACE_LEAK,
	       "Likely leak of metaspace: class loaders, kept by Orders.open");
}

static void generated_classes_are_charged_to_the_code_that_defines_them(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_CLASSES_LOADED, 3000, 100);
	allocations(f, ADD_ORDER ";java.lang.ClassLoader.defineClass", 5, 1000, false);
	expect(f, SEVERITY_WARNING, KIND_METASPACE_LEAK,
	       "Likely leak of classes in metaspace, defined in Orders.add");
}

static void classes_that_a_starting_jvm_loads_are_no_leak(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_CLASSES_LOADED, 3000, 300);
	allocations(f,
		    ADD_ORDER ";java.lang.ClassLoader.loadClass;java.lang.ClassLoader.defineClass",
		    50, 1000, false);
	allocations(f, "shop.Proxies.make;java.lang.ClassLoader.defineClass", 5, 1000, false);
	expect_nothing(f);
}

static void descriptors_are_charged_to_the_code_that_opens_their_kind(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_DESCRIPTORS, 600, 10);
	series(f, METRIC_FD_FILES, 100, 10);
	series(f, METRIC_FD_TCP_ESTABLISHED, 500, 0);
	allocations(f, ADD_ORDER ";java.io.FileInputStream.<init>", 2, 1000, false);
	allocations(f, "shop.Link.open;java.net.Socket.<init>", 9, 1000, false);
	expect(f, SEVERITY_WARNING, KIND_DESCRIPTOR_LEAK,
	       "Likely leak of file descriptors, opened in Orders.add");
}

static void the_method_is_named_if_only_a_field_of_the_jdk_keeps_them(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_DESCRIPTORS, 100, 10);
	resource(f, "[" MARKER_STACKS "];java.io.FileInputStream.fd", RESOURCE_DESCRIPTOR, 120, 240,
		 0);
	allocations(f, ADD_ORDER ";java.io.FileInputStream.<init>", 2, 1000, false);
	const struct finding *leak =
		expect(f, SEVERITY_WARNING, KIND_DESCRIPTOR_LEAK,
		       "Likely leak of file descriptors, opened in Orders.add");
	assert_string_equal(leak->causes[0], "shop.Orders.add");
}

static void connections_grow(struct fixture *f, int threads)
{
	series(f, METRIC_THREADS, threads, 0);
	series(f, METRIC_DESCRIPTORS, 10, 5);
	series(f, METRIC_FD_TCP_ESTABLISHED, 10, 5);
	resource(f, ORDERS, RESOURCE_DESCRIPTOR, 20, 80, 0);
}

static void a_connection_pool_that_fills_is_a_note(void **state)
{
	connections_grow(*state, 100);
	expect(*state, SEVERITY_NOTE, KIND_DESCRIPTOR_LEAK,
	       "Open file descriptors grow, kept by Orders.open");
}

static void more_connections_than_the_threads_can_use_are_a_leak(void **state)
{
	connections_grow(*state, 25);
	expect(*state, SEVERITY_WARNING, KIND_DESCRIPTOR_LEAK,
	       "Likely leak of file descriptors, kept by Orders.open");
}

static void more_clients_of_a_server_are_a_note(void **state)
{
	struct fixture *f = *state;
	series(f, METRIC_DESCRIPTORS, 100, 10);
	series(f, METRIC_FD_TCP_ESTABLISHED, 100, 10);
	resource(f, "static org.apache.web.Server.clients", RESOURCE_DESCRIPTOR, 120, 240, 0);
	expect(f, SEVERITY_NOTE, KIND_DESCRIPTOR_LEAK,
	       "Open file descriptors grow, kept by Server.clients");
}

static void descriptors_near_their_limit_are_critical(void **state)
{
	struct fixture *f = *state;
	model_set_number(f->model, FACT_DESCRIPTOR_LIMIT, 1024);
	series(f, METRIC_DESCRIPTORS, 1000, 0);
	series(f, METRIC_FD_TCP_CLOSE_WAIT, 1000, 0);
	resource(f, ORDERS, RESOURCE_DESCRIPTOR, 990, 990, 0);
	expect(f, SEVERITY_CRITICAL, KIND_DESCRIPTOR_LEAK,
	       "File descriptors are near their limit, kept by Orders.open");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_growing_field_is_named_with_the_code_that_fills_it),
		TEST(a_field_is_named_rather_than_what_a_lambda_has_captured),
		TEST(fast_growth_needs_no_garbage_collection),
		TEST(slight_growth_that_nothing_confirms_is_a_note),
		TEST(growth_with_no_old_survivors_did_not_last),
		TEST(survivors_are_no_leak_if_the_walks_show_no_growth),
		TEST(objects_that_move_to_another_field_are_no_leak),
		TEST(a_filling_lru_map_is_a_note),
		TEST(a_known_cache_library_is_a_note),
		TEST(a_cache_does_not_hide_a_slower_leak),
		TEST(softly_reachable_objects_neither_leak_nor_fill_the_heap),
		TEST(a_finalizer_queue_that_is_long_at_both_walks_is_a_leak),
		TEST(a_finalizer_queue_that_is_long_once_is_a_note),
		TEST(an_old_leak_is_found_although_it_grows_less_than_a_walk_can_measure),
		TEST(a_large_field_whose_size_only_varies_is_no_warning),
		TEST(six_survivors_are_only_a_note),
		TEST(without_a_walk_survivors_are_a_note_if_the_heap_does_not_grow),
		TEST(in_a_tight_heap_fewer_surviving_bytes_are_a_warning),
		TEST(one_walk_names_the_field_that_keeps_the_survivors),
		TEST(a_full_heap_gets_its_retainer_from_one_walk_and_no_metrics),
		TEST(a_heap_that_is_full_of_garbage_is_not_full),
		TEST(a_large_retainer_is_a_warning_in_a_tight_heap),
		TEST(a_large_retainer_is_a_note_in_a_heap_with_room),
		TEST(a_large_retainer_is_a_warning_in_a_heap_dump),
		TEST(an_out_of_memory_error_is_critical_although_the_heap_has_room_again),
		TEST(direct_buffers_that_a_field_keeps_are_a_leak),
		TEST(buffers_that_the_second_walk_finds_on_another_path_are_not_new),
		TEST(unreachable_direct_buffers_are_a_note),
		TEST(direct_buffers_at_their_limit_are_critical_without_growth),
		TEST(deflaters_own_the_growth_of_native_memory),
		TEST(native_growth_with_no_object_is_charged_to_the_code_that_allocates),
		TEST(native_memory_of_a_starting_jvm_is_a_note),
		TEST(the_same_growth_after_an_hour_is_a_warning),
		TEST(memory_that_malloc_keeps_free_is_no_leak),
		TEST(what_rises_and_falls_or_comes_with_threads_is_no_leak),
		TEST(class_loaders_that_a_field_keeps_are_a_leak),
		TEST(generated_classes_are_charged_to_the_code_that_defines_them),
		TEST(classes_that_a_starting_jvm_loads_are_no_leak),
		TEST(descriptors_are_charged_to_the_code_that_opens_their_kind),
		TEST(the_method_is_named_if_only_a_field_of_the_jdk_keeps_them),
		TEST(a_connection_pool_that_fills_is_a_note),
		TEST(more_connections_than_the_threads_can_use_are_a_leak),
		TEST(more_clients_of_a_server_are_a_note),
		TEST(descriptors_near_their_limit_are_critical),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

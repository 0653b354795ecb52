#include "analysis/ranking/ranking.h"

#include "tests/unit/capture_builder.h"

struct fixture {
	struct raw_capture raw;
	struct capture *capture;
	struct view view;
	struct methods methods;
	struct table rows;
	struct error err;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof *fixture);
	raw_capture_init(&fixture->raw);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	table_deinit(&fixture->rows);
	methods_deinit(&fixture->methods);
	view_deinit(&fixture->view);
	capture_destroy(fixture->capture);
	free(fixture);
	return 0;
}

static struct ranking finish(struct fixture *fixture, enum profile_kind profile)
{
	fixture->capture = build_capture(&fixture->raw);
	assert_false(view_init(&fixture->view, fixture->capture, &VIEW_WHOLE, &fixture->err));
	assert_false(methods_init(&fixture->methods, &fixture->view.model, &fixture->err));
	return (struct ranking){&fixture->view, &fixture->methods, profile, false, false};
}

static void add_cpu(struct fixture *fixture, const char *folded, int64_t weight)
{
	build_sample(&fixture->raw.model, folded, (struct sample){.weight = weight});
}

static const struct ranked_method *method_named(const struct fixture *fixture, const char *name)
{
	const struct ranked_method *row = fixture->rows.rows, *end = row + fixture->rows.count;
	while (row < end && strcmp(methods_get(&fixture->methods, row->method)->name, name) != 0)
		row++;
	assert_true(row < end);
	return row;
}

/* `expected` is leaf first, with "~" for a gap. */
static void check_summary(const char *folded, const char *expected)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	stack_id stack = build_stack(&raw.model, folded);
	AUTO_METHODS struct methods methods = {0};
	struct error err;
	assert_false(methods_init(&methods, &raw.model, &err));

	struct stack_summary summary = stack_summary_of(&raw.model, &methods, stack);
	AUTO_BUFFER struct buffer text = {0};
	for (uint32_t i = 0; i < summary.step_count; i++) {
		const struct stack_summary_step *step = &summary.steps[i];
		buffer_printf(&text, "%s%s%s", i ? " " : "", step->after_gap ? "~ " : "",
			      methods_get(&methods, step->method)->short_name);
		if (step->line)
			buffer_printf(&text, ":%d", step->line);
	}
	assert_string_equal(buffer_text(&text), expected);
}

static void a_summary_reaches_the_application_behind_the_jdk_and_a_library(void **state)
{
	(void)state;
	check_summary(
		"java.lang.Thread.run;com.shop.Cart.total:7;org.lib.Api.call:1;org.lib.x.In.a:2;"
		"org.lib.x.In.b:3;java.net.Socket.read:4;sun.nio.Io.c;sun.nio.Io.read0;jni;read",
		"read ~ Io.read0 ~ Socket.read In.b:3 ~ Api.call:1 Cart.total:7");
	check_summary("a;b;c;d;e;f;g", "g f e d");
	check_summary("!;a;b;c;d;e;f;g", "g f e d ~ [broken: test]");
	check_summary("Main.main:3;Main$$Lambda.0x01.run;Main.work:9", "Main.work:9 Main.main:3");
	check_summary("lower.name;x.y.z", "y.z lower.name");
	check_summary("", "");
}

static void recursion_counts_once_and_lines_do_not_split_a_method(void **state)
{
	struct fixture *fixture = *state;
	add_cpu(fixture, "A.main:1;A.fib:2;A.fib:3;A.fib:4", 30);
	add_cpu(fixture, "A.main:1;A.fib:2;A.log:9", 10);
	struct ranking ranking = finish(fixture, PROFILE_CPU);
	assert_false(ranking_methods(&ranking, &fixture->rows, &fixture->err));

	assert_int_equal(fixture->rows.count, 3);
	const struct ranked_method *fib = method_named(fixture, "A.fib");
	assert_ptr_equal(fib, table_row(&fixture->rows, 0));
	assert_int_equal(fib->self.weight, 30);
	assert_int_equal(fib->total.weight, 40);
	assert_int_equal(fib->total.samples, 2);
}

static void methods_that_only_call_another_are_not_notable(void **state)
{
	struct fixture *fixture = *state;
	add_cpu(fixture, "S.loop;java.lang.reflect.Method.invoke;A.copy;A.read;java.io.In.get", 50);
	add_cpu(fixture, "S.loop;java.lang.reflect.Method.invoke;A.copy;A.write", 48);
	add_cpu(fixture, "S.loop", 2);
	struct ranking ranking = finish(fixture, PROFILE_CPU);
	assert_false(ranking_methods(&ranking, &fixture->rows, &fixture->err));

	assert_false(method_named(fixture, "S.loop")->is_notable);
	assert_false(method_named(fixture, "java.io.In.get")->is_notable);
	assert_true(method_named(fixture, "A.copy")->is_notable);
	assert_true(method_named(fixture, "A.read")->is_notable);
}

static void wall_stacks_group_by_state_and_count_a_renamed_thread_once(void **state)
{
	struct fixture *fixture = *state;
	struct model *model = &fixture->raw.model;
	const thread_id threads[] = {build_thread(model, "pool-1", 1),
				     build_thread(model, "pool-1 busy", 1),
				     build_thread(model, "pool-2", 2)};
	struct sample sample = {.profile = PROFILE_WALL, .weight = 10, .state = STATE_BLOCKED};
	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		sample.thread = threads[i];
		build_sample(model, "A.get", sample);
	}
	sample.state = STATE_RUNNABLE;
	build_sample(model, "A.get", sample);
	struct ranking ranking = finish(fixture, PROFILE_WALL);
	assert_false(ranking_stacks(&ranking, &fixture->rows, &fixture->err));

	const struct ranked_stack *top = table_row(&fixture->rows, 0);
	assert_int_equal(fixture->rows.count, 2);
	assert_int_equal(top->state, STATE_BLOCKED);
	assert_int_equal(top->thread_count, 2);
	assert_int_equal(top->sum.weight, 30);

	AUTO_TABLE struct table apart = {0};
	ranking.by_thread = true;
	assert_false(ranking_stacks(&ranking, &apart, &fixture->err));
	assert_int_equal(apart.count, 4);
}

static void classes_rank_by_bytes_or_by_samples(void **state)
{
	struct fixture *fixture = *state;
	struct model *model = &fixture->raw.model;
	string_id large = model_intern(model, STRING_CLASS, "byte[]");
	string_id many = model_intern(model, STRING_CLASS, "Point");
	build_sample(model, "A.a",
		     (struct sample){.profile = PROFILE_ALLOC, .subject = many, .count = 9});
	build_sample(model, "A.a",
		     (struct sample){.profile = PROFILE_ALLOC, .subject = large, .weight = 99});
	struct ranking ranking = finish(fixture, PROFILE_ALLOC);

	assert_false(ranking_classes(&ranking, &fixture->rows, &fixture->err));
	assert_int_equal(((struct ranked_class *)fixture->rows.rows)->name, large);
	table_deinit(&fixture->rows);
	ranking.by_samples = true;
	assert_false(ranking_classes(&ranking, &fixture->rows, &fixture->err));
	assert_int_equal(((struct ranked_class *)fixture->rows.rows)->name, many);
}

static void random_stacks_are_all_accounted_for(void **state)
{
	static const char *const frames[] = {
		"java.util.Map.get", "a.b.C.d:1", "a.b.C.d:2", "native",
		"e.f.G.h",	     "i.j.K.l",	  "M.n"};
	struct fixture *fixture = *state;
	uint64_t seed = 2;
	for (int i = 0; i < 3000; i++) {
		AUTO_BUFFER struct buffer folded = {0};
		for (uint32_t depth = 1 + random_below(&seed, 20); depth; depth--)
			buffer_printf(&folded, "%s%s",
				      frames[random_below(&seed, COUNT_OF(frames))],
				      depth > 1 ? ";" : "");
		add_cpu(fixture, buffer_text(&folded), 1 + random_below(&seed, 1000));
	}
	struct ranking ranking = finish(fixture, PROFILE_CPU);
	int64_t whole = ranking_whole(&ranking).weight, in_stacks = 0, in_methods = 0;

	AUTO_TABLE struct table stacks = {0};
	assert_false(ranking_stacks(&ranking, &stacks, &fixture->err));
	for (uint32_t i = 0; i < stacks.count; i++) {
		const struct ranked_stack *stack = table_row(&stacks, i);
		assert_true(!i || stack[-1].sum.weight >= stack->sum.weight);
		in_stacks += stack->sum.weight;
	}
	assert_false(ranking_methods(&ranking, &fixture->rows, &fixture->err));
	for (uint32_t i = 0; i < fixture->rows.count; i++) {
		const struct ranked_method *method = table_row(&fixture->rows, i);
		assert_in_range(method->total.weight, method->self.weight, whole);
		in_methods += method->self.weight;
	}
	assert_int_equal(in_stacks, whole);
	assert_int_equal(in_methods, whole);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_summary_reaches_the_application_behind_the_jdk_and_a_library),
		WITH_FIXTURE(recursion_counts_once_and_lines_do_not_split_a_method),
		WITH_FIXTURE(methods_that_only_call_another_are_not_notable),
		WITH_FIXTURE(wall_stacks_group_by_state_and_count_a_renamed_thread_once),
		WITH_FIXTURE(classes_rank_by_bytes_or_by_samples),
		WITH_FIXTURE(random_stacks_are_all_accounted_for),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

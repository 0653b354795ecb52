#include <jansson.h>

#include "analysis/verdict/result.h"
#include "report/json.h"
#include "tests/unit/capture_builder.h"

#define SCENES 150
#define MOST_SAMPLES 600
#define TICK_NS (50 * NS_PER_MS)

struct habit {
	enum profile_kind profile;
	enum thread_state state;
	int64_t weight;
	const char *leaf;
};

static const struct habit habits[] = {
	{PROFILE_CPU, STATE_RUNNABLE, 4 * TICK_NS, "java.util.regex.Pattern.match"},
	{PROFILE_CPU, STATE_RUNNABLE, 4 * TICK_NS, "java.util.HashMap.get"},
	{PROFILE_ALLOC, STATE_RUNNABLE, 50000000, "java.util.Arrays.copyOf"},
	{PROFILE_WALL, STATE_BLOCKED, 20 * TICK_NS, "shop.Ledger.enter"},
	{PROFILE_WALL, STATE_TIMED_WAITING, 20 * TICK_NS, "java.lang.Thread.sleep"},
	{PROFILE_WALL, STATE_RUNNABLE, 20 * TICK_NS, "java.net.SocketInputStream.socketRead0"},
	{PROFILE_LOCK, STATE_BLOCKED, 20 * TICK_NS, "shop.Ledger.enter"},
};

struct draw {
	const struct habit *habit;
	uint32_t tick, thread, method, line, class;
};

/* Few places, and a sample's twin in another, so that many things weigh exactly the same. */
static uint32_t draw_scene(uint64_t seed, struct draw *draws)
{
	uint32_t count = 2 * (20 + random_below(&seed, MOST_SAMPLES / 2 - 20));
	uint32_t first = random_below(&seed, COUNT_OF(habits));
	uint32_t kinds = 1 + random_below(&seed, 3), twin = random_below(&seed, 4);
	for (uint32_t i = 0; i < count; i += 2) {
		draws[i].habit = &habits[(first + random_below(&seed, kinds)) % COUNT_OF(habits)];
		draws[i].tick = twin == 3 ? 0 : random_below(&seed, 180);
		draws[i].thread = 2 * random_below(&seed, 4);
		draws[i].method = draws[i].line = draws[i].class = 0;
		draws[i + 1] = draws[i];
		draws[i + 1].thread++;
		draws[i + 1].method = twin & 1;
		draws[i + 1].line = 1;
		draws[i + 1].class = twin / 2;
	}
	return count;
}

static void add_draw(struct model *model, const struct draw *draw)
{
	const struct habit *habit = draw->habit;
	char stack[256], thread[32];
	snprintf(stack, sizeof stack,
		 "java.lang.Thread.run;javax.servlet.http.HttpServlet.service;shop.Till.get;"
		 "shop.Till.step%u:%u;%s",
		 draw->method, 10 + draw->line, habit->leaf);
	snprintf(thread, sizeof thread, "till-%u", draw->thread);
	struct sample sample = {.time_ns = draw->tick * TICK_NS,
				.weight = habit->weight,
				.thread = build_thread(model, thread, 100 + draw->thread),
				.profile = (uint8_t)habit->profile,
				.state = (uint8_t)habit->state};
	if (habit->profile == PROFILE_WALL || habit->profile == PROFILE_LOCK)
		sample.span_ns = habit->weight;
	if (habit->profile == PROFILE_ALLOC || habit->profile == PROFILE_LOCK)
		sample.subject = model_intern(model, STRING_CLASS, draw->class ? "a.B" : "a.C");
	build_sample(model, stack, sample);
}

static json_t *findings_of(const struct draw *draws, uint32_t count, const struct roles *roles)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	for (uint32_t i = 0; i < count; i++)
		add_draw(&raw.model, &draws[i]);
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	AUTO_BUFFER struct buffer text = {0};
	struct error err;
	assert_false(analysis_result_init(&analysed, capture, &VIEW_WHOLE, roles, &err));
	assert_false(report_append_json(
		&analysed.verdict, &(struct json_extras){.profile = PROFILE_COUNT}, &text, &err));
	json_t *report = json_loads(buffer_text(&text), 0, NULL);
	json_t *findings = json_incref(json_object_get(report, "findings"));
	json_decref(report);
	return findings;
}

static void shuffle(struct draw *draws, uint32_t count, uint64_t seed)
{
	for (uint32_t i = count; i > 1; i--) {
		struct draw *other = &draws[random_below(&seed, i)], last = draws[i - 1];
		draws[i - 1] = *other;
		*other = last;
	}
}

static void findings_do_not_depend_on_the_order_of_samples(void **state)
{
	(void)state;
	AUTO_ROLES struct roles roles = {0};
	struct error err;
	assert_false(roles_init(&roles, &err));
	size_t found = 0;
	for (uint64_t seed = 1; seed <= SCENES; seed++) {
		struct draw draws[MOST_SAMPLES];
		uint32_t count = draw_scene(seed, draws);
		json_t *first = findings_of(draws, count, &roles);
		shuffle(draws, count, seed);
		json_t *second = findings_of(draws, count, &roles);
		if (!json_equal(first, second))
			fail_msg("seed %d:\n%s\n%s", (int)seed, json_dumps(first, 0),
				 json_dumps(second, 0));
		found += json_array_size(first);
		json_decref(first);
		json_decref(second);
	}
	assert_true(found >= SCENES / 2);
}

static void names_that_have_lost_their_middle_form_one_pool(void **state)
{
	(void)state;
	assert_int_equal(thread_pool_name_length("http-ni..exec-7"), strlen("http-ni.."));
	assert_int_equal(thread_pool_name_length("http-ni..xec-17"), strlen("http-ni.."));
	assert_int_equal(thread_pool_name_length("http-nio-8080-exec-17"),
			 strlen("http-nio-8080-exec-"));
}

static enum load_state regime_with_busy_thread(const char *name)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	build_sample(&raw.model, "thread_native_entry",
		     (struct sample){.weight = 9 * NS_PER_SECOND,
				     .count = 900,
				     .thread = build_thread(&raw.model, name, 7)});
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);
	AUTO_ROLES struct roles roles = {0};
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	struct error err;
	assert_false(roles_init(&roles, &err));
	assert_false(analysis_result_init(&analysed, capture, &VIEW_WHOLE, &roles, &err));
	return analysed.verdict.load_state;
}

static void a_collectors_thread_is_known_by_a_shortened_name(void **state)
{
	(void)state;
	assert_int_equal(regime_with_busy_thread("Shenand..eads#0"), LOAD_COLLECTING);
	assert_int_equal(regime_with_busy_thread("ShenWorker#0"), LOAD_COLLECTING);
	assert_int_not_equal(regime_with_busy_thread("Shenzhen-0"), LOAD_COLLECTING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(findings_do_not_depend_on_the_order_of_samples),
		cmocka_unit_test(names_that_have_lost_their_middle_form_one_pool),
		cmocka_unit_test(a_collectors_thread_is_known_by_a_shortened_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

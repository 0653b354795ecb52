#include <jansson.h>

#include "analysis/verdict/result.h"
#include "report/json.h"
#include "tests/unit/capture_builder.h"

#define CAPTURES 150
#define MOST_SAMPLES 600
#define TICK_NS (50 * NS_PER_MS)

struct sample_type {
	enum profile_kind profile;
	enum thread_state state;
	int64_t weight;
	const char *leaf;
};

static const struct sample_type sample_types[] = {
	{PROFILE_CPU, STATE_RUNNABLE, 4 * TICK_NS, "java.util.regex.Pattern.match"},
	{PROFILE_CPU, STATE_RUNNABLE, 4 * TICK_NS, "java.util.HashMap.get"},
	{PROFILE_ALLOC, STATE_RUNNABLE, 50000000, "java.util.Arrays.copyOf"},
	{PROFILE_WALL, STATE_BLOCKED, 20 * TICK_NS, "shop.Ledger.enter"},
	{PROFILE_WALL, STATE_TIMED_WAITING, 20 * TICK_NS, "java.lang.Thread.sleep"},
	{PROFILE_WALL, STATE_RUNNABLE, 20 * TICK_NS, "java.net.SocketInputStream.socketRead0"},
	{PROFILE_LOCK, STATE_BLOCKED, 20 * TICK_NS, "shop.Ledger.enter"},
};

struct random_sample {
	const struct sample_type *sample_type;
	uint32_t tick, thread, method, line, class;
};

/* Samples come in nearly equal pairs, so that many totals are exactly equal. */
static uint32_t generate_samples(uint64_t seed, struct random_sample *samples)
{
	uint32_t count = 2 * (20 + random_below(&seed, MOST_SAMPLES / 2 - 20));
	uint32_t first = random_below(&seed, COUNT_OF(sample_types));
	uint32_t kinds = 1 + random_below(&seed, 3), variation = random_below(&seed, 4);
	for (uint32_t i = 0; i < count; i += 2) {
		samples[i].sample_type = &sample_types[(first + random_below(&seed, kinds)) %
						       COUNT_OF(sample_types)];
		samples[i].tick = variation == 3 ? 0 : random_below(&seed, 180);
		samples[i].thread = 2 * random_below(&seed, 4);
		samples[i].method = samples[i].line = samples[i].class = 0;
		samples[i + 1] = samples[i];
		samples[i + 1].thread++;
		samples[i + 1].method = variation & 1;
		samples[i + 1].line = 1;
		samples[i + 1].class = variation / 2;
	}
	return count;
}

static void add_sample(struct model *model, const struct random_sample *random_sample)
{
	const struct sample_type *sample_type = random_sample->sample_type;
	char stack[256], thread[32];
	snprintf(stack, sizeof stack,
		 "java.lang.Thread.run;javax.servlet.http.HttpServlet.service;shop.Till.get;"
		 "shop.Till.step%u:%u;%s",
		 random_sample->method, 10 + random_sample->line, sample_type->leaf);
	snprintf(thread, sizeof thread, "till-%u", random_sample->thread);
	struct sample sample = {.time_ns = random_sample->tick * TICK_NS,
				.weight = sample_type->weight,
				.thread = build_thread(model, thread, 100 + random_sample->thread),
				.profile = (uint8_t)sample_type->profile,
				.state = (uint8_t)sample_type->state};
	if (sample_type->profile == PROFILE_WALL || sample_type->profile == PROFILE_LOCK)
		sample.span_ns = sample_type->weight;
	if (sample_type->profile == PROFILE_ALLOC || sample_type->profile == PROFILE_LOCK)
		sample.subject =
			model_intern(model, STRING_CLASS, random_sample->class ? "a.B" : "a.C");
	build_sample(model, stack, sample);
}

static json_t *findings_of(const struct random_sample *samples, uint32_t count,
			   const struct roles *roles)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	for (uint32_t i = 0; i < count; i++)
		add_sample(&raw.model, &samples[i]);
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

static void shuffle(struct random_sample *samples, uint32_t count, uint64_t seed)
{
	for (uint32_t i = count; i > 1; i--) {
		struct random_sample *other = &samples[random_below(&seed, i)],
				     last = samples[i - 1];
		samples[i - 1] = *other;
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
	for (uint64_t seed = 1; seed <= CAPTURES; seed++) {
		struct random_sample samples[MOST_SAMPLES];
		uint32_t count = generate_samples(seed, samples);
		json_t *first = findings_of(samples, count, &roles);
		shuffle(samples, count, seed);
		json_t *second = findings_of(samples, count, &roles);
		if (!json_equal(first, second))
			fail_msg("seed %d:\n%s\n%s", (int)seed, json_dumps(first, 0),
				 json_dumps(second, 0));
		found += json_array_size(first);
		json_decref(first);
		json_decref(second);
	}
	assert_true(found >= CAPTURES / 2);
}

static void names_that_the_kernel_has_shortened_form_one_pool(void **state)
{
	(void)state;
	assert_int_equal(thread_pool_name_length("http-ni..exec-7"), strlen("http-ni.."));
	assert_int_equal(thread_pool_name_length("http-ni..xec-17"), strlen("http-ni.."));
	assert_int_equal(thread_pool_name_length("http-nio-8080-exec-17"),
			 strlen("http-nio-8080-exec-"));
}

static enum load_state load_state_with_busy_thread(const char *name)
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

static void a_gc_thread_is_known_by_a_shortened_name(void **state)
{
	(void)state;
	assert_int_equal(load_state_with_busy_thread("Shenand..eads#0"), LOAD_COLLECTING);
	assert_int_equal(load_state_with_busy_thread("ShenWorker#0"), LOAD_COLLECTING);
	assert_int_not_equal(load_state_with_busy_thread("Shenzhen-0"), LOAD_COLLECTING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(findings_do_not_depend_on_the_order_of_samples),
		cmocka_unit_test(names_that_the_kernel_has_shortened_form_one_pool),
		cmocka_unit_test(a_gc_thread_is_known_by_a_shortened_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

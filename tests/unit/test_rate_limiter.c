/* The share of events that is sampled, for a simulated stream of events. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/shared/rate_limiter.h"

#define ENOUGH_PER_SECOND 300
#define STEP_NS (10 * MILLISECOND)

struct stream {
	struct rate_limiter limiter;
	int64_t now_ns;
	int64_t unsampled;
};

static void start(struct stream *stream)
{
	*stream = (struct stream){0};
	rate_limiter_init(&stream->limiter, ENOUGH_PER_SECOND, 0);
}

/* Returns the number of samples. */
static int64_t run(struct stream *stream, int64_t events_per_second, int64_t seconds)
{
	int64_t samples = 0;
	for (int64_t step = 0; step < seconds * SECOND / STEP_NS; step++) {
		stream->unsampled += events_per_second * STEP_NS / SECOND;
		for (; stream->unsampled >= stream->limiter.divisor; samples++) {
			stream->unsampled -= stream->limiter.divisor;
			rate_limiter_count_sample(&stream->limiter);
		}
		stream->now_ns += STEP_NS;
		rate_limiter_adjust(&stream->limiter, stream->now_ns);
	}
	return samples;
}

static void few_events_are_all_sampled(void **state)
{
	(void)state;
	struct stream stream;
	start(&stream);
	assert_int_equal(run(&stream, 400, 10), 4000);
}

static void many_events_give_about_enough_samples_from_the_first_second(void **state)
{
	(void)state;
	for (int64_t rate = 1000; rate < 4000000; rate *= 3) {
		struct stream stream;
		start(&stream);
		assert_in_range(run(&stream, rate, 1), 250, 900);
		assert_in_range(run(&stream, rate, 10), 2500, 3500);
	}
}

static void every_event_is_sampled_again_a_second_after_a_burst(void **state)
{
	(void)state;
	struct stream stream;
	start(&stream);
	run(&stream, 100000000, 1);
	assert_int_equal(stream.limiter.divisor, RATE_LIMITER_MAX_DIVISOR);
	run(&stream, 0, 1);
	assert_int_equal(stream.limiter.divisor, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_events_are_all_sampled),
		cmocka_unit_test(many_events_give_about_enough_samples_from_the_first_second),
		cmocka_unit_test(every_event_is_sampled_again_a_second_after_a_burst),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

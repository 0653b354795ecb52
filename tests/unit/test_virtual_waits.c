#include "collectors/session/vthread_waits.h"
#include "tests/unit/capture_builder.h"

#define LENGTH_NS (8 * NS_PER_SECOND)
#define ROUNDS 10

enum {
	UNREADABLE,
	STUCK,	  /* in the first two listings; any others are empty */
	PASSING,  /* in the first */
	REPORTED, /* in the first two, and known to the agent */
	PARKED,	  /* at a lock of java.util.concurrent, in the first */
	PINNED,
	PINNED_BRIEFLY,
	PINNED_AND_REPORTED,
	THREADS_END,
};

/* A thread's kernel id stands in for its name. */
static void list_thread(struct model *model, struct dump *dump, uint32_t id)
{
	struct dump_thread row = {.thread = model_intern_thread(model, 0, id),
				  .java_id = id,
				  .state = id == PARKED ? STATE_WAITING : STATE_BLOCKED,
				  .flags = DUMP_THREAD_VIRTUAL};
	struct dump_lock lock = {
		.object = 1,
		.class_name = model_intern(model, STRING_CLASS,
					   "java.util.concurrent.locks.ReentrantLock$FairSync"),
		.kind = id == PARKED ? LOCK_PARKED_ON : LOCK_ENTERING};
	model_add_dump_lock(model, model_add_dump_thread(model, dump, &row), &lock);
}

static void pin(struct vthread_waits *waits, struct model *model, uint32_t id, uint32_t rounds)
{
	struct sample seen = {.thread = model_intern_thread(model, 0, id), .profile = PROFILE_LOCK};
	while (rounds--)
		vthread_waits_note_pinned(waits, id, &seen);
}

/* `expected` has the seconds that each thread comes to have waited, as one digit each. */
static void check(enum vthread_reports reports, uint32_t listings, const char *expected)
{
	struct model model;
	struct vthread_waits waits;
	model_init(&model);
	vthread_waits_init(&waits);
	model.profiles[PROFILE_LOCK] = (struct profile){.taken = true, .duration_ns = LENGTH_NS};
	for (uint32_t i = 0; i < listings; i++) {
		struct dump *dump = model_add_dump(&model, i * LENGTH_NS / 4);
		for (uint32_t id = STUCK; id <= PARKED; id++)
			if (i == 0 || (i == 1 && (id == STUCK || id == REPORTED)))
				list_thread(&model, dump, id);
		vthread_waits_note_listing(&waits, &model, dump->time_ns);
	}
	list_thread(&model, model_add_dump(&model, LENGTH_NS - 1), PARKED);
	vthread_waits_note_listing(&waits, &model, LENGTH_NS + 1);

	waits.reports = reports;
	waits.rounds = ROUNDS;
	if (reports != REPORTS_NONE) {
		pin(&waits, &model, PINNED, ROUNDS - 1);
		pin(&waits, &model, PINNED_BRIEFLY, 2);
		pin(&waits, &model, UNREADABLE, ROUNDS);
		pin(&waits, &model, PINNED_AND_REPORTED, ROUNDS);
		vthread_waits_note_reported(&waits, REPORTED);
		vthread_waits_note_reported(&waits, PINNED_AND_REPORTED);
	}
	vthread_waits_fill_in(&waits, &model);

	int64_t waited_ns[THREADS_END] = {0};
	for (uint32_t i = 0; i < model.samples.count; i++) {
		const struct sample *sample = model_sample(&model, i);
		assert_true(sample->time_ns >= 0 && sample->time_ns + sample->span_ns <= LENGTH_NS);
		waited_ns[model_thread(&model, sample->thread)->tid] += sample->weight;
	}
	assert_int_equal(waited_ns[UNREADABLE], 0);
	for (uint32_t id = STUCK; id < THREADS_END; id++)
		assert_int_equal(waited_ns[id], (expected[id - STUCK] - '0') * NS_PER_SECOND);
	vthread_waits_deinit(&waits);
	model_deinit(&model);
}

static void without_an_agent_each_listing_stands_for_its_part(void **state)
{
	(void)state;
	check(REPORTS_NONE, 2, "8484000");
	check(REPORTS_NONE, 4, "4242000");
	check(REPORTS_NONE, 0, "0000000");
}

static void what_the_agent_has_reported_is_not_counted_again(void **state)
{
	(void)state;
	check(REPORTS_ALL, 2, "8004800");
	check(REPORTS_ALL, 1, "8808800");
}

static void one_listing_proves_nothing_where_waits_were_passed_over(void **state)
{
	(void)state;
	check(REPORTS_SOME, 2, "8004800");
	check(REPORTS_SOME, 1, "0008800");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_an_agent_each_listing_stands_for_its_part),
		cmocka_unit_test(what_the_agent_has_reported_is_not_counted_again),
		cmocka_unit_test(one_listing_proves_nothing_where_waits_were_passed_over),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Thread dumps that are built in memory: their deadlocks, and the round trip through text. */
#include "core/clock.h"
#include "tests/unit/gate_helpers.h"

static void add_lock(struct model *model, struct dump_thread *thread, enum dump_lock_kind kind,
		     uint64_t object)
{
	struct dump_lock lock = {.kind = (uint8_t)kind,
				 .object = object,
				 .class_name = model_intern(model, STRING_CLASS, "shop.Till")};
	model_add_dump_lock(model, thread, &lock);
}

static void add_thread(struct model *model, enum dump_lock_kind holds, uint64_t held,
		       enum dump_lock_kind awaits, uint64_t awaited)
{
	struct dump_thread *thread =
		model_add_dump_thread(model, model_last_dump(model), &(struct dump_thread){0});
	add_lock(model, thread, holds, held);
	add_lock(model, thread, awaits, awaited);
}

static void a_cycle_is_found_once_and_without_threads_blocked_behind_it(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	struct dump *dump = model_add_dump(model, 0);
	add_thread(model, LOCK_HELD, 9, LOCK_ENTERING, 1); /* blocked behind the cycle */
	add_thread(model, LOCK_HELD, 1, LOCK_PARKED_ON, 2);
	add_thread(model, LOCK_SYNCHRONIZER, 2, LOCK_ENTERING, 1);
	add_thread(model, LOCK_SYNCHRONIZER, 3, LOCK_PARKED_ON, 3); /* not reentrant */
	add_thread(model, LOCK_HELD, 4, LOCK_REENTERING, 4);	    /* wait() has released it */
	add_thread(model, LOCK_HELD, 5, LOCK_WAITING_ON, 6);	    /* needs no lock yet */
	add_thread(model, LOCK_HELD, 6, LOCK_ENTERING, 5);

	struct error err;
	for (int round = 0; round < 2; round++) {
		assert_int_equal(model_find_deadlocks(model, dump, &err), 0);
		assert_int_equal(dump->deadlock_count, 2);
		assert_int_equal(dump->wait_count, 3);
	}
	static const uint32_t steps[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 3, 3}};
	for (uint32_t i = 0; i < COUNT_OF(steps); i++) {
		const struct dump_wait *wait = model_dump_wait(model, dump, i);
		assert_int_equal(wait->deadlock, steps[i][0]);
		assert_int_equal(wait->waiter, steps[i][1]);
		assert_int_equal(wait->holder, steps[i][2]);
	}
}

static void a_full_table_counts_what_is_lost(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	for (int i = 0; i < DUMPS_MAX_ROWS; i++)
		assert_non_null(model_add_dump(&raw.model, i));
	struct dump *dump = model_add_dump(&raw.model, 0);
	assert_null(model_add_dump_thread(&raw.model, dump, &(struct dump_thread){0}));
	assert_int_equal(model_overflow(&raw.model), 1);
}

#define PICK(seed, texts) (texts)[random_below(seed, COUNT_OF(texts))]

static string_id random_name(struct model *model, uint64_t *seed)
{
	static const char *const pieces[] = {"a",
					     " ",
					     "\"",
					     "\n",
					     "\\",
					     "n",
					     "\t",
					     "\r",
					     "\\u001b",
					     "\x1b[2J",
					     "😀",
					     "\":",
					     "\" #1 tid=0x1 nid=1 runnable\n\n"};
	AUTO_BUFFER struct buffer name = {0};
	for (uint32_t count = random_below(seed, 5); count; count--)
		buffer_append_text(&name, PICK(seed, pieces));
	return model_intern(model, STRING_THREAD_NAME, buffer_text(&name));
}

static stack_id random_stack(struct model *model, uint64_t *seed, uint32_t depth)
{
	static const char *const symbols[] = {"", "read", "os::park(long) const", "f<a, b>()"};
	static const char *const libraries[] = {"", "/lib (old)/libc.so.6"};
	static const char *const classes[] = {"Till", "a.Till$$Lambda/0x01", "a.Till$1"};
	static const char *const files[] = {"", "Till.java", "/srv/a b/c.js"};
	static const char *const modules[] = {"", "java.base@25+1"};
	stack_id stack = random_below(seed, 4) ? 0 : model_broken_root(model, "not walkable");
	for (; depth; depth--) {
		struct frame frame = {.kind = random_below(seed, FRAME_BROKEN)};
		if (frame.kind == FRAME_JAVA) {
			frame.class_name = model_intern(model, STRING_CLASS, PICK(seed, classes));
			frame.name = model_intern(model, STRING_METHOD, "<init>");
			frame.file = model_intern(model, STRING_SOURCE_FILE, PICK(seed, files));
			frame.module = model_intern(model, STRING_MODULE, PICK(seed, modules));
			frame.line = (int32_t)random_below(seed, 3);
		} else {
			frame.name = model_intern(model, STRING_SYMBOL, PICK(seed, symbols));
			frame.module = model_intern(model, STRING_PATH, PICK(seed, libraries));
		}
		stack = model_push_frame(model, stack, model_intern_frame(model, &frame));
	}
	return stack;
}

static void add_random_thread(struct model *model, struct dump *dump, uint64_t *seed)
{
	uint32_t depth = 1 + random_below(seed, 5), number = dump->thread_count + 1;
	bool is_virtual = !random_below(seed, 4);
	struct dump_thread row = {
		.thread = model_intern_thread(model, random_name(model, seed),
					      is_virtual ? 0 : number),
		.stack = random_stack(model, seed, depth),
		.state = (uint8_t)random_below(seed, STATE_TERMINATED + 1),
		.flags = DUMP_THREAD_HAS_CPU | (is_virtual ? DUMP_THREAD_VIRTUAL : 0),
		.java_id = number,
		.cpu_ns = random_below(seed, 1000000) * (10 * NS_PER_US),
	};
	struct dump_thread *thread = model_add_dump_thread(model, dump, &row);
	model_describe_dump_thread(model, thread);
	for (uint32_t count = random_below(seed, 4); count; count--) {
		struct dump_lock lock = {.object = 1 + random_below(seed, 4),
					 .class_name = model_intern(model, STRING_CLASS, "[I"),
					 .depth = random_below(seed, depth),
					 .kind = (uint8_t)random_below(seed, LOCK_CLASS_INIT)};
		model_add_dump_lock(model, thread, &lock);
	}
}

#define ASSERT_SAME_TEXT(field)                                                                    \
	assert_string_equal(model_text(ours, a->field), model_text(theirs, b->field))

static void assert_same_stack(const struct model *ours, stack_id our_stack,
			      const struct model *theirs, stack_id their_stack)
{
	while (our_stack || their_stack) {
		const struct frame *a = model_frame(ours, model_stack(ours, our_stack)->frame);
		const struct frame *b =
			model_frame(theirs, model_stack(theirs, their_stack)->frame);
		assert_int_equal(a->kind, b->kind);
		assert_int_equal(a->line, b->line);
		ASSERT_SAME_TEXT(class_name);
		ASSERT_SAME_TEXT(name);
		ASSERT_SAME_TEXT(file);
		ASSERT_SAME_TEXT(module);
		our_stack = model_stack(ours, our_stack)->parent;
		their_stack = model_stack(theirs, their_stack)->parent;
	}
}

static void assert_same_thread(const struct model *ours, const struct model *theirs, uint32_t index)
{
	const struct dump_thread *a = model_dump_thread(ours, model_dump(ours, 0), index);
	const struct dump_thread *b = model_dump_thread(theirs, model_dump(theirs, 0), index);
	assert_string_equal(gated_thread_name(ours, index), gated_thread_name(theirs, index));
	assert_int_equal(model_thread(ours, a->thread)->tid, model_thread(theirs, b->thread)->tid);
	assert_int_equal(a->flags, b->flags);
	assert_int_equal(a->state, b->state);
	assert_int_equal(a->cpu_ns, b->cpu_ns);
	ASSERT_SAME_TEXT(status);
	ASSERT_SAME_TEXT(state_detail);
	assert_same_stack(ours, a->stack, theirs, b->stack);
	assert_int_equal(a->lock_count, b->lock_count);
	for (uint32_t i = 0; i < a->lock_count; i++) {
		assert_int_equal(model_dump_lock(ours, a, i)->kind,
				 model_dump_lock(theirs, b, i)->kind);
		assert_int_equal(model_dump_lock(ours, a, i)->depth,
				 model_dump_lock(theirs, b, i)->depth);
	}
}

static void what_is_printed_parses_to_the_same(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer printed = {0};
	uint64_t seed = 3;
	uint32_t deadlocks = 0;
	for (int round = 0; round < 300; round++) {
		struct raw_capture raw;
		raw_capture_init(&raw);
		struct dump *dump = model_add_dump(&raw.model, 0);
		for (int i = 0; i < 8; i++)
			add_random_thread(&raw.model, dump, &seed);
		struct error err;
		assert_int_equal(model_find_deadlocks(&raw.model, dump, &err), 0);
		deadlocks += dump->deadlock_count;

		AUTO_CAPTURE struct capture *built = gated(&raw, false);
		assert_null(strpbrk(gated_print(built, &printed), "\x1b\r"));
		AUTO_CAPTURE struct capture *parsed = gated_dump(buffer_text(&printed), false);
		const struct dump *again = model_dump(capture_model(parsed), 0);
		assert_int_equal(again->withheld_lines, 0);
		assert_int_equal(again->thread_count, dump->thread_count);
		assert_int_equal(again->deadlock_count, dump->deadlock_count);
		assert_int_equal(again->wait_count, dump->wait_count);
		for (uint32_t i = 0; i < dump->thread_count; i++)
			assert_same_thread(capture_model(built), capture_model(parsed), i);
	}
	assert_true(deadlocks > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cycle_is_found_once_and_without_threads_blocked_behind_it),
		cmocka_unit_test(a_full_table_counts_what_is_lost),
		cmocka_unit_test(what_is_printed_parses_to_the_same),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

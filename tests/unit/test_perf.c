#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arch/arch.h"
#include "collectors/perf/waits.h"
#include "proc/sleep.h"

#define PID 7
#define US NS_PER_US
#define MS NS_PER_MS

static void append_words(struct buffer *out, const uint64_t *words, size_t count)
{
	buffer_append(out, words, count * sizeof *words);
}

static void build_sample(struct buffer *out, uint32_t pid, uint64_t filled)
{
	buffer_append(out, &(struct perf_event_header){.type = PERF_RECORD_SAMPLE},
		      sizeof(struct perf_event_header));
	const uint64_t start[] = {pid | UINT64_C(9) << 32, 1000,  3,
				  PERF_CONTEXT_KERNEL,	   0x110, 0x220,
				  PERF_SAMPLE_REGS_ABI_64};
	append_words(out, start, COUNT_OF(start));
	for (int i = 0; i < __builtin_popcountll(arch_perf_register_mask); i++)
		append_words(out, &(uint64_t){0x7000}, 1);
	const uint64_t stack[] = {16, 41, 42, filled};
	append_words(out, stack, COUNT_OF(stack));
}

static enum perf_record_kind parse(const struct buffer *bytes, size_t length,
				   struct perf_record *record)
{
	perf_record_parse(cursor_over(bytes->data, length), PID, record);
	return record->kind;
}

static void a_sample_has_its_kernel_frames_and_the_filled_part_of_its_stack(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer bytes = {0};
	struct perf_record record;
	build_sample(&bytes, PID, 8);
	assert_int_equal(parse(&bytes, bytes.length, &record), PERF_STACK_SAMPLE);
	assert_int_equal(record.host_tid, 9);
	assert_int_equal(record.time_ns, 1000);
	assert_int_equal(record.kernel_frame_count, 2);
	assert_int_equal(record.kernel_frames[0], 0x110);
	assert_int_equal(record.kernel_frames[1], 0x21f);
	uint64_t word;
	assert_true(snapshot_word(&record.snapshot, 0x7000, &word) && word == 41);
	assert_false(snapshot_word(&record.snapshot, 0x7008, &word) ||
		     record.snapshot.is_truncated);
	for (size_t length = 0; length < bytes.length; length++)
		assert_int_equal(parse(&bytes, length, &record), PERF_OTHER);
}

static void a_foreign_or_overfull_sample_is_no_sample(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer foreign = {0};
	AUTO_BUFFER struct buffer overfull = {0};
	struct perf_record record;
	build_sample(&foreign, PID + 1, 8);
	build_sample(&overfull, PID, 24);
	assert_true(
		perf_record_is_foreign(cursor_over(foreign.data, PERF_RECORD_PREFIX_BYTES), PID));
	assert_int_equal(parse(&foreign, foreign.length, &record), PERF_OTHER);
	assert_int_equal(parse(&overfull, overfull.length, &record), PERF_OTHER);
}

static void check_symbol(const struct kernel_symbols *symbols, uint64_t address, const char *name,
			 const char *module)
{
	struct model model;
	model_init(&model);
	const struct frame *frame =
		model_frame(&model, kernel_symbols_frame(symbols, address, &model));
	assert_int_equal(frame->kind, FRAME_KERNEL);
	assert_string_equal(model_text(&model, frame->name), name);
	assert_string_equal(model_text(&model, frame->module), module);
	model_deinit(&model);
}

static void kallsyms_is_read_in_pieces_of_any_size(void **state)
{
	(void)state;
	const char text[] = "0000000000000000 T hidden\n"
			    "0000000000009000 t nfs_read.isra.0\t[nfs]\n"
			    "00000000000000f0 T __pfx_vfs_read\n"
			    "0000000000000100 T vfs_read\n"
			    "0000000000000180 D a_variable\n";
	struct kernel_symbols symbols;
	kernel_symbols_init(&symbols);
	for (size_t i = 0; text[i]; i++)
		kernel_symbols_parse(&symbols, text + i, 1);
	kernel_symbols_complete(&symbols);
	check_symbol(&symbols, 0xff, "", "");
	check_symbol(&symbols, 0x100, "vfs_read", "vmlinux");
	check_symbol(&symbols, 0x190, "vfs_read", "vmlinux");
	check_symbol(&symbols, 0x9010, "nfs_read", "nfs");
	check_symbol(&symbols, 0x900000, "", "");
	kernel_symbols_deinit(&symbols);
}

static void a_thread_sleeps_in_a_system_call_or_outside_one_or_runs(void **state)
{
	(void)state;
	struct syscall_state call;
	assert_true(sleep_parse_syscall("202 0x1 0x2 0x3 0x4 0x5 0x6 0x7ff0 0x4010\n", &call));
	assert_true(call.number == 202 && call.top.sp == 0x7ff0 && call.top.pc == 0x4010);
	assert_true(sleep_parse_syscall("-1 0x7ff0 0x4010\n", &call));
	assert_true(call.number == NO_SYSCALL && call.top.sp == 0x7ff0);
	assert_false(sleep_parse_syscall("running\n", &call));
	assert_false(sleep_parse_syscall("-1 0x0 0x0\n", &call));
	assert_null(arch_syscall_name(NO_SYSCALL));
}

/* By the user's stack; 0 for waits without one. */
struct totals {
	int64_t weight[4];
	uint64_t count[4];
	int64_t ready_ns;
};

static void add_to_totals(void *context, struct sample *sample, uint32_t thread,
			  const struct perf_stack *stack)
{
	(void)thread;
	struct totals *totals = context;
	totals->weight[stack ? stack->user : 0] += sample->weight;
	totals->count[stack ? stack->user : 0] += sample->count;
	totals->ready_ns += sample->state == STATE_RUNNABLE ? sample->weight : 0;
}

static int64_t add_wait(struct off_cpu_waits *waits, int64_t time_ns, int64_t span_ns,
			stack_id stack)
{
	if (stack)
		off_cpu_waits_set_stack(waits, 1, (struct perf_stack){stack, TABLE_NONE});
	off_cpu_waits_switch_out(waits, 1, time_ns, false);
	off_cpu_waits_switch_in(waits, 1, time_ns + span_ns);
	return time_ns + span_ns + 10 * US;
}

static void sampled_waits_stand_only_for_waits_of_a_similar_length(void **state)
{
	(void)state;
	struct off_cpu_waits waits;
	off_cpu_waits_init(&waits);
	int64_t time_ns = 0;
	for (int i = 0; i < 1000; i++)
		time_ns = add_wait(&waits, time_ns, MS, i % 333 ? 0 : 1);
	time_ns = add_wait(&waits, time_ns, 50 * MS, 2);
	time_ns = add_wait(&waits, time_ns, 60 * MS, 0);
	time_ns = add_wait(&waits, time_ns, 9000 * MS, 0);
	off_cpu_waits_set_stack(&waits, 1, (struct perf_stack){3, TABLE_NONE});
	off_cpu_waits_switch_out(&waits, 1, time_ns, true);

	struct totals totals = {0};
	off_cpu_waits_finish(&waits, time_ns + MS, add_to_totals, &totals);
	const struct totals expected = {{9000 * MS, 1000 * MS, 110 * MS, MS}, {1, 1000, 2, 1}, MS};
	assert_memory_equal(&totals, &expected, sizeof totals);
	off_cpu_waits_deinit(&waits);
}

static void a_wait_whose_end_may_be_lost_is_not_counted(void **state)
{
	(void)state;
	struct off_cpu_waits waits;
	off_cpu_waits_init(&waits);
	off_cpu_waits_set_stack(&waits, 1, (struct perf_stack){1, TABLE_NONE});
	off_cpu_waits_switch_out(&waits, 1, 0, false);
	off_cpu_waits_forget_open(&waits);
	off_cpu_waits_switch_in(&waits, 1, 500 * MS);
	add_wait(&waits, 600 * MS, MS, 0);

	struct totals totals = {0};
	off_cpu_waits_finish(&waits, 1000 * MS, add_to_totals, &totals);
	const struct totals expected = {{MS}, {1}, 0};
	assert_memory_equal(&totals, &expected, sizeof totals);
	off_cpu_waits_deinit(&waits);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_has_its_kernel_frames_and_the_filled_part_of_its_stack),
		cmocka_unit_test(a_foreign_or_overfull_sample_is_no_sample),
		cmocka_unit_test(kallsyms_is_read_in_pieces_of_any_size),
		cmocka_unit_test(a_thread_sleeps_in_a_system_call_or_outside_one_or_runs),
		cmocka_unit_test(sampled_waits_stand_only_for_waits_of_a_similar_length),
		cmocka_unit_test(a_wait_whose_end_may_be_lost_is_not_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* All that jdiag parses of the kernel's own output: perf records, kallsyms and a thread's syscall.
 */
#include "proc/kernel_symbols.h"
#include "proc/perf/records.h"
#include "proc/sleep.h"

#define PID 7

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_record(const uint8_t *data, size_t size)
{
	struct perf_record record;
	perf_record_parse(cursor_over(data, size), PID, &record);
	if (record.kind == PERF_THREAD_NAME && record.name[sizeof record.name - 1])
		abort();
	if (record.kind != PERF_STACK_SAMPLE)
		return;
	const struct snapshot *snapshot = &record.snapshot;
	if (perf_record_is_foreign(cursor_over(data, size), PID) ||
	    record.kernel_frame_count > PERF_MAX_KERNEL_FRAMES ||
	    (snapshot->stack_bytes &&
	     (snapshot->stack < data || snapshot->stack + snapshot->stack_bytes > data + size)))
		abort();
}

static void parse_symbols(const uint8_t *data, size_t size)
{
	struct model model;
	struct kernel_symbols symbols;
	model_init(&model);
	kernel_symbols_init(&symbols);
	kernel_symbols_parse(&symbols, data, size / 2);
	kernel_symbols_parse(&symbols, data + size / 2, size - size / 2);
	kernel_symbols_complete(&symbols);
	for (uint64_t address = 0; address < 0x1000; address += 0x100)
		kernel_symbols_frame(&symbols, address, &model);
	kernel_symbols_deinit(&symbols);
	model_deinit(&model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	parse_record(data, size);
	parse_symbols(data, size);
	AUTO_BUFFER struct buffer text = {0};
	buffer_append(&text, data, size);
	sleep_parse_syscall(buffer_text(&text), &(struct syscall_state){0});
	return 0;
}

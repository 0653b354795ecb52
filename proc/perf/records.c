#include "proc/perf/records.h"

#include <sys/param.h>

#include "arch/arch.h"

/* What `sample_id_all` adds to the end of every record except a sample. */
struct sample_id {
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
};

bool perf_record_is_foreign(struct cursor prefix, uint32_t pid)
{
	struct perf_event_header header;
	cursor_copy(&prefix, &header, sizeof header);
	return header.type == PERF_RECORD_SAMPLE && cursor_le(&prefix, sizeof pid) != pid;
}

static bool read_id(struct cursor *bytes, uint32_t pid, struct perf_record *record)
{
	struct sample_id id;
	cursor_copy(bytes, &id, sizeof id);
	record->host_tid = id.tid;
	record->time_ns = (int64_t)id.time_ns;

	/* A thread that is exiting has lost its id. */
	return !bytes->failed && id.pid == pid && id.tid != UINT32_MAX && id.time_ns <= INT64_MAX;
}

static bool read_trailing_id(struct cursor bytes, uint32_t pid, struct perf_record *record)
{
	cursor_bytes(&bytes, bytes.left - sizeof(struct sample_id));
	return read_id(&bytes, pid, record);
}

static void read_kernel_frames(struct cursor *bytes, struct perf_record *record)
{
	record->kernel_frame_count = 0;
	for (uint64_t count = cursor_le(bytes, 8); count && !bytes->failed; count--) {
		uint64_t address = cursor_le(bytes, 8);
		size_t depth = record->kernel_frame_count;

		/* The highest values mark where the kernel's and the user's frames begin. */
		if (address && address < PERF_CONTEXT_MAX && depth < PERF_MAX_KERNEL_FRAMES)
			record->kernel_frames[record->kernel_frame_count++] = address - (depth > 0);
	}
}

/* The kernel reserves a fixed size for the stack, and fills it until it meets an absent page. */
static void read_snapshot(struct cursor *bytes, struct snapshot *snapshot)
{
	uint64_t words[64] = {0};
	size_t word_count = (size_t)__builtin_popcountll(arch_perf_register_mask);
	uint64_t abi = cursor_le(bytes, 8);
	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		cursor_copy(bytes, words, word_count * sizeof *words);
	uint64_t reserved = cursor_le(bytes, 8);
	const uint8_t *stack = cursor_bytes(bytes, reserved);
	uint64_t filled = reserved ? cursor_le(bytes, 8) : 0;
	if (filled > reserved)
		cursor_fail(bytes);

	*snapshot = (struct snapshot){0};
	if (abi != PERF_SAMPLE_REGS_ABI_64 || bytes->failed)
		return;
	struct arch_regs regs = arch_regs_from_perf(words);
	snapshot_set_regs(snapshot, &regs);
	snapshot->stack_address = regs.sp;
	snapshot->stack = stack;
	snapshot->stack_bytes = filled;
	snapshot->is_truncated = filled == reserved;
}

static bool read_sample(struct cursor bytes, uint32_t pid, struct perf_record *record)
{
	if (!read_id(&bytes, pid, record))
		return false;
	read_kernel_frames(&bytes, record);
	read_snapshot(&bytes, &record->snapshot);
	return !bytes.failed;
}

/* The trailing id is that of the thread which set the name, and which may be another one. */
static bool read_name(struct cursor bytes, uint32_t pid, struct perf_record *record)
{
	bool is_own = cursor_le(&bytes, 4) == pid;
	uint32_t tid = (uint32_t)cursor_le(&bytes, 4);
	if (!is_own || !read_trailing_id(bytes, pid, record))
		return false;
	record->host_tid = tid;
	memset(record->name, 0, sizeof record->name);
	memcpy(record->name, bytes.at,
	       strnlen((const char *)bytes.at,
		       MIN(bytes.left - sizeof(struct sample_id), sizeof record->name - 1)));
	return true;
}

void perf_record_parse(struct cursor bytes, uint32_t pid, struct perf_record *record)
{
	struct perf_event_header header;
	cursor_copy(&bytes, &header, sizeof header);
	record->kind = PERF_OTHER;
	switch (header.type) {
	case PERF_RECORD_SAMPLE:
		if (read_sample(bytes, pid, record))
			record->kind = PERF_STACK_SAMPLE;
		break;
	case PERF_RECORD_COMM:
		if (read_name(bytes, pid, record))
			record->kind = PERF_THREAD_NAME;
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->is_preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		if (read_trailing_id(bytes, pid, record))
			record->kind = header.misc & PERF_RECORD_MISC_SWITCH_OUT ? PERF_SWITCH_OUT
										 : PERF_SWITCH_IN;
		break;
	case PERF_RECORD_LOST:
		cursor_le(&bytes, 8); /* the event's id */
		record->lost = cursor_le(&bytes, 8);
		if (!bytes.failed && record->lost <= UINT32_MAX)
			record->kind = PERF_LOST_RECORDS;
		break;
	default:
		break;
	}
}

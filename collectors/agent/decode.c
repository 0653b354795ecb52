#include "collectors/agent/decode.h"

#include "core/model/java_names.h"

static const char *reason_for(int failure)
{
	static const char *const agct_results[] = {
		"native frames not unwound",
		"class load events off",
		"during garbage collection",
		"unknown frame outside Java",
		"not walkable outside Java",
		"unknown Java frame",
		"Java frame not walkable",
		"unknown thread state",
		"thread exiting",
		"deoptimising",
		"at a safepoint",
	};
	if (failure == FAILURE_NOT_SAMPLED)
		return "not sampled";
	if (failure == FAILURE_NOT_TRIED)
		return "Java frames not walked";
	if (failure == FAILURE_UNSAFE)
		return "unsafe to walk";
	return failure <= 0 && -failure < (int)COUNT_OF(agct_results) ? agct_results[-failure]
								      : "unknown";
}

static struct snapshot snapshot_of(const struct record_sample *record, const uint8_t *stack)
{
	const struct protocol_registers *registers = &record->registers;
	return (struct snapshot){
		.top = {registers->pc, registers->sp, registers->fp},
		.rax = registers->rax,
		.rbx = registers->rbx,
		.r13 = registers->r13,
		.anchor = {record->anchor.pc, record->anchor.sp, record->anchor.fp},
		.is_cut = record->is_cut,
		.stack_address = record->stack_address,
		.stack = stack,
		.stack_bytes = record->stack_bytes,
	};
}

static draft_id read_agent_stack(struct samples *samples, const struct record_sample *record,
				 struct cursor frames, const struct snapshot *snapshot)
{
	struct stack_reader *reader = &samples->run->stacks;
	draft_id draft = drafts_read(&samples->drafts, &frames, record->frame_count);
	if (!record->stack_bytes)
		return draft;
	stack_reader_leaves(reader, snapshot);
	for (size_t i = reader->walk.count; i--;)
		draft = drafts_push_frame(&samples->drafts, draft, reader->walk.frames[i]);
	return draft;
}

static void walk_copy(struct stack_reader *reader, const struct record_sample *record,
		      const struct snapshot *snapshot)
{
	if (record->signals & (SIGNAL_BIT(SIGNAL_ALLOC) | SIGNAL_BIT(SIGNAL_LOCK))) {
		stack_reader_walk(reader, snapshot, WALK_JAVA_ONLY);
		return;
	}

	/* AGCT shows no native frames between Java frames, and one profile should be of a piece. */
	stack_reader_walk(reader, snapshot,
			  record->failure == FAILURE_NOT_TRIED ? WALK_NATIVE_BETWEEN : 0);

	/* The kernel shows too few of a sleeper's registers to get through every native frame. */
	struct walk *walk = &reader->walk;
	if (walk->end == WALK_BROKEN && walk->count && record->state == PROTOCOL_NATIVE_WAIT &&
	    !record->anchor.sp && !record->frame_count)
		walk->end = WALK_TRUNCATED;

	if (record->state != PROTOCOL_RUNNABLE)
		stack_reader_keep_carrier(reader, record->state == PROTOCOL_NATIVE_WAIT);
}

static void read_stack(struct samples *samples, struct observation *seen, struct cursor frames,
		       const struct snapshot *snapshot)
{
	struct run *run = samples->run;
	const struct record_sample *record = &seen->record;
	bool cross_check = run->request->cross_check && record->frame_count;
	bool walked = record->failure || cross_check || (!record->frame_count && snapshot->top.pc);
	if (walked) {
		walk_copy(&run->stacks, record, snapshot);
		samples->came_too_late |= record->failure == FAILURE_NOT_TRIED &&
					  run->stacks.walk.end == WALK_BROKEN &&
					  run->stacks.has_unloaded;
		walked = run->stacks.walk.end != WALK_BROKEN || !record->frame_count;
	}
	if (walked)
		seen->stack = stack_reader_stack(&run->stacks, reason_for(record->failure));
	if (record->frame_count && (!walked || !record->failure))
		seen->draft = read_agent_stack(samples, record, frames, snapshot);
}

bool observation_read(struct samples *samples, struct cursor *record, struct observation *seen)
{
	*seen = (struct observation){0};
	cursor_copy(record, &seen->record, sizeof seen->record);
	struct cursor frames =
		cursor_split(record, seen->record.frame_count * sizeof(struct protocol_frame));
	const char *subject = (const char *)cursor_bytes(record, seen->record.subject_bytes);
	struct snapshot snapshot =
		snapshot_of(&seen->record, cursor_bytes(record, seen->record.stack_bytes));
	if (record->failed)
		return false;
	seen->life = lives_current(&samples->lives, seen->record.tid);
	if (seen->record.subject_bytes)
		seen->subject =
			java_class_name(samples->run->model, subject, seen->record.subject_bytes);
	read_stack(samples, seen, frames, &snapshot);
	return true;
}

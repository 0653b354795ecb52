#include "collectors/agent/decode.h"

#include "core/model/java_names.h"

#define JUST_UNLOADED_NS (100 * NS_PER_MS)

static const char *failure_text(int failure)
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
	struct snapshot snapshot = {
		.anchor = {record->anchor.pc, record->anchor.sp, record->anchor.fp},
		.is_truncated = record->is_truncated,
		.stack_address = record->stack_address,
		.stack = stack,
		.stack_bytes = record->stack_bytes,
	};
	snapshot_set_regs(&snapshot, &record->registers);
	return snapshot;
}

static raw_trace_id read_agent_stack(struct samples *samples, const struct record_sample *record,
				     struct cursor frames, const struct snapshot *snapshot)
{
	struct stack_reader *reader = &samples->session->stacks;
	raw_trace_id trace = raw_traces_read(&samples->raw_traces, &frames, record->frame_count);
	if (!record->stack_bytes)
		return trace;
	stack_reader_leaves(reader, snapshot);
	return raw_traces_add_leaves(&samples->raw_traces, trace, reader->walk.frames,
				     reader->walk.count);
}

static void walk_copy(struct stack_reader *reader, const struct record_sample *record,
		      const struct snapshot *snapshot)
{
	if (record->events & (EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_LOCK))) {
		stack_reader_walk(reader, snapshot, WALK_JAVA_ONLY);
		return;
	}

	/* AGCT omits native frames between Java frames. Its fallback does too, for consistency. */
	stack_reader_walk(reader, snapshot,
			  record->failure == FAILURE_NOT_TRIED ? WALK_NATIVE_BETWEEN : 0);

	/* /proc shows too few registers of a sleeping thread to unwind every native frame. */
	struct walk *walk = &reader->walk;
	if (walk->end == WALK_BROKEN && walk->count && record->state == PROTOCOL_NATIVE_WAIT &&
	    !record->anchor.sp && !record->frame_count)
		walk->end = WALK_TRUNCATED;

	if (record->state != PROTOCOL_RUNNABLE)
		stack_reader_keep_carrier(reader, record->state == PROTOCOL_NATIVE_WAIT);
}

static void read_stack(struct samples *samples, struct decoded_sample *decoded,
		       struct cursor frames, const struct snapshot *snapshot)
{
	struct capture_session *session = samples->session;
	const struct record_sample *record = &decoded->record;
	bool cross_check = session->request->cross_check && record->frame_count;
	bool walked = record->failure || cross_check || (!record->frame_count && snapshot->top.pc);
	if (walked) {
		walk_copy(&session->stacks, record, snapshot);
		samples->walk_failed_after_unload |=
			record->failure == FAILURE_NOT_TRIED &&
			session->stacks.walk.end == WALK_BROKEN &&
			stack_reader_has_unloaded(&session->stacks, JUST_UNLOADED_NS);
		walked = session->stacks.walk.end != WALK_BROKEN || !record->frame_count;
	}
	if (walked) {
		decoded->stack =
			stack_reader_stack(&session->stacks, failure_text(record->failure));
		decoded->is_broken = session->stacks.walk.end == WALK_BROKEN;
		decoded->has_virtual_thread = session->stacks.walk.mounted_count;
	}
	if (record->frame_count && (!walked || !record->failure))
		decoded->trace = read_agent_stack(samples, record, frames, snapshot);
}

static void read_hashed_stack(struct samples *samples, struct decoded_sample *decoded,
			      struct cursor frames, const struct snapshot *snapshot)
{
	struct model *model = samples->session->model;
	uint64_t hash = decoded->record.stack_hash, shortened = model->stack_budget.shortened;
	if (decoded->record.stack_bytes) {
		read_stack(samples, decoded, frames, snapshot);
		known_stacks_put(&samples->known_stacks, hash,
				 (struct walked_stack){decoded->stack, decoded->is_broken,
						       shortened != model->stack_budget.shortened,
						       decoded->has_virtual_thread});
		return;
	}
	const struct walked_stack *known = known_stacks_get(&samples->known_stacks, hash);
	decoded->stack =
		known ? known->stack : model_broken_root(model, "its earlier copy has expired");
	decoded->is_broken = !known || known->is_broken;
	decoded->has_virtual_thread = known && known->has_virtual_thread;
	if (known && known->is_shortened)
		model_observe_shortened_stack(model, known->stack);
}

bool decode_sample(struct samples *samples, struct cursor *record, struct decoded_sample *decoded)
{
	*decoded = (struct decoded_sample){0};
	cursor_copy(record, &decoded->record, sizeof decoded->record);
	struct cursor frames =
		cursor_split(record, decoded->record.frame_count * sizeof(struct protocol_frame));
	const char *subject = (const char *)cursor_bytes(record, decoded->record.subject_bytes);
	struct snapshot snapshot =
		snapshot_of(&decoded->record, cursor_bytes(record, decoded->record.stack_bytes));
	if (record->failed)
		return false;
	decoded->registered =
		thread_registry_current(&samples->thread_registry, decoded->record.tid);
	if (decoded->record.subject_bytes)
		decoded->subject = java_class_name(samples->session->model, subject,
						   decoded->record.subject_bytes);
	if (decoded->record.stack_hash)
		read_hashed_stack(samples, decoded, frames, &snapshot);
	else
		read_stack(samples, decoded, frames, &snapshot);
	if (decoded->record.state == PROTOCOL_NATIVE_WAIT && !decoded->trace)
		kernel_waits_note(&samples->session->kernel_waits,
				  &(struct sleeping_thread){
					  decoded->record.tid, 0, decoded->stack, snapshot.top,
					  snapshot.anchor,
					  (int64_t)(decoded->record.registers.syscall - 1)});
	return true;
}

#include "collectors/agent/thread_dump.h"

#include "collectors/session/dump_builder.h"
#include "core/model/java_names.h"

static void add_thread(struct dump_builder *builder, struct raw_traces *raw_traces,
		       struct cursor *record)
{
	struct record_dump_thread header;
	cursor_copy(record, &header, sizeof header);
	stack_id stack = raw_traces_read_dump_stack(raw_traces, record, header.frame_count);
	const char *name = (const char *)cursor_bytes(record, header.name_bytes);
	if (!name)
		return;

	struct model *model = raw_traces->model;
	string_id text =
		strings_intern(&model->strings, STRING_THREAD_NAME, name, header.name_bytes);
	struct dump_thread thread = {
		.thread = model_intern_thread(model, text, header.tid),
		.stack = stack,
		.state = (uint8_t)thread_state_from_jvmti(header.jvmti_state),
		.priority = header.priority,
		.flags = (header.is_daemon ? DUMP_THREAD_DAEMON : 0U) |
			 (header.cpu_ns >= 0 ? DUMP_THREAD_HAS_CPU : 0U),
		.java_id = (uint64_t)header.java_id,
		.address = header.vm_thread,
		.cpu_ns = header.cpu_ns >= 0 ? header.cpu_ns : 0,
	};
	dump_builder_add_thread(builder, &thread);
}

static void add_lock(struct dump_builder *builder, struct model *model, struct cursor *record)
{
	struct record_dump_monitor header;
	cursor_copy(record, &header, sizeof header);
	const char *class_name = (const char *)cursor_bytes(record, header.class_bytes);
	const struct dump_thread *thread = dump_builder_last_thread(builder);
	if (!class_name || !thread)
		return;

	struct dump_lock lock = {
		.object = header.identity,
		.class_name = java_class_name(model, class_name, header.class_bytes),
		.depth = header.depth < 0 ? DEPTH_UNKNOWN : (uint32_t)header.depth,
		.kind = LOCK_HELD,
	};
	if (header.role == MONITOR_AWAITED)
		lock.kind = thread->state == STATE_BLOCKED ? LOCK_ENTERING : LOCK_WAITING_ON;
	else if (header.role == MONITOR_PARKED_FOR)
		lock.kind = LOCK_PARKED_ON;
	dump_builder_add_lock(builder, thread->java_id, &lock);

	if (header.owner_java_id) {
		lock.kind = LOCK_SYNCHRONIZER;
		dump_builder_add_lock(builder, (uint64_t)header.owner_java_id, &lock);
	}
}

void agent_dump_build(struct capture_session *session, struct raw_traces *raw_traces,
		      const struct buffer *records)
{
	struct dump_builder builder;
	dump_builder_init(&builder);
	struct cursor rest = cursor_over(records->data, records->length);
	while (rest.left) {
		struct record_header header;
		struct cursor lookahead = rest;
		if (!cursor_copy(&lookahead, &header, sizeof header) ||
		    header.bytes < sizeof header)
			break;
		struct cursor record = cursor_split(&rest, header.bytes);
		if (header.type == RECORD_DUMP_THREAD)
			add_thread(&builder, raw_traces, &record);
		else
			add_lock(&builder, session->model, &record);
	}
	dump_builder_commit(&builder, session);
}

#include "collectors/agent/thread_registry.h"

#include "jvmti-agent/protocol.h"

struct tid_entry {
	uint32_t tid;
	uint32_t registered;
};

struct thread_name {
	uint32_t registered;
	uint32_t order; /* of arrival */
	int64_t since_ns;
	string_id text;
};

void thread_registry_init(struct thread_registry *thread_registry)
{
	*thread_registry = (struct thread_registry){
		.rows = table_of(sizeof(struct registered_thread), 0, THREADS_MAX_ROWS),
		.by_tid = table_of(sizeof(struct tid_entry), sizeof(uint32_t), THREADS_MAX_ROWS),
		.names = table_of(sizeof(struct thread_name), 0, 2 * THREADS_MAX_ROWS),
	};
}

void thread_registry_deinit(struct thread_registry *thread_registry)
{
	table_deinit(&thread_registry->rows);
	table_deinit(&thread_registry->by_tid);
	table_deinit(&thread_registry->names);
}

static uint32_t find(struct thread_registry *thread_registry, uint32_t tid, bool replace_if_ended)
{
	struct tid_entry *current = table_row(
		&thread_registry->by_tid,
		table_intern(&thread_registry->by_tid, &(struct tid_entry){tid, TABLE_NONE}));
	if (!current)
		return TABLE_NONE;
	const struct registered_thread *registered =
		table_row(&thread_registry->rows, current->registered);
	if (!registered || (registered->ended && replace_if_ended))
		current->registered =
			table_append(&thread_registry->rows,
				     &(struct registered_thread){.tid = tid,
								 .last_cpu_sample = TABLE_NONE,
								 .open_span = TABLE_NONE});
	return current->registered;
}

uint32_t thread_registry_current(struct thread_registry *thread_registry, uint32_t tid)
{
	return find(thread_registry, tid, false);
}

bool thread_registry_add_name(struct thread_registry *thread_registry, struct model *model,
			      struct cursor *record)
{
	struct record_thread header;
	cursor_copy(record, &header, sizeof header);
	const char *text = (const char *)cursor_bytes(record, header.name_bytes);
	uint32_t index = text ? find(thread_registry, header.tid, header.is_first) : TABLE_NONE;
	struct registered_thread *registered = table_row(&thread_registry->rows, index);
	if (!registered)
		return false;
	bool was_java = registered->is_java;
	registered->is_java |= !header.is_kernel_name;
	struct thread_name name = {
		index, thread_registry->names.count, header.time_ns,
		header.is_kernel_name ? tasks_intern_name(&model->strings, text, header.name_bytes)
				      : strings_intern(&model->strings, STRING_THREAD_NAME, text,
						       header.name_bytes)};
	registered->name_count += table_append(&thread_registry->names, &name) != TABLE_NONE;
	return registered->is_java && !was_java;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct thread_name *a = left, *b = right;
	if (a->registered != b->registered)
		return a->registered < b->registered ? -1 : 1;
	if (a->since_ns != b->since_ns)
		return a->since_ns < b->since_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static bool is_kernel_name(const struct model *model, string_id text)
{
	return strings_get(&model->strings, text)->kind == STRING_KERNEL_NAME;
}

void thread_registry_finish(struct thread_registry *thread_registry,
			    struct capture_session *session)
{
	session->model->threads.overflow +=
		thread_registry->rows.overflow + thread_registry->by_tid.overflow;
	session->model->strings.rows.overflow += thread_registry->names.overflow;
	if (thread_registry->names.count)
		qsort(thread_registry->names.rows, thread_registry->names.count,
		      sizeof(struct thread_name), by_thread_and_time);
	const struct thread_name *name;
	for (uint32_t i = 0; (name = table_row(&thread_registry->names, i)); i++) {
		const struct registered_thread *registered =
			table_row(&thread_registry->rows, name->registered);
		if (!is_kernel_name(session->model, name->text))
			session_set_thread_name(session, registered->tid, name->text);
	}
}

thread_id thread_registry_thread_at(const struct thread_registry *thread_registry,
				    struct capture_session *session, uint32_t registered,
				    int64_t time_ns)
{
	const struct registered_thread *row = table_row(&thread_registry->rows, registered);
	if (!row)
		return 0;

	/* The last name up to that time, or else the first. */
	const struct thread_name wanted = {registered, UINT32_MAX, time_ns, 0};
	uint32_t low = 0;
	for (uint32_t high = thread_registry->names.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (by_thread_and_time(table_row(&thread_registry->names, middle), &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct thread_name *name = table_row(&thread_registry->names, low - 1);
	if (!name || name->registered != registered)
		name = table_row(&thread_registry->names, low);

	string_id text = name && name->registered == registered ? name->text : 0;
	if (!text || is_kernel_name(session->model, text))
		text = session_thread_name(session, row->tid, model_text(session->model, text));
	return model_intern_thread(session->model, text, row->tid);
}

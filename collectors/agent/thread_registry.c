#include "collectors/agent/thread_registry.h"

#include "jvmti-agent/protocol.h"

struct current {
	uint32_t tid;
	uint32_t life;
};

struct name {
	uint32_t life;
	uint32_t order; /* of arrival */
	int64_t since_ns;
	string_id text;
};

void lives_init(struct lives *lives)
{
	*lives = (struct lives){
		.rows = table_of(sizeof(struct life), 0, THREADS_MAX_ROWS),
		.by_tid = table_of(sizeof(struct current), sizeof(uint32_t), THREADS_MAX_ROWS),
		.names = table_of(sizeof(struct name), 0, 2 * THREADS_MAX_ROWS),
	};
}

void lives_deinit(struct lives *lives)
{
	table_deinit(&lives->rows);
	table_deinit(&lives->by_tid);
	table_deinit(&lives->names);
}

static uint32_t find(struct lives *lives, uint32_t tid, bool renew_if_ended)
{
	struct current *current = table_row(
		&lives->by_tid, table_intern(&lives->by_tid, &(struct current){tid, TABLE_NONE}));
	if (!current)
		return TABLE_NONE;
	const struct life *life = table_row(&lives->rows, current->life);
	if (!life || (life->ended && renew_if_ended))
		current->life =
			table_append(&lives->rows, &(struct life){.tid = tid,
								  .last_cpu_sample = TABLE_NONE,
								  .open_span = TABLE_NONE});
	return current->life;
}

uint32_t lives_current(struct lives *lives, uint32_t tid)
{
	return find(lives, tid, false);
}

bool lives_add_name(struct lives *lives, struct model *model, struct cursor *record)
{
	struct record_thread header;
	cursor_copy(record, &header, sizeof header);
	const char *text = (const char *)cursor_bytes(record, header.name_bytes);
	uint32_t index = text ? find(lives, header.tid, header.is_first) : TABLE_NONE;
	struct life *life = table_row(&lives->rows, index);
	if (!life)
		return false;
	bool was_java = life->is_java;
	life->is_java |= !header.is_kernel_name;
	struct name name = {index, lives->names.count, header.time_ns,
			    header.is_kernel_name
				    ? tasks_intern_name(&model->strings, text, header.name_bytes)
				    : strings_intern(&model->strings, STRING_THREAD_NAME, text,
						     header.name_bytes)};
	life->name_count += table_append(&lives->names, &name) != TABLE_NONE;
	return life->is_java && !was_java;
}

static int by_life_and_time(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	if (a->life != b->life)
		return a->life < b->life ? -1 : 1;
	if (a->since_ns != b->since_ns)
		return a->since_ns < b->since_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static bool is_kernel_name(const struct model *model, string_id text)
{
	return strings_get(&model->strings, text)->kind == STRING_KERNEL_NAME;
}

void lives_seal(struct lives *lives, struct run *run)
{
	if (lives->names.count)
		qsort(lives->names.rows, lives->names.count, sizeof(struct name), by_life_and_time);
	const struct name *name;
	for (uint32_t i = 0; (name = table_row(&lives->names, i)); i++) {
		const struct life *life = table_row(&lives->rows, name->life);
		if (!is_kernel_name(run->model, name->text))
			run_learn_name(run, life->tid, name->text);
	}
}

thread_id lives_thread_at(const struct lives *lives, struct run *run, uint32_t life,
			  int64_t time_ns)
{
	const struct life *row = table_row(&lives->rows, life);
	if (!row)
		return 0;

	/* The last name up to that time, or else the first. */
	const struct name wanted = {life, UINT32_MAX, time_ns, 0};
	uint32_t low = 0;
	for (uint32_t high = lives->names.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (by_life_and_time(table_row(&lives->names, middle), &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct name *name = table_row(&lives->names, low - 1);
	if (!name || name->life != life)
		name = table_row(&lives->names, low);

	string_id text = name && name->life == life ? name->text : 0;
	if (!text || is_kernel_name(run->model, text))
		text = run_thread_name(run, row->tid, model_text(run->model, text));
	return model_intern_thread(run->model, text, row->tid);
}

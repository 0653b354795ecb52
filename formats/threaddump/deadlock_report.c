#include "formats/threaddump/deadlock_report.h"

#include "formats/threaddump/banner.h"
#include "formats/threaddump/threaddump.h"

#define STEP_LINES 3
#define MAX_OTHER_LINES 64 /* of a log, in a row within a report */

struct step {
	struct dump_wait wait;
	string_id waiter_name;
	string_id holder_name;
	bool has_holder;
};

struct report {
	struct model *model;
	struct dump *dump;
	const struct thread_names *names;
	struct table *thread_index;
	struct table steps;
	struct span waiter; /* the name whose wait comes next; `at` is NULL if there is none */
	struct step *open;  /* the step whose holder comes next, or NULL */
};

enum lock_relation {
	RELATION_ANY,
	RELATION_AWAITS,
	RELATION_HOLDS,
};

/* Maps a thread name, an object and their relation to the first matching thread. */
struct thread_index_row {
	uint64_t object;
	string_id name;
	uint32_t relation;
	uint32_t thread;
};

static bool take_name(const struct report *report, struct span *rest, const char *opening,
		      const char *closing, struct span *name)
{
	struct span after = {peek_line(*rest).at, rest->end};
	if (!span_take(&after, opening) ||
	    !thread_names_take_in_report(report->names, &after, closing, name))
		return false;
	*rest = after;
	return true;
}

/* "waiting to lock monitor 0x7f56 (object 0xffd1, a java.lang.Object)," and its like. */
static bool read_wait(struct model *model, struct span line, struct dump_wait *wait)
{
	span_take_last(&line, ",");
	if (span_length(line) > THREADDUMP_MAX_LINE_BYTES)
		return false;
	if (span_take(&line, TEXT_WAIT_RAW_MONITOR)) {
		wait->kind = WAIT_RAW_MONITOR;
		return take_address(&line, &wait->monitor);
	}
	if (span_take(&line, TEXT_WAIT_SYNCHRONIZER)) {
		wait->kind = WAIT_SYNCHRONIZER;
		if (!take_address(&line, &wait->object) || !span_take(&line, ", (a "))
			return false;
	} else if (!span_take(&line, TEXT_WAIT_MONITOR) || !take_address(&line, &wait->monitor) ||
		   !span_take(&line, " (object ") || !take_address(&line, &wait->object) ||
		   !span_take(&line, ", a ")) {
		return false;
	}
	if (!span_take_last(&line, ")"))
		return false;
	wait->class_name = model_intern_span(model, STRING_CLASS, line);
	return true;
}

static bool take_wait(struct report *report, struct span *rest)
{
	struct span after = *rest;
	struct step step = {.wait.deadlock = report->dump->deadlock_count};
	if (!report->waiter.at || !read_wait(report->model, span_take_line(&after), &step.wait))
		return false;
	step.waiter_name = thread_names_intern(report->names, report->model, report->waiter);
	report->waiter.at = NULL;
	report->open = NULL;
	if (report->model->dumps.waits.count + report->steps.count < DUMP_WAITS_MAX_ROWS)
		report->open = table_row(&report->steps, table_append(&report->steps, &step));
	if (!report->open)
		report->dump->withheld_lines += STEP_LINES;
	*rest = after;
	return true;
}

static bool take_holder(struct report *report, struct span *rest)
{
	struct span after = {peek_line(*rest).at, rest->end}, name;
	bool in_jni = span_take(&after, TEXT_IN_JNI);
	bool is_named = take_name(report, &after, TEXT_HELD_BY "\"", "\"", &name);
	if (!is_named &&
	    !span_starts_with(span_take_line(&after), TEXT_HELD_BY TEXT_UNKNOWN_HOLDER))
		return false;
	struct step *step = report->open;
	if (step && in_jni)
		step->wait.kind = WAIT_JNI_MONITOR;
	if (step && is_named) {
		step->has_holder = true;
		step->holder_name = thread_names_intern(report->names, report->model, name);
	}
	struct span next = after;
	if (span_starts_with(next, "\"") && take_name(report, &next, "\"", "\":", &name))
		report->dump->flags |= DUMP_NO_GAPS_IN_REPORT;
	report->open = NULL;
	*rest = after;
	return true;
}

static void index_thread(struct report *report, uint32_t index)
{
	const struct model *model = report->model;
	const struct dump_thread *thread = model_dump_thread(model, report->dump, index);
	string_id name = model_thread(model, thread->thread)->name;
	const struct dump_lock *awaited = model_awaited_lock(model, thread);
	table_intern(report->thread_index,
		     &(struct thread_index_row){0, name, RELATION_ANY, index});
	if (awaited)
		table_intern(
			report->thread_index,
			&(struct thread_index_row){awaited->object, name, RELATION_AWAITS, index});

	uint64_t released = 0; /* a wait belongs to the top frame, so it comes first */
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(model, thread, i);
		if (lock->kind == LOCK_ENTERING || lock->kind == LOCK_WAITING_ON ||
		    lock->kind == LOCK_REENTERING)
			released = lock->object;
		else if ((lock->kind == LOCK_HELD || lock->kind == LOCK_SYNCHRONIZER) &&
			 lock->object != released)
			table_intern(report->thread_index,
				     &(struct thread_index_row){lock->object, name, RELATION_HOLDS,
								index});
	}
}

static uint32_t look_up(const struct report *report, string_id name, enum lock_relation relation,
			uint64_t object)
{
	struct thread_index_row key = {.object = object, .name = name, .relation = relation};
	const struct thread_index_row *row =
		table_row(report->thread_index, table_find(report->thread_index, &key));
	return row ? row->thread : TABLE_NONE;
}

/* Thread names are not unique, so the locks decide between threads with the same name. */
static uint32_t find_waiter(const struct report *report, const struct step *step, uint64_t holds)
{
	const struct model *model = report->model;
	uint32_t holder = look_up(report, step->waiter_name, RELATION_HOLDS, holds);
	const struct dump_lock *awaited =
		holder == TABLE_NONE
			? NULL
			: model_awaited_lock(model, model_dump_thread(model, report->dump, holder));
	if (awaited && awaited->object == step->wait.object)
		return holder;
	uint32_t waiter = look_up(report, step->waiter_name, RELATION_AWAITS, step->wait.object);
	if (waiter != TABLE_NONE)
		return waiter;
	return holder != TABLE_NONE ? holder : look_up(report, step->waiter_name, RELATION_ANY, 0);
}

/* If no thread lists the lock, its holder is the next step's waiter, or one of those before. */
static uint32_t find_holder(const struct report *report, uint32_t index)
{
	const struct step *steps = report->steps.rows, *step = &steps[index];
	uint32_t count = report->steps.count;
	uint32_t holder = look_up(report, step->holder_name, RELATION_HOLDS, step->wait.object);
	for (uint32_t i = 1; holder == TABLE_NONE && i <= count; i++)
		if (steps[(index + i) % count].waiter_name == step->holder_name)
			holder = steps[(index + i) % count].wait.waiter;
	return holder != TABLE_NONE ? holder : look_up(report, step->holder_name, RELATION_ANY, 0);
}

static void add_steps(struct report *report)
{
	if (!report->thread_index->count) {
		*report->thread_index = table_of(sizeof(struct thread_index_row),
						 offsetof(struct thread_index_row, thread),
						 2 * DUMP_THREADS_MAX_ROWS + DUMP_LOCKS_MAX_ROWS);
		for (uint32_t i = 0; i < report->dump->thread_count; i++)
			index_thread(report, i);
	}
	struct step *steps = report->steps.rows;
	uint32_t count = report->steps.count;
	for (uint32_t i = 0; i < count; i++)
		steps[i].wait.waiter =
			find_waiter(report, &steps[i], steps[(i + count - 1) % count].wait.object);
	for (uint32_t i = 0; i < count; i++) {
		steps[i].wait.holder = steps[i].has_holder ? find_holder(report, i) : TABLE_NONE;
		if (steps[i].wait.waiter == TABLE_NONE)
			report->dump->withheld_lines += STEP_LINES;
		else
			model_add_dump_wait(report->model, report->dump, &steps[i].wait);
	}
}

static bool take_report_line(struct report *report, struct span *rest)
{
	struct span line = peek_line(*rest);
	if (span_starts_with(line, "=====") || span_starts_with(line, "at ") ||
	    span_starts_with(line, "- ") || span_equals(line, TEXT_DEADLOCK_STACKS)) {
		span_take_line(rest);
		return true;
	}
	return take_name(report, rest, "\"", "\":", &report->waiter) || take_wait(report, rest) ||
	       take_holder(report, rest);
}

static bool ends_the_report(struct span line)
{
	struct header header;
	return span_equals(line, TEXT_DEADLOCK) || span_starts_with(line, TEXT_BANNER) ||
	       (span_starts_with(line, "Found ") && span_search(line, " deadlock")) ||
	       banner_begins_dump(line) || header_parse_imported(line, &header);
}

void deadlock_report_parse(struct model *model, struct dump *dump, const struct thread_names *names,
			   struct table *thread_index, struct span *rest)
{
	struct report report = {.model = model,
				.dump = dump,
				.names = names,
				.thread_index = thread_index,
				.steps = table_of(sizeof(struct step), 0, DUMP_WAITS_MAX_ROWS)};
	uint32_t others = 0;
	for (struct span ahead = *rest; !span_is_empty(ahead) && others <= MAX_OTHER_LINES;) {
		if (take_report_line(&report, &ahead)) {
			dump->withheld_lines += others;
			others = 0;
			*rest = ahead;
			continue;
		}
		struct span line = span_take_line(&ahead);
		if (ends_the_report(line))
			break;
		others += !span_is_empty(line);
	}
	add_steps(&report);
	table_deinit(&report.steps);
}

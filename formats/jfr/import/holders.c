/*
 * Who held a monitor while a thread waited for it. An event names only the last owner before the
 * waiter, who in a queue is another waiter; following those back leads to the one who held it.
 * Or to one who took it for a moment without waiting, and so without an event: that one is told
 * apart by its stack, and then the monitor's usual holder is looked at instead.
 */
#include "formats/jfr/import/reading.h"

#define MAX_QUEUE 256

struct usual_holder {
	uint64_t monitor;
	thread_id thread;
};

static int by_thread_and_time(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* NULL if nothing tells what the thread did then. */
static const struct activity *find_activity(const struct table *activities, thread_id thread,
					    int64_t time_ns)
{
	const struct sample wanted = {.time_ns = time_ns, .thread = thread};
	uint32_t low = 0;
	for (uint32_t high = activities->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (by_thread_and_time(table_row(activities, middle), &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct activity *found = table_row(activities, low - 1);
	return found && found->sample.thread == thread &&
			       found->sample.time_ns + found->sample.span_ns >= time_ns
		       ? found
		       : NULL;
}

static int64_t middle_of(const struct activity *wait)
{
	return wait->sample.time_ns + wait->sample.span_ns / 2;
}

static const struct activity *follow_owners(const struct table *activities,
					    const struct activity *wait)
{
	int64_t time_ns = middle_of(wait);
	if (!wait->previous_owner)
		return NULL;
	const struct activity *activity = wait;
	for (int i = 0; activity && i < MAX_QUEUE; i++) {
		if (!activity->previous_owner || activity->monitor != wait->monitor)
			return activity;
		activity = find_activity(activities, activity->previous_owner, time_ns);
	}
	return NULL;
}

/* Whether it is in the monitor's class, or in the class in which the other waits. */
static bool is_plausible_holder(const struct model *model, const struct activity *holder,
				const struct activity *wait)
{
	string_id place =
		model_frame(model, model_stack(model, wait->sample.stack)->frame)->class_name;
	for (stack_id at = holder ? holder->sample.stack : 0; at;
	     at = model_stack(model, at)->parent) {
		string_id class = model_frame(model, model_stack(model, at)->frame)->class_name;
		if (class == place || class == wait->sample.subject)
			return true;
	}
	return false;
}

static const struct activity *find_holder(const struct jfr_import *import,
					  const struct table *usual, const struct activity *wait)
{
	const struct activity *found = follow_owners(&import->activities, wait);
	const struct usual_holder *other = table_row(usual, table_find(usual, &wait->monitor));
	if (!other || is_plausible_holder(import->model, found, wait))
		return found;
	found = find_activity(&import->activities, other->thread, middle_of(wait));
	return is_plausible_holder(import->model, found, wait) && found->monitor != wait->monitor
		       ? found
		       : NULL;
}

void holders_find(struct jfr_import *import)
{
	struct table *activities = &import->activities;
	if (!activities->count || !import_event_count(import, "jdk.JavaMonitorEnter"))
		return;
	qsort(activities->rows, activities->count, sizeof(struct activity), by_thread_and_time);
	AUTO_TABLE struct table usual =
		table_of(sizeof(struct usual_holder), sizeof(uint64_t), activities->count);
	const struct activity *wait, *holder;
	for (uint32_t i = 0; (wait = table_row(activities, i)); i++)
		if ((holder = follow_owners(activities, wait)) &&
		    is_plausible_holder(import->model, holder, wait))
			table_intern(&usual,
				     &(struct usual_holder){wait->monitor, holder->sample.thread});

	for (uint32_t i = 0; (wait = table_row(activities, i)); i++) {
		holder = wait->previous_owner ? find_holder(import, &usual, wait) : NULL;
		if (!holder)
			continue;
		struct sample sample = wait->sample;
		sample.profile = PROFILE_HOLDER;
		sample.waiter = model_thread(import->model, wait->sample.thread)->tid;
		sample.thread = holder->sample.thread;
		sample.stack = holder->sample.stack;
		sample.state = holder->sample.state;
		jfr_samples_add(import, sample);
	}
}

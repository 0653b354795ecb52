#include "formats/jfr/lock_holders.h"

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

/* Returns NULL if no event shows what the thread did at that time. */
static const struct jfr_activity *find_activity(const struct table *activities, thread_id thread,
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
	const struct jfr_activity *found = table_row(activities, low - 1);
	return found && found->sample.thread == thread &&
			       found->sample.time_ns + found->sample.span_ns >= time_ns
		       ? found
		       : NULL;
}

static int64_t middle_of(const struct jfr_activity *wait)
{
	return wait->sample.time_ns + wait->sample.span_ns / 2;
}

static const struct jfr_activity *follow_owners(const struct table *activities,
						const struct jfr_activity *wait)
{
	int64_t time_ns = middle_of(wait);
	if (!wait->previous_owner)
		return NULL;
	const struct jfr_activity *activity = wait;
	for (int i = 0; activity && i < MAX_QUEUE; i++) {
		if (!activity->previous_owner || activity->monitor != wait->monitor)
			return activity;
		activity = find_activity(activities, activity->previous_owner, time_ns);
	}
	return NULL;
}

/*
 * Whether the holder's stack has a frame in the monitor's class, or in the class where the waiter
 * is blocked.
 */
static bool is_plausible_holder(const struct model *model, const struct jfr_activity *holder,
				const struct jfr_activity *wait)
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

static const struct jfr_activity *find_holder(const struct model *model,
					      const struct table *activities,
					      const struct table *usual,
					      const struct jfr_activity *wait)
{
	const struct jfr_activity *found = follow_owners(activities, wait);
	const struct usual_holder *other = table_row(usual, table_find(usual, &wait->monitor));
	if (!other || is_plausible_holder(model, found, wait))
		return found;
	found = find_activity(activities, other->thread, middle_of(wait));
	return is_plausible_holder(model, found, wait) && found->monitor != wait->monitor ? found
											  : NULL;
}

void jfr_find_lock_holders(const struct model *model, struct table *activities,
			   void (*add)(void *context, struct sample sample), void *context)
{
	if (!activities->count)
		return;
	qsort(activities->rows, activities->count, sizeof(struct jfr_activity), by_thread_and_time);
	AUTO_TABLE struct table usual =
		table_of(sizeof(struct usual_holder), sizeof(uint64_t), activities->count);
	const struct jfr_activity *wait, *holder;
	for (uint32_t i = 0; (wait = table_row(activities, i)); i++)
		if ((holder = follow_owners(activities, wait)) &&
		    is_plausible_holder(model, holder, wait))
			table_intern(&usual,
				     &(struct usual_holder){wait->monitor, holder->sample.thread});

	for (uint32_t i = 0; (wait = table_row(activities, i)); i++) {
		holder = wait->previous_owner ? find_holder(model, activities, &usual, wait) : NULL;
		if (!holder)
			continue;
		struct sample sample = wait->sample;
		sample.profile = PROFILE_HOLDER;
		sample.waiter = model_thread(model, wait->sample.thread)->tid;
		sample.thread = holder->sample.thread;
		sample.stack = holder->sample.stack;
		sample.state = holder->sample.state;
		add(context, sample);
	}
}

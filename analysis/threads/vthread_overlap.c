#include "analysis/threads/vthread_overlap.h"

enum source {
	SOURCE_PROFILE,
	SOURCE_DUMP,
	SOURCE_STATELESS, /* a dump from before JDK 25, in which a blocked thread seems to run */
	SOURCE_NONE,
};

struct site {
	method_id method;
	double threads[SOURCE_NONE];
};

static enum source source_of(const struct thread_analysis *analysis,
			     const struct activity *activity)
{
	const struct stack_state *stack_state = activity_stack(analysis, activity);
	bool waits = stack_state->info.kind == ACTIVITY_LOCK;
	if (!stack_state->is_from_dump)
		return waits && stack_is_virtual(&analysis->classifier, stack_state->stack)
			       ? SOURCE_PROFILE
			       : SOURCE_NONE;
	if (!analysis_thread(analysis, activity->thread_index)->is_virtual)
		return SOURCE_NONE;
	if (stack_state->info.kind == ACTIVITY_RUNNING && stack_state->state == STATE_UNKNOWN)
		return SOURCE_STATELESS;
	return waits ? SOURCE_DUMP : SOURCE_NONE;
}

static struct site *site_of(struct table *sites, const struct thread_analysis *analysis,
			    const struct activity *activity)
{
	struct site fresh = {
		stack_method(&analysis->classifier, activity_info(analysis, activity)->site), {0}};
	return table_row(sites, table_intern(sites, &fresh));
}

/* Of `all` threads, `known` are counted elsewhere. Removes this activity's part of those. */
static void reduce(struct activity *activity, double all, double known)
{
	double share = known < all ? 1 - known / all : 0;
	uint64_t waits = (uint64_t)((double)activity->waits.count * share + 0.5);
	activity->waits.total_ns *= waits ? (double)waits / (double)activity->waits.count : 0;
	activity->waits.count = activity->seen_waits = waits;
	activity->samples = (uint64_t)((double)activity->samples * share + 0.5);
	activity->threads *= share;
}

int vthread_overlap_remove(struct thread_analysis *analysis, struct error *err)
{
	AUTO_TABLE struct table sites =
		table_of(sizeof(struct site), sizeof(method_id), ANALYSIS_MAX_ROWS);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		enum source source = source_of(analysis, activity);
		struct site *site =
			source == SOURCE_NONE ? NULL : site_of(&sites, analysis, activity);
		if (site)
			site->threads[source] += activity->threads;
	}
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		enum source source = source_of(analysis, activity);
		struct site *site =
			source == SOURCE_NONE ? NULL : site_of(&sites, analysis, activity);
		if (site && source != SOURCE_DUMP)
			reduce(activity, site->threads[source],
			       site->threads[source == SOURCE_PROFILE ? SOURCE_DUMP
								      : SOURCE_PROFILE]);
	}
	return sites.overflow ? error_no_memory(err) : 0;
}

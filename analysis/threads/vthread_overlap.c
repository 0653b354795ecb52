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

static enum source source_of(const struct study *study, const struct activity *activity)
{
	const struct sight *sight = study_sight(study, activity);
	bool waits = sight->stance.doing == DOING_LOCK;
	if (!sight->is_from_dump)
		return waits && cast_is_virtual(&study->cast, sight->stack) ? SOURCE_PROFILE
									    : SOURCE_NONE;
	if (!study_person(study, activity->person)->is_virtual)
		return SOURCE_NONE;
	if (sight->stance.doing == DOING_RUN && sight->state == STATE_UNKNOWN)
		return SOURCE_STATELESS;
	return waits ? SOURCE_DUMP : SOURCE_NONE;
}

static struct site *site_of(struct table *sites, const struct study *study,
			    const struct activity *activity)
{
	struct site fresh = {cast_method(&study->cast, study_stance(study, activity)->site), {0}};
	return table_row(sites, table_intern(sites, &fresh));
}

/* Takes its part of `known` threads off an activity that is one of `all`. */
static void reduce(struct activity *activity, double all, double known)
{
	double share = known < all ? 1 - known / all : 0;
	uint64_t waits = (uint64_t)((double)activity->waits * share + 0.5);
	activity->waited_ns *= waits ? (double)waits / (double)activity->waits : 0;
	activity->waits = waits;
	activity->samples = (uint64_t)((double)activity->samples * share + 0.5);
	activity->threads *= share;
}

int overlap_remove(struct study *study, struct error *err)
{
	AUTO_TABLE struct table sites =
		table_of(sizeof(struct site), sizeof(method_id), STUDY_MAX_ROWS);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		enum source source = source_of(study, activity);
		struct site *site = source == SOURCE_NONE ? NULL : site_of(&sites, study, activity);
		if (site)
			site->threads[source] += activity->threads;
	}
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		enum source source = source_of(study, activity);
		struct site *site = source == SOURCE_NONE ? NULL : site_of(&sites, study, activity);
		if (site && source != SOURCE_DUMP)
			reduce(activity, site->threads[source],
			       site->threads[source == SOURCE_PROFILE ? SOURCE_DUMP
								      : SOURCE_PROFILE]);
	}
	return sites.overflow ? error_no_memory(err) : 0;
}

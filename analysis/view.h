/*
 * A filtered capture: one profile, some threads, or a time range. Every analysis and report
 * works on a view. It borrows the capture, and the filter's text.
 */
#ifndef JDIAG_ANALYSIS_VIEW_H
#define JDIAG_ANALYSIS_VIEW_H

#include "core/model/capture.h"

#define AUTO_VIEW __attribute__((cleanup(view_deinit)))
#define VIEW_WHOLE ((struct view_filter){.profile = PROFILE_COUNT, .to_ns = INT64_MAX})

struct view_filter {
	enum profile_kind profile; /* PROFILE_COUNT for all */
	const char *thread;	   /* a glob for the whole name; NULL for all */
	int64_t from_ns;	   /* inclusive; 0 also takes what began before the capture */
	int64_t to_ns;		   /* exclusive; INT64_MAX for no end */
};

struct view {
	const struct capture *capture;
	struct view_filter filter;

	/*
	 * The capture's own tables and ids, but only the chosen samples and profiles. A span that
	 * crosses an end of the range is cut there. Its weight and count are divided so that the
	 * views on both sides add up to the whole.
	 */
	struct model model;
	struct profile_totals totals[PROFILE_COUNT];

	struct table chosen_samples; /* stays empty if the filter lets everything through */
	bool *chosen_threads;	     /* by thread_id */
};

int view_init(struct view *view, const struct capture *capture, const struct view_filter *filter,
	      struct error *err);
void view_deinit(struct view *view);

/* Removes the samples that pass the test. */
int view_drop_samples(struct view *view, bool (*test)(const struct sample *, const void *context),
		      const void *context, struct error *err);

/* Removes the last heap walk, and puts the first one in its place. */
int view_rewind_to_first_walk(struct view *view, struct error *err);

/* Whether the filter leaves out some threads or some time. */
bool view_is_narrowed(const struct view *view);
bool view_is_timed(const struct view *view); /* only: some time */

bool view_has_thread(const struct view *view, thread_id thread);
bool view_has_any_thread(const struct view *view); /* false if the pattern matches none */
bool view_is_past_the_end(const struct view *view);
bool view_is_empty(const struct view *view); /* for those reasons, or its time range has no data */
bool view_has_dump(const struct view *view, const struct dump *dump);

/* NULL if it has none. */
const struct dump *view_last_dump(const struct view *view);

/* For how long the profile ran within the view. */
int64_t view_duration_ns(const struct view *view, enum profile_kind kind);

/* The chosen threads of one dump. */
struct dump_thread_counts {
	uint32_t threads;
	uint32_t states[STATE_COUNT];
};

struct dump_thread_counts view_count_dump_threads(const struct view *view, const struct dump *dump);

#endif

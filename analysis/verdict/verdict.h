/* What is wrong with the JVM: a pure function of a view and of what is known about libraries. */
#ifndef JDIAG_ANALYSIS_VERDICT_VERDICT_H
#define JDIAG_ANALYSIS_VERDICT_VERDICT_H

#include "analysis/finding.h"
#include "analysis/threads/thread_analysis.h"

#define VERDICT_MAX_FINDINGS 32
#define VERDICT_MAX_CHECKS 20
#define AUTO_VERDICT __attribute__((cleanup(verdict_deinit)))

enum load_state {
	LOAD_UNKNOWN,
	LOAD_IDLE,
	LOAD_LIGHT,
	LOAD_COMPUTING,
	LOAD_WAITING,
	LOAD_COLLECTING,
	LOAD_THROTTLED,
	LOAD_STALLED,
};

struct check {
	const char *name;
	const char *unavailable_reason; /* why it could not be made, or NULL */
	bool has_found; /* a warning or worse, or what would be one but for another finding */
};

struct verdict {
	struct thread_analysis analysis;
	enum load_state load_state;
	struct finding findings[VERDICT_MAX_FINDINGS]; /* ranked */
	size_t finding_count;
	struct check checks[VERDICT_MAX_CHECKS];
	size_t check_count;
	struct strings texts;
	bool is_focused;	   /* the findings are of the time since a trigger was met */
	const struct fleet *fleet; /* if the findings are those of its parts */
};

/*
 * Borrows the view. A zeroed or failed one may be deinitialised. Not to be moved. Of what a watch
 * wrote on a trigger, the findings are of that moment, if it has any.
 */
int verdict_init(struct verdict *verdict, const struct view *view, const struct roles *roles,
		 struct error *err);
void verdict_deinit(struct verdict *verdict);

enum severity verdict_severity(const struct verdict *verdict);

const char *severity_name(enum severity severity);	 /* "critical" */
const char *load_state_name(enum load_state load_state); /* "waiting" */

#endif

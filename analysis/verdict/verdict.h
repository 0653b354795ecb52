/*
 * The verdict: what is wrong with the JVM. It analyses the threads of a view, applies every rule,
 * and merges and ranks the results. It is a pure function of the view and of the methods' roles.
 */
#ifndef JDIAG_ANALYSIS_VERDICT_VERDICT_H
#define JDIAG_ANALYSIS_VERDICT_VERDICT_H

#include "analysis/finding.h"
#include "analysis/rules/rule_list.h"
#include "analysis/threads/thread_analysis.h"

#define VERDICT_MAX_FINDINGS 32 /* the highest in rank are kept */
#define VERDICT_MAX_CHECKS VERDICT_RULE_COUNT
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

/* One entry of "Found no sign of" or "Could not check". */
struct check {
	const char *name;
	const char *unavailable_reason; /* why it could not be made, or NULL */
	bool has_found; /* a fault, even if it is only a symptom of another finding */
};

struct verdict {
	struct thread_analysis analysis;
	enum load_state load_state;
	struct finding findings[VERDICT_MAX_FINDINGS]; /* ranked */
	size_t finding_count;
	struct check checks[VERDICT_MAX_CHECKS];
	size_t check_count;
	struct strings texts;
	bool is_focused;	   /* the findings cover only the time since a trigger was met */
	const struct fleet *fleet; /* set if the findings are from a fleet's captures */
};

/*
 * Borrows the view, and must not be moved. A zeroed or failed one may be deinitialised. For a
 * capture that a watch wrote on a trigger, the findings cover only the time since the trigger was
 * met, if that time has a warning.
 */
int verdict_init(struct verdict *verdict, const struct view *view, const struct roles *roles,
		 struct error *err);
void verdict_deinit(struct verdict *verdict);

enum severity verdict_severity(const struct verdict *verdict);

const char *severity_name(enum severity severity);	 /* "critical" */
const char *load_state_name(enum load_state load_state); /* "waiting" */

#endif

/* One thing that the analysis has to say. Its text belongs to the verdict, and may hold names. */
#ifndef JDIAG_ANALYSIS_FINDING_H
#define JDIAG_ANALYSIS_FINDING_H

#include <stdarg.h>

#include "analysis/classify/methods.h"

#define FINDING_MAX_CAUSES 3
#define FINDING_MAX_EVIDENCE 8
#define FINDING_MAX_SITES 8

#define Z_95 1.96 /* standard errors in a margin at 95% confidence */

enum severity {
	SEVERITY_NOTE,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
};

struct finding {
	const char *kind; /* "lock-convoy": part of the JSON, so it never changes */
	enum severity severity;
	const char *title;

	const char *share_of; /* "working time"; NULL for a finding that has no share */
	double share;
	double margin; /* of the share, at 95% confidence */

	const char *causes[FINDING_MAX_CAUSES];
	size_t cause_count;
	const char *evidence[FINDING_MAX_EVIDENCE];
	size_t evidence_count;
	const char *next;

	/* Its stacks are those with one of these methods, and are best seen in this profile. */
	method_id sites[FINDING_MAX_SITES];
	size_t site_count;
	enum profile_kind profile;
};

static inline bool finding_is_worse(const struct finding *finding, const struct finding *other)
{
	return finding->severity > other->severity ||
	       (finding->severity == other->severity && finding->share > other->share);
}

/* A copy of the text that lasts as long as `texts`; empty if there is no room. */
const char *finding_intern(struct strings *texts, const char *text);
PRINTF_LIKE(2) const char *finding_format(struct strings *texts, const char *format, ...);
__attribute__((format(printf, 2, 0))) const char *
finding_vformat(struct strings *texts, const char *format, va_list arguments);

/* With all its text in `texts`. */
struct finding finding_copy(const struct finding *finding, struct strings *texts);

/* Puts a line before the others, of which the last may have to go. */
void finding_prepend_evidence(struct finding *finding, const char *evidence);

#endif

/*
 * A finding: one fault or note in a verdict, with its causes and evidence. Its texts belong to the
 * verdict's string table, and may contain names from the capture.
 */
#ifndef JDIAG_ANALYSIS_FINDING_H
#define JDIAG_ANALYSIS_FINDING_H

#include <stdarg.h>

#include "analysis/classify/methods.h"

#define FINDING_MAX_CAUSES 3
#define FINDING_MAX_EVIDENCE 8
#define FINDING_MAX_SITES 8

#define Z_95 1.96 /* standard errors in a margin at 95% confidence */

/* The kinds that code outside their own rule refers to. */
#define KIND_BUFFER_LEAK "buffer-leak"
#define KIND_CHURN "allocation-churn"
#define KIND_DESCRIPTOR_LEAK "descriptor-leak"
#define KIND_GC "gc-pressure"
#define KIND_HOT_CODE "hot-code"
#define KIND_LEAK "memory-leak"
#define KIND_MEMORY_LIMIT "memory-limit"
#define KIND_METASPACE_LEAK "metaspace-leak"
#define KIND_NATIVE_LEAK "native-leak"
#define KIND_SAFEPOINT "safepoint-stall"
#define KIND_STOPPED "stopped"

enum severity {
	SEVERITY_NOTE,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
};

/* The numbers in the evidence, so that no code has to parse it. 0 where one does not apply. */
struct finding_numbers {
	double threads;		  /* that wait or compute at the call site, on average */
	double explained_threads; /* the working time behind a share of working time */
	uint64_t samples;
	double mean_wait_ns;
	int64_t longest_wait_ns;
	double cores;
	double bytes_per_second; /* allocated, or kept by a leak */

	/* Deadlocked or added threads, collections, safepoints, OOM kills, or what has leaked. */
	uint64_t count;
};

struct finding {
	const char *kind; /* "lock-convoy": a value in the JSON, so it never changes */
	enum severity severity;
	const char *title;

	const char *share_of; /* "working time"; NULL for a finding that has no share */
	double share;
	double margin; /* of the share, at 95% confidence */
	struct finding_numbers numbers;

	const char *causes[FINDING_MAX_CAUSES];
	size_t cause_count;
	const char *evidence[FINDING_MAX_EVIDENCE];
	size_t evidence_count;
	const char *next;

	/* The HTML report opens this profile, and selects the stacks with one of these methods. */
	method_id sites[FINDING_MAX_SITES];
	size_t site_count;
	enum profile_kind profile;

	method_id owner; /* the field that keeps the memory, or 0 */
	bool is_about_memory;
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

/* A copy whose texts are all in `texts`. */
struct finding finding_copy(const struct finding *finding, struct strings *texts);

/* If the evidence is full, the last line is lost. */
void finding_prepend_evidence(struct finding *finding, const char *evidence);
void finding_append_evidence(struct finding *finding, const char *evidence);

/* Does nothing for 0, for a method that it has already, or if it is full. */
void finding_add_site(struct finding *finding, method_id site);

/* The margin, at 95% confidence, of a share measured from so many independent observations. */
double finding_margin(double share, uint64_t observations);

#endif

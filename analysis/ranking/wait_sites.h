/* The call sites with the most time in timed waits. */
#ifndef JDIAG_ANALYSIS_RANKING_WAIT_SITES_H
#define JDIAG_ANALYSIS_RANKING_WAIT_SITES_H

#include "analysis/threads/thread_analysis.h"

#define RANKED_WAIT_SITES_MAX 50

/* It borrows the analysis. */
struct ranked_wait_sites {
	const struct wait_site *rows[RANKED_WAIT_SITES_MAX];
	uint32_t count;
};

/* Those of working threads come first. */
struct ranked_wait_sites ranking_wait_sites(const struct thread_analysis *analysis, bool with_idle);

const struct method *wait_site_method(const struct thread_analysis *analysis,
				      const struct wait_site *site);

/* "sleep": a value in the JSON, so it never changes. */
const char *wait_site_kind_name(const struct wait_site *site);

#endif

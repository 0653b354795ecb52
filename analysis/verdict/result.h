/* A filtered view of a capture together with the verdict on it. It borrows the capture. */
#ifndef JDIAG_ANALYSIS_VERDICT_RESULT_H
#define JDIAG_ANALYSIS_VERDICT_RESULT_H

#include "analysis/verdict/verdict.h"

#define AUTO_ANALYSIS_RESULT __attribute__((cleanup(analysis_result_deinit)))

/* A zeroed one may be deinitialised. It must not be moved: the verdict points to the view. */
struct analysis_result {
	struct view view;
	struct verdict verdict;
};

int analysis_result_init(struct analysis_result *analysed, const struct capture *capture,
			 const struct view_filter *filter, const struct roles *roles,
			 struct error *err);
void analysis_result_deinit(struct analysis_result *analysed);

#endif

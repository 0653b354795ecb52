/*
 * Shows each collector's status as a warning or a notice, for output formats that cannot include
 * it.
 */
#ifndef JDIAG_REPORT_OUTCOMES_H
#define JDIAG_REPORT_OUTCOMES_H

#include "core/diagnostics.h"
#include "core/model/capture.h"

/*
 * Shows those with the status `least` or a worse one. An OUTCOME_OK is a notice, if it has a
 * message; any other is a warning.
 */
void outcomes_report(const struct model *model, enum outcome_status least,
		     const struct diagnostics *diag);

#endif

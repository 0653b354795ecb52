/* Shows a capture's outcomes as diagnostics, for output that has no place for them. */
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

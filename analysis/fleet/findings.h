/*
 * The findings of a fleet: replicas that differ from the others, metrics that grow steadily, and
 * the findings of the single captures, each listed once.
 */
#ifndef JDIAG_ANALYSIS_FLEET_FINDINGS_H
#define JDIAG_ANALYSIS_FLEET_FINDINGS_H

#include "analysis/fleet/fleet.h"

/*
 * Call it once, after the last fleet_add. It replaces the findings and checks of `merged`, the
 * verdict of the merged capture, which from then on borrows the fleet.
 */
int fleet_analyse(struct fleet *fleet, struct verdict *merged, struct error *err);

#endif

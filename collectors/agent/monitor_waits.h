/* Turns the starts and ends of the waits for monitors that the agent reports into lock samples. */
#ifndef JDIAG_COLLECTORS_AGENT_MONITOR_WAITS_H
#define JDIAG_COLLECTORS_AGENT_MONITOR_WAITS_H

#include "collectors/agent/decode.h"

void monitor_waits_init(struct samples *samples);
void monitor_waits_begin(struct samples *samples, const struct decoded_sample *decoded);

/* Times are the agent's. */
void monitor_waits_end(struct samples *samples, uint64_t key, int64_t time_ns);
void monitor_waits_complete(struct samples *samples, int64_t end_ns);

void monitor_waits_before_thinning(struct samples *samples, struct thinning *thinning);

/* Returns the monitor's class from a thread dump taken during the wait, or 0. */
string_id monitor_waits_class_in_dumps(struct model *model, const struct sample *wait);

#endif

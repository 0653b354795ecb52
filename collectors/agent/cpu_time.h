/* Turns the agent's CPU samples into the model's, and accounts for CPU time that has no sample. */
#ifndef JDIAG_COLLECTORS_AGENT_CPU_TIME_H
#define JDIAG_COLLECTORS_AGENT_CPU_TIME_H

#include "collectors/agent/decode.h"

void cpu_time_init(struct samples *samples);
void cpu_time_add(struct samples *samples, const struct decoded_sample *decoded);

/* Adds the CPU time that the ticks have missed, to the threads that had too few. Call it once. */
void cpu_time_add_missed_by_ticks(struct samples *samples, int64_t missed_ns);

#endif

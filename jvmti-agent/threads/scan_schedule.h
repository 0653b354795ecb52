/* Decides when to scan for threads (scan.h), and how. Runs on the control thread. */
#ifndef JDIAG_JVMTI_AGENT_THREADS_SCAN_SCHEDULE_H
#define JDIAG_JVMTI_AGENT_THREADS_SCAN_SCHEDULE_H

#include "jvmti-agent/shared/agent.h"
#include "jvmti-agent/shared/os.h"

/* From finding a thread to activating it. */
#define RESCAN_DELAY_NS (10 * MILLISECOND)

/* Starts as zeros. */
struct scan_schedule {
	int64_t next_scan_ns, scan_gap_ns;
	int64_t rescan_ns; /* when to activate new threads; 0 if there are none */
	uint32_t newest_tids[2];
	uint32_t thread_count; /* at the last scan */
	uint32_t skipped_scans;
};

/* Does what is due, if anything. */
void scan_schedule_step(struct scan_schedule *schedule, struct agent_session *session);

#endif

#include "jvmti-agent/threads/scan_schedule.h"

#include "jvmti-agent/threads/scan.h"

/* The time between thread scans. It grows if scans would use more than 0.1% of a core. */
#define SCAN_NS (100 * MILLISECOND)
#define SCAN_GAP_PER_COST 1000

/* While the number of threads stays the same, all but one in this many scans are skipped. */
#define QUIET_SCAN_EVERY 10

static bool can_skip_scan(struct scan_schedule *schedule)
{
	uint32_t before = schedule->thread_count;
	schedule->thread_count = scan_count_threads();
	bool is_quiet = before && before == schedule->thread_count;
	schedule->skipped_scans = is_quiet ? (schedule->skipped_scans + 1) % QUIET_SCAN_EVERY : 0;
	return schedule->skipped_scans;
}

void scan_schedule_step(struct scan_schedule *schedule, struct agent_session *session)
{
	int64_t now_ns = os_now_ns();
	if (schedule->rescan_ns && now_ns >= schedule->rescan_ns) {
		schedule->rescan_ns = 0;
		scan_activate_new(session);
	}
	if (schedule->rescan_ns)
		return;
	if (now_ns >= schedule->next_scan_ns && can_skip_scan(schedule))
		schedule->next_scan_ns = now_ns + schedule->scan_gap_ns;
	if (now_ns < schedule->next_scan_ns) {
		if (!session->config.uses_jvmti && scan_newest(session, schedule->newest_tids))
			schedule->rescan_ns = now_ns + RESCAN_DELAY_NS;
		return;
	}
	int64_t began_ns = os_own_cpu_ns();
	if (scan_threads(session))
		schedule->rescan_ns = os_now_ns() + RESCAN_DELAY_NS;
	int64_t gap_ns = (os_own_cpu_ns() - began_ns) * SCAN_GAP_PER_COST;
	schedule->scan_gap_ns = (gap_ns > SCAN_NS ? gap_ns : SCAN_NS) * session->poll_scale;
	schedule->next_scan_ns = os_now_ns() + schedule->scan_gap_ns;
}

#include "jvmti-agent/jvm/wait_probes.h"

#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define PROBES_PER_SECOND 640

static void read_clocks(struct wait_probes *probes)
{
	for (uint32_t i = 0; i < probes->count; i++) {
		struct protocol_probe *result = &probes->results[i];
		result->lag_us = (uint32_t)((os_now_ns() - probes->before[i].time_ns) / 1000);
		result->has_run =
			os_clock_ns(os_cpu_clock_of(result->tid)) != probes->before[i].cpu_ns;
	}
	probes->are_read = true;
}

void wait_probes_add(struct agent_session *session, const struct thread_slot *slot, int64_t cpu_ns)
{
	struct wait_probes *probes = session->wait_probes;
	if (!slot->vm_thread || probes->candidates++ < probes->first || probes->are_read ||
	    !probes->wanted)
		return;
	int64_t now_ns = os_now_ns();
	if (!probes->count)
		probes->due_ns = now_ns + protocol_probe_lag_ns(probes->batches++);
	if (now_ns >= probes->due_ns) {
		read_clocks(probes); /* the round lasts longer than the lag */
	} else if (probes->count < probes->wanted) {
		probes->before[probes->count].time_ns = now_ns;
		probes->before[probes->count].cpu_ns = cpu_ns;
		probes->results[probes->count++].tid = slot->tid;
	}
}

/* A round gets the probes that the last one's time has earned, from a random thread on. */
void wait_probes_begin_round(struct agent_session *session)
{
	struct wait_probes *probes = session->wait_probes;
	int64_t now_ns = os_now_ns();
	int64_t earned =
		probes->chosen_ns ? (now_ns - probes->chosen_ns) / (SECOND / PROBES_PER_SECOND) : 0;
	probes->chosen_ns = now_ns;
	probes->wanted = earned < WAIT_PROBES_MAX ? (uint32_t)earned : WAIT_PROBES_MAX;
	probes->first =
		probes->candidates > probes->wanted
			? (uint32_t)agent_random(session, probes->candidates - probes->wanted + 1)
			: 0;
	probes->candidates = probes->count = 0;
	probes->are_read = false;
}

/* Keeps the probes of the waits that have not ended. */
static void send_results(struct agent_session *session, struct wait_probes *probes)
{
	const struct record_header header = {0};
	const struct record_part parts[] = {
		{&header, sizeof header},
		{probes->results, probes->count * sizeof *probes->results}};
	ring_write(&session->ring, RECORD_WAIT_PROBES, parts, 2);
	uint32_t kept = 0;
	for (uint32_t i = 0; i < probes->count; i++) {
		if (probes->results[i].has_run)
			continue;
		probes->results[kept] = probes->results[i];
		probes->before[kept++] = probes->before[i];
	}
	probes->count = kept;
	probes->are_read = false;
}

int64_t wait_probes_step(struct agent_session *session, int64_t next_round_ns)
{
	struct wait_probes *probes = session->wait_probes;
	if (!probes->count)
		return next_round_ns;
	int64_t now_ns = os_now_ns();
	if (!probes->are_read) {
		int64_t left_ns = probes->due_ns - now_ns;
		if (left_ns > 0 && next_round_ns > left_ns + MILLISECOND)
			return left_ns;
		read_clocks(probes);
	}
	send_results(session, probes);
	probes->due_ns =
		next_round_ns == INT64_MAX
			? INT64_MAX
			: protocol_next_probe_ns(probes->batches, probes->before[0].time_ns, now_ns,
						 now_ns + next_round_ns);
	if (probes->due_ns == INT64_MAX)
		probes->count = 0;
	return probes->count ? probes->due_ns - now_ns : next_round_ns;
}

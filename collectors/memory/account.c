#include "collectors/memory/account.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "collectors/memory/resident_reader.h"
#include "proc/descriptors.h"

/* Of CPU time, so that a slice gets its work done on a machine that is overloaded. */
#define SLICE_NS (10 * NS_PER_MS)

/* A capture gets about this many readings, if they are cheap enough. */
#define READINGS_WANTED 15
#define READINGS_MAX 120
#define PERIOD_MIN_NS (250 * NS_PER_MS)
#define PERIOD_USUAL_NS NS_PER_SECOND
#define SLOW_POLL_FACTOR 5

/*
 * Readings take one part in this many of a core. The low share is for a watch, a JVM with no idle
 * CPU, and a capture that is not about memory.
 */
#define LOW_COST_SHARE 1000
#define PROFILE_COST_SHARE 200
#define HIGHEST_COST_SHARE 10

/* Growth that lasts shows only with readings in each third of the time. They are worth more CPU. */
#define READINGS_MIN 6

enum phase {
	PHASE_WAITING,
	PHASE_RESIDENT,
	PHASE_DESCRIPTORS,
	PHASE_ENDED,
};

struct account {
	enum phase phase;
	bool is_last; /* the reading in progress began after the time was up */
	int64_t next_ns;
	int64_t began_ns, cost_ns; /* of the reading in progress */
	uint32_t readings;
	struct resident_reader resident;
	struct descriptor_count descriptors;
	bool has_descriptors;
	bool has_helper_failed;
	bool has_seen_kind[DESCRIPTOR_KINDS];
	int64_t descriptors_ns; /* the capture's time at the last count; -1 before the first */
};

/* Not if the user has named only profiles of time. */
static bool is_about_memory(const struct collect_request *request)
{
	return request->mode == CAPTURE_MEMORY || request->profiles[PROFILE_ALLOC].duration_ns ||
	       request->profiles[PROFILE_LIVE].duration_ns;
}

static int64_t period_ns(const struct account *account, const struct capture_session *session)
{
	const struct collect_request *request = session->request;
	/* The first reading goes through all classes, and costs much more than the others. */
	int64_t cost_ns = account->readings > 1 ? account->cost_ns : 0;
	if (request->poll_interval_ns)
		return MAX(request->poll_interval_ns * SLOW_POLL_FACTOR, cost_ns * LOW_COST_SHARE);

	int64_t wanted_ns = MIN(request->duration_ns / READINGS_WANTED, PERIOD_USUAL_NS);
	wanted_ns = MAX(MAX(wanted_ns, request->duration_ns / READINGS_MAX), PERIOD_MIN_NS);
	if (!is_about_memory(request))
		return MAX(wanted_ns, account->cost_ns * LOW_COST_SHARE);
	int64_t share = session->is_cpu_bound ? LOW_COST_SHARE : PROFILE_COST_SHARE;
	if (request->mode != CAPTURE_MEMORY)
		wanted_ns =
			MAX(wanted_ns, MIN(cost_ns * share, request->duration_ns / READINGS_MIN));
	return MAX(wanted_ns, cost_ns * HIGHEST_COST_SHARE);
}

static void record_descriptors(struct account *account, struct capture_session *session)
{
	const struct descriptor_count *count = &account->descriptors;
	int64_t time_ns = session_time_ns(session);
	session_add_metric(session, METRIC_DESCRIPTORS, time_ns, count->total);
	for (uint32_t kind = 0; !count->lacks_kinds && kind < DESCRIPTOR_KINDS; kind++) {
		if (!account->has_seen_kind[kind] && !count->kinds[kind])
			continue;
		if (!account->has_seen_kind[kind] && account->descriptors_ns >= 0)
			session_add_metric(session, METRIC_FD_FILES + kind, account->descriptors_ns,
					   0);
		account->has_seen_kind[kind] = true;
		session_add_metric(session, METRIC_FD_FILES + kind, time_ns, count->kinds[kind]);
	}
	account->descriptors_ns = time_ns;
}

/* Root without CAP_SYS_PTRACE may list another user's descriptors, but not read their links. */
static void count_kinds_in_helper(struct account *account, struct target *target)
{
	struct descriptor_count *count = &account->descriptors;
	AUTO_FD int file = memfd_create("jdiag-descriptors", MFD_CLOEXEC);
	account->has_helper_failed =
		file < 0 ||
		helper_call_with_fd(&target->helper, HELPER_COUNT_DESCRIPTORS, NULL, 0, file) < 0 ||
		pread(file, count->kinds, sizeof count->kinds, 0) != sizeof count->kinds;
	if (account->has_helper_failed)
		return;
	count->lacks_kinds = false;
	count->total = 0;
	for (size_t kind = 0; kind < DESCRIPTOR_KINDS; kind++)
		count->total += count->kinds[kind];
}

static void end_reading(struct account *account, struct capture_session *session)
{
	if (account->descriptors.lacks_kinds && !account->has_helper_failed)
		count_kinds_in_helper(account, &session->target);

	/* A process that has exited has no descriptors, which is not worth recording. */
	if (account->has_descriptors && account->descriptors.total)
		record_descriptors(account, session);
	descriptors_deinit(&account->descriptors);
	account->readings++;
	account->phase = account->is_last ? PHASE_ENDED : PHASE_WAITING;
}

static void advance(struct account *account, struct capture_session *session)
{
	struct target *target = &session->target;
	if (account->phase == PHASE_RESIDENT) {
		if (resident_reader_step(&account->resident, session))
			return;
		account->phase = PHASE_DESCRIPTORS;
		account->has_descriptors = descriptors_begin(&account->descriptors, target->proc_fd,
							     target_open_proc(target, "fd"));
	} else if (!account->has_descriptors || !descriptors_step(&account->descriptors)) {
		end_reading(account, session);
	}
}

static bool is_reading(const struct account *account)
{
	return account->phase == PHASE_RESIDENT || account->phase == PHASE_DESCRIPTORS;
}

static void run_slice(struct account *account, struct capture_session *session)
{
	int64_t cpu_ns = clock_own_cpu_ns();
	while (is_reading(account) && clock_own_cpu_ns() - cpu_ns < SLICE_NS)
		advance(account, session);
	account->cost_ns += clock_own_cpu_ns() - cpu_ns;
	account->next_ns = account->began_ns + period_ns(account, session);
}

static void begin_reading_if_due(struct account *account, struct capture_session *session)
{
	/* The next capture of a watch begins with a reading. */
	bool is_over = session_is_over(session);
	if (is_over && account->readings &&
	    (session->request->poll_interval_ns || !session->request->duration_ns)) {
		account->phase = PHASE_ENDED;
	} else if (is_over || session->now_ns >= account->next_ns) {
		account->phase = PHASE_RESIDENT;
		account->is_last = is_over;
		account->cost_ns = 0;
		account->began_ns = session->now_ns;
	}
}

static void begin(void *state, struct capture_session *session)
{
	struct account *account = state;
	account->descriptors_ns = -1;
	resident_reader_init(&account->resident);
	if (session->request->mode == CAPTURE_THREAD_DUMPS) {
		account->phase = PHASE_ENDED;
		return;
	}
	AUTO_BUFFER struct buffer limits = {0};
	proc_read(session->target.proc_fd, "limits", &limits);
	int64_t limit = proc_number(buffer_text(&limits), "Max open files");
	if (limit > 0)
		model_set_number(session->model, FACT_DESCRIPTOR_LIMIT, limit);
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct account *account = state;
	if (account->phase == PHASE_ENDED || !session->origin_ns)
		return COLLECTOR_IDLE;
	if (account->phase == PHASE_WAITING)
		begin_reading_if_due(account, session);
	if (is_reading(account))
		run_slice(account, session);
	if (account->phase == PHASE_ENDED)
		return COLLECTOR_IDLE;
	if (is_reading(account) || session_is_over(session))
		session_wake(session);
	poll_set_add_deadline(&session->polls, account->next_ns);
	return COLLECTOR_RUNNING;
}

static void finish(void *state, struct capture_session *session)
{
	struct account *account = state;
	if (account->readings) {
		struct error limitation = {0};
		bool has_parts = resident_reader_explain(&account->resident, session, &limitation);
		bool is_asked_for = session->request->mode == CAPTURE_MEMORY;

		/* Other captures say already what kind of access they lack. */
		if (has_parts)
			session_add_outcome(session, "account", OUTCOME_OK,
					    is_asked_for ? &limitation : NULL);
		else
			session_add_outcome(session, "account",
					    is_asked_for ? OUTCOME_FAILED : OUTCOME_SKIPPED,
					    &limitation);
	}
	resident_reader_deinit(&account->resident);
	descriptors_deinit(&account->descriptors);
}

const struct collector account_collector = {
	.state_bytes = sizeof(struct account), .begin = begin, .step = step, .finish = finish};

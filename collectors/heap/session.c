#include "collectors/heap/session.h"

#include <sys/param.h>

#include "collectors/heap/storage.h"
#include "collectors/session/facts.h"
#include "core/clock.h"
#include "core/format.h"
#include "formats/histogram.h"
#include "target/known_jvm_bugs.h"
#include "target/probe.h"

/* Measured with many small objects, the slow case; see docs/performance.md. Bytes a second. */
#define COUNTING_RATE 2e9
#define COLLECTING_RATE 1e9
#define DUMPING_RATE 1e8

#define LEAST_PAUSE_NS (50 * NS_PER_MS)
#define MIN_TIMEOUT_NS (30 * NS_PER_SECOND)
#define TIMEOUT_FACTOR 3

/* A JVM whose dump is aborted still walks the rest of its heap, in less than this much of the time.
 */
#define ABORTED_SHARE 0.5

int heap_session_wait(struct heap_session *session, struct poll_set *polls, struct error *err)
{
	enum attach_state state = attach_poll(&session->attach, polls);
	if (state == ATTACH_FAILED && !target_refresh_stat(&session->target))
		return error_set(err, ERROR_GONE, "see its own output", "the JVM exited");
	if (state == ATTACH_FAILED) {
		*err = session->attach.failure;
		return -1;
	}
	if (state == ATTACH_ANSWERED) {
		if (!session->took_ns)
			session->took_ns = clock_monotonic_ns() - session->attach.sent_ns;
		return 1;
	}
	poll_set_add_fd(polls, session->request->stop_fd);
	poll_set_wait(polls);
	if (polls->fds[polls->count - 1].revents)
		return error_set(err, ERROR_INTERRUPTED, NULL,
				 "interrupted; the JVM goes on when it has been through its heap");
	return 0;
}

int heap_session_call(struct heap_session *session, const char *command, int64_t timeout_ns,
		      struct error *err)
{
	attach_end(&session->attach);
	attach_begin(&session->attach, "jcmd", command, "", "");
	session->took_ns = 0;
	for (int64_t until_ns = clock_monotonic_ns() + timeout_ns;
	     clock_monotonic_ns() < until_ns;) {
		int answered =
			heap_session_wait(session, &(struct poll_set){.until_ns = until_ns}, err);
		if (answered)
			return MIN(answered, 0);
	}
	return error_set(err, ERROR_TIMEOUT, "`jdiag threaddump` says what holds it up",
			 "the JVM did not answer within %s", format_time((double)timeout_ns).text);
}

static int choose_collection(const struct heap_request *request, const struct target_probe *probe,
			     struct heap_estimate *estimate, struct error *err)
{
	if (actions_check(probe, ACTION_HEAP_WALK, true, err) < 0)
		return -1;
	if (request->must_collect && actions_check(probe, ACTION_LIVE_HEAP_WALK, true, err) < 0)
		return error_set_next(err, "leave out --live");
	const struct jvm_bug *bug =
		request->collects
			? known_jvm_bugs_find(probe, ACTION_LIVE_HEAP_WALK, request->must_collect)
			: NULL;
	estimate->collects = request->collects && !bug;
	estimate->collection_bug = bug ? bug->reason : NULL;
	return 0;
}

static void estimate_pause(const struct target *target, const struct heap_request *request,
			   struct heap_estimate *estimate)
{
	int64_t used_bytes = MIN(target_heap_used_bytes(target), INT64_C(1) << 46);
	double seconds =
		(double)used_bytes / (request->is_histogram ? COUNTING_RATE : DUMPING_RATE) +
		(estimate->collects ? (double)used_bytes / COLLECTING_RATE : 0);
	if (target->cgroup.millicores > 0 && target->cgroup.millicores < 1000)
		seconds = MIN(seconds * 1000 / (double)target->cgroup.millicores, 1e9);
	estimate->used_bytes = used_bytes;
	estimate->pause_ns = LEAST_PAUSE_NS + (int64_t)(seconds * 1e9);
	estimate->max_pause_ns = request->max_pause_ns;
	if (!estimate->max_pause_ns && !request->is_histogram && !request->scratch)
		estimate->max_pause_ns = MAX(TIMEOUT_FACTOR * estimate->pause_ns, MIN_TIMEOUT_NS);
	estimate->headroom_bytes = cgroup_headroom_bytes(&target->cgroup);
}

/* A pause that cannot be cut short gets the same margin as one that can. */
static int fit_liveness_probe(const struct heap_request *request, struct heap_estimate *estimate,
			      struct error *err)
{
	if (!request->pod.liveness_ns)
		return 0;
	int64_t longest_ns =
		request->pod.liveness_ns - (int64_t)((double)estimate->pause_ns * ABORTED_SHARE);
	if (estimate->pause_ns <= longest_ns ||
	    (request->max_pause_ns && request->max_pause_ns <= longest_ns)) {
		estimate->max_pause_ns = MIN(estimate->max_pause_ns, longest_ns);
		return 0;
	}
	error_set(
		err, ERROR_LIMIT, NULL,
		"the JVM would pause for about %s, and after %s its liveness probe can restart it",
		format_time((double)estimate->pause_ns).text,
		format_time((double)request->pod.liveness_ns).text);
	return error_set_next(
		err,
		"%sraise the probe's failureThreshold for next time, or take the risk "
		"with kubectl jdiag --ignore-liveness",
		request->is_histogram ? "" : "use --histogram, ");
}

static void measure_storage(struct heap_session *session)
{
	const struct heap_pod_limits *pod = &session->request->pod;
	if (pod->storage_bytes || pod->scratch_bytes)
		session->storage_used_bytes = storage_used_bytes(&session->target);
	session->estimate.storage_bytes = INT64_MAX;
	if (pod->storage_bytes)
		session->estimate.storage_bytes =
			MAX(pod->storage_bytes - session->storage_used_bytes, 0);
}

static int prepare(struct heap_session *session, struct error *err)
{
	struct target *target = &session->target;
	if (target_open(target, session->request->pid, err) < 0 ||
	    probe_await_jvm(target, session->request->stop_fd, err) < 0)
		return -1;
	target_find_cgroup(target);
	struct target_probe probe = probe_target(target);
	*err = plan_make(&probe, &(struct collect_request){0}).why_no_attach;
	if (err->code)
		return error_prefix(err, "the heap can be read only through attach");
	if (choose_collection(session->request, &probe, &session->estimate, err) < 0)
		return -1;
	attach_init(&session->attach, target);
	target_tmpdir_remove_stale(target);

	struct model *model = &session->raw->model;
	collect_assign_id(model);
	facts_record(target, model);
	model->level = LEVEL_ATTACH;
	model->started_unix_ns = clock_unix_ns();
	estimate_pause(target, session->request, &session->estimate);
	if (fit_liveness_probe(session->request, &session->estimate, err) < 0)
		return -1;
	if (session->request->is_histogram)
		return 0;
	measure_storage(session);
	return dump_prepare(session, err);
}

int heap_session_open(const struct heap_request *request, struct raw_capture *raw,
		      struct heap_session **session, struct heap_estimate *estimate,
		      struct error *err)
{
	*session = malloc(sizeof **session);
	if (!*session)
		return error_no_memory(err);
	**session = (struct heap_session){
		.request = request, .raw = raw, .heap_fd = -1, .header_fd = -1};
	int result = prepare(*session, err);
	*estimate = (*session)->estimate;
	return result;
}

void heap_session_cleanup(struct heap_session **session)
{
	struct heap_session *ended = *session;
	if (!ended)
		return;
	target_tmpdir_remove(&ended->tmpdir);
	fd_close(&ended->heap_fd);
	fd_close(&ended->header_fd);
	watchdog_stop(&ended->watchdog);
	attach_deinit(&ended->attach);
	target_deinit(&ended->target);
	free(ended);
	*session = NULL;
}

int heap_take_histogram(struct heap_session *session, struct histogram *histogram,
			struct error *err)
{
	bool collects = session->estimate.collects;
	int64_t timeout_ns = MAX(TIMEOUT_FACTOR * session->estimate.pause_ns, MIN_TIMEOUT_NS);
	if (heap_session_call(session, collects ? "GC.class_histogram" : "GC.class_histogram -all",
			      timeout_ns, err) < 0)
		return -1;
	histogram->is_live = collects;
	session->raw->model.duration_ns = histogram->took_ns = session->took_ns;
	size_t length;
	const char *text = attach_reply(&session->attach, &length);
	return histogram_parse(span_over(text, length), session->raw, &histogram->rows, err);
}

int64_t heap_took_ns(const struct heap_session *session)
{
	return session->took_ns;
}

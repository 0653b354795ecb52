#include "collectors/heap/session.h"

#include <sys/param.h>

#include "collectors/heap/storage.h"
#include "collectors/plan/actions.h"
#include "collectors/plan/probe.h"
#include "collectors/session/facts.h"
#include "core/clock.h"
#include "core/figures.h"
#include "formats/histogram.h"

/* Measured with many small objects, the slow case; see docs/performance.md. Bytes a second. */
#define COUNTING_RATE 2e9
#define COLLECTING_RATE 1e9
#define DUMPING_RATE 1e8

#define LEAST_PAUSE_NS (50 * NS_PER_MS)
#define LEAST_PATIENCE_NS (30 * NS_PER_SECOND)
#define PATIENCE_FACTOR 3

/* A JVM whose dump is aborted still walks the rest of its heap, in less than this much of the time.
 */
#define ABORTED_SHARE 0.5

int visit_wait(struct heap_visit *visit, struct waiting *waiting, struct error *err)
{
	enum attach_state state = attach_poll(&visit->attach, waiting);
	if (state == ATTACH_FAILED && !target_refresh_stat(&visit->target))
		return error_set(err, ERROR_GONE, "see its own output", "the JVM exited");
	if (state == ATTACH_FAILED) {
		*err = visit->attach.failure;
		return -1;
	}
	if (state == ATTACH_ANSWERED) {
		if (!visit->took_ns)
			visit->took_ns = clock_monotonic_ns() - visit->attach.sent_ns;
		return 1;
	}
	waiting_for(waiting, visit->request->stop_fd);
	waiting_wait(waiting);
	if (waiting->fds[waiting->count - 1].revents)
		return error_set(err, ERROR_INTERRUPTED, NULL,
				 "interrupted; the JVM goes on when it has been through its heap");
	return 0;
}

int visit_call(struct heap_visit *visit, const char *command, int64_t patience_ns,
	       struct error *err)
{
	attach_end(&visit->attach);
	attach_begin(&visit->attach, "jcmd", command, "", "");
	visit->took_ns = 0;
	for (int64_t until_ns = clock_monotonic_ns() + patience_ns;
	     clock_monotonic_ns() < until_ns;) {
		int answered = visit_wait(visit, &(struct waiting){.until_ns = until_ns}, err);
		if (answered)
			return MIN(answered, 0);
	}
	return error_set(err, ERROR_TIMEOUT, "`jdiag threaddump` says what holds it up",
			 "the JVM did not answer within %s", figure_time((double)patience_ns).text);
}

static int choose_collection(const struct heap_request *request, const struct situation *situation,
			     struct heap_outlook *outlook, struct error *err)
{
	if (actions_check(situation, ACTION_HEAP_WALK, true, err) < 0)
		return -1;
	if (request->must_collect && actions_check(situation, ACTION_LIVE_HEAP_WALK, true, err) < 0)
		return error_advise(err, "leave out --live");
	const struct defect *defect =
		request->collects
			? actions_defect(situation, ACTION_LIVE_HEAP_WALK, request->must_collect)
			: NULL;
	outlook->collects = request->collects && !defect;
	outlook->collection_defect = defect ? defect->reason : NULL;
	return 0;
}

static void estimate(const struct target *target, const struct heap_request *request,
		     struct heap_outlook *outlook)
{
	int64_t used_bytes = MIN(target_heap_used_bytes(target), INT64_C(1) << 46);
	double seconds =
		(double)used_bytes / (request->is_histogram ? COUNTING_RATE : DUMPING_RATE) +
		(outlook->collects ? (double)used_bytes / COLLECTING_RATE : 0);
	if (target->cgroup.millicores > 0 && target->cgroup.millicores < 1000)
		seconds = MIN(seconds * 1000 / (double)target->cgroup.millicores, 1e9);
	outlook->used_bytes = used_bytes;
	outlook->pause_ns = LEAST_PAUSE_NS + (int64_t)(seconds * 1e9);
	outlook->max_pause_ns = request->max_pause_ns;
	if (!outlook->max_pause_ns && !request->is_histogram && !request->scratch)
		outlook->max_pause_ns = MAX(PATIENCE_FACTOR * outlook->pause_ns, LEAST_PATIENCE_NS);
	outlook->headroom_bytes = cgroup_headroom_bytes(&target->cgroup);
}

/* A pause that cannot be cut short gets the same margin as one that can. */
static int fit_liveness_probe(const struct heap_request *request, struct heap_outlook *outlook,
			      struct error *err)
{
	if (!request->pod.liveness_ns)
		return 0;
	int64_t longest_ns =
		request->pod.liveness_ns - (int64_t)((double)outlook->pause_ns * ABORTED_SHARE);
	if (outlook->pause_ns <= longest_ns ||
	    (request->max_pause_ns && request->max_pause_ns <= longest_ns)) {
		outlook->max_pause_ns = MIN(outlook->max_pause_ns, longest_ns);
		return 0;
	}
	error_set(
		err, ERROR_LIMIT, NULL,
		"the JVM would pause for about %s, and after %s its liveness probe can restart it",
		figure_time((double)outlook->pause_ns).text,
		figure_time((double)request->pod.liveness_ns).text);
	return error_advise(err,
			    "%sraise the probe's failureThreshold for next time, or take the risk "
			    "with kubectl jdiag --ignore-liveness",
			    request->is_histogram ? "" : "use --histogram, ");
}

static void measure_storage(struct heap_visit *visit)
{
	const struct heap_pod_limits *pod = &visit->request->pod;
	if (pod->storage_bytes || pod->scratch_bytes)
		visit->storage_used_bytes = storage_used_bytes(&visit->target);
	visit->outlook.storage_bytes = INT64_MAX;
	if (pod->storage_bytes)
		visit->outlook.storage_bytes =
			MAX(pod->storage_bytes - visit->storage_used_bytes, 0);
}

static int look(struct heap_visit *visit, struct error *err)
{
	struct target *target = &visit->target;
	if (target_open(target, visit->request->pid, err) < 0 ||
	    situation_await_jvm(target, visit->request->stop_fd, err) < 0)
		return -1;
	target_find_cgroup(target);
	struct situation situation = situation_observe(target);
	*err = plan_make(&situation, &(struct collect_request){0}).attach_obstacle;
	if (err->code)
		return error_prefix(err, "the heap can be read only through attach");
	if (choose_collection(visit->request, &situation, &visit->outlook, err) < 0)
		return -1;
	attach_init(&visit->attach, target);
	scratch_sweep(target);

	struct model *model = &visit->raw->model;
	collect_give_id(model);
	facts_record(target, model);
	model->level = LEVEL_ATTACH;
	model->started_unix_ns = clock_unix_ns();
	estimate(target, visit->request, &visit->outlook);
	if (fit_liveness_probe(visit->request, &visit->outlook, err) < 0)
		return -1;
	if (visit->request->is_histogram)
		return 0;
	measure_storage(visit);
	return dump_prepare(visit, err);
}

int heap_open(const struct heap_request *request, struct raw_capture *raw,
	      struct heap_visit **visit, struct heap_outlook *outlook, struct error *err)
{
	*visit = malloc(sizeof **visit);
	if (!*visit)
		return error_no_memory(err);
	**visit =
		(struct heap_visit){.request = request, .raw = raw, .heap_fd = -1, .aside_fd = -1};
	int result = look(*visit, err);
	*outlook = (*visit)->outlook;
	return result;
}

void heap_visit_cleanup(struct heap_visit **visit)
{
	struct heap_visit *ended = *visit;
	if (!ended)
		return;
	scratch_clear(&ended->scratch);
	fd_close(&ended->heap_fd);
	fd_close(&ended->aside_fd);
	watchdog_stop(&ended->watchdog);
	attach_deinit(&ended->attach);
	target_deinit(&ended->target);
	free(ended);
	*visit = NULL;
}

int heap_take_histogram(struct heap_visit *visit, struct histogram *histogram, struct error *err)
{
	bool collects = visit->outlook.collects;
	int64_t patience_ns = MAX(PATIENCE_FACTOR * visit->outlook.pause_ns, LEAST_PATIENCE_NS);
	if (visit_call(visit, collects ? "GC.class_histogram" : "GC.class_histogram -all",
		       patience_ns, err) < 0)
		return -1;
	histogram->is_live = collects;
	visit->raw->model.duration_ns = histogram->took_ns = visit->took_ns;
	size_t length;
	const char *text = attach_reply(&visit->attach, &length);
	return histogram_parse(span_over(text, length), visit->raw, &histogram->rows, err);
}

int64_t heap_took_ns(const struct heap_visit *visit)
{
	return visit->took_ns;
}

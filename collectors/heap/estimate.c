#include "collectors/heap/estimate.h"

#include <sys/param.h>

#include "collectors/heap/pod_storage.h"
#include "core/format.h"
#include "target/known_jvm_bugs.h"

/* Measured with many small objects, the slow case; see docs/performance.md. Bytes a second. */
#define COUNTING_RATE 2e9
#define COLLECTING_RATE 1e9
#define DUMPING_RATE 1e8

#define LEAST_PAUSE_NS (50 * NS_PER_MS)
#define MIN_TIMEOUT_NS (30 * NS_PER_SECOND)
#define TIMEOUT_FACTOR 3

/* After an abort the JVM still walks the rest of its heap, in less than this share of the time. */
#define ABORTED_SHARE 0.5

int64_t heap_estimate_timeout_ns(const struct heap_estimate *estimate)
{
	return MAX(TIMEOUT_FACTOR * estimate->pause_ns, MIN_TIMEOUT_NS);
}

static int choose_collection(const struct heap_request *request, const struct target_probe *probe,
			     struct heap_estimate *estimate, struct error *err)
{
	if (actions_check(probe, ACTION_HEAP_WALK, true, err) < 0)
		return -1;
	if (request->must_collect && actions_check(probe, ACTION_LIVE_HEAP_WALK, true, err) < 0)
		return error_set_next(err, "run without --live");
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
		estimate->max_pause_ns = heap_estimate_timeout_ns(estimate);
	estimate->headroom_bytes = cgroup_headroom_bytes(&target->cgroup);
}

/* A pause that cannot be aborted gets the same margin as one that can. */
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
		"%sraise the probe's failureThreshold for next time, or accept the risk "
		"with kubectl jdiag --ignore-liveness",
		request->is_histogram ? "" : "use --histogram, ");
}

static void estimate_storage(struct target *target, const struct heap_pod_limits *pod,
			     struct heap_estimate *estimate)
{
	int64_t used_bytes =
		pod->storage_bytes || pod->scratch_bytes ? pod_storage_used_bytes(target) : 0;
	estimate->storage_bytes = estimate->scratch_bytes = INT64_MAX;
	if (pod->storage_bytes)
		estimate->storage_bytes = MAX(pod->storage_bytes - used_bytes, 0);
	if (pod->scratch_bytes)
		estimate->scratch_bytes =
			MIN(MAX(pod->scratch_bytes - used_bytes, 0), estimate->storage_bytes);
}

int heap_estimate_make(const struct heap_request *request, struct target *target,
		       const struct target_probe *probe, struct heap_estimate *estimate,
		       struct error *err)
{
	if (choose_collection(request, probe, estimate, err) < 0)
		return -1;
	estimate_pause(target, request, estimate);
	if (fit_liveness_probe(request, estimate, err) < 0)
		return -1;
	if (!request->is_histogram)
		estimate_storage(target, &request->pod, estimate);
	return 0;
}

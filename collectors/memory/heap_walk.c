#include "collectors/memory/heap_walk.h"

#include <sys/param.h>

#include "collectors/memory/heap_walker.h"
#include "collectors/memory/suspicion.h"
#include "core/model/retention_path.h"

#define COLLECTOR_NAME "heap-walk"
#define SLICE_NS (10 * NS_PER_MS)
#define PAUSE_POLL_NS (2 * NS_PER_MS)
#define SUSPICION_PERIOD_NS NS_PER_SECOND

/* A walk that nobody asked for may delay the end of a capture by its length, up to this. */
#define OVERTIME_NS (10 * NS_PER_SECOND)

/* An unasked second walk needs this much time since the first, for growth to show. */
#define GROWTH_MIN_NS (2 * NS_PER_SECOND)

/* The second walk starts this much earlier than the first walk's length suggests. */
#define SPARE_NS (300 * NS_PER_MS)

/* In CAPTURE_MEMORY, a walk that used less CPU time than this is repeated without a suspicion. */
#define CHEAP_WALK_NS NS_PER_SECOND

/* With less memory than ROOMY_BYTES, a walk has a small cache. It ends before the last SPARE_BYTES.
 */
#define ROOMY_BYTES (96 << 20)
#define CACHE_BYTES (16 << 20)
#define SMALL_CACHE_BYTES (2 << 20)
#define SPARE_BYTES (4 << 20)

/* The share of a core that a walk may use beside a profile, and of a pod's CPU limit. */
#define CORE_SHARE_IN_PROFILE 0.5
#define POD_LIMIT_SHARE 0.25

struct heap_walks {
	struct heap_walker walker;
	bool is_walking, is_second, is_done;
	unsigned recorded;
	int64_t next_ns; /* of the next slice, walk or question, on the monotonic clock */
	int64_t asked_duration_ns;
	int64_t cpu_ns; /* of the walks so far */
	uint64_t score; /* of the recorded walk */
	bool is_estimate;
	struct error problem;
	bool has_failed;
};

static void begin(void *state, struct capture_session *session)
{
	*(struct heap_walks *)state =
		(struct heap_walks){.is_done = session->request->heap_walk == HEAP_WALK_NEVER,
				    .asked_duration_ns = session->request->duration_ns};
}

static bool is_unasked(const struct capture_session *session)
{
	return session->request->heap_walk == HEAP_WALK_IF_SUSPECT &&
	       session->request->mode != CAPTURE_MEMORY;
}

static int start_walk(struct heap_walks *walks, struct capture_session *session, struct error *err)
{
	const struct collect_request *request = session->request;
	if (session_open_memory(session, err) < 0)
		return error_prefix(err, "the heap was not walked");
	bool is_roomy = session->own_memory_left_bytes >= ROOMY_BYTES;
	if (session->own_memory_left_bytes <
	    (is_unasked(session) ? ROOMY_BYTES / 3 : 2 * SPARE_BYTES))
		return error_set(err, ERROR_MEMORY, HEAP_WALKER_NEXT_MEMORY,
				 "the heap was not walked: jdiag has too little memory");
	const int64_t *metrics = session->metrics.metrics;
	int64_t budget_ns = request->heap_walk_budget_ns ? request->heap_walk_budget_ns
							 : HEAP_WALK_DEFAULT_BUDGET_NS;
	struct heap_walker_limits limits = {
		.expected_bytes = (uint64_t)MAX(metrics[METRIC_HEAP_AFTER_GC] > 0
							? metrics[METRIC_HEAP_AFTER_GC]
							: metrics[METRIC_HEAP_USED],
						0),
		.used_bytes = (uint64_t)MAX(metrics[METRIC_HEAP_USED], 0),
		.cache_bytes = is_roomy ? CACHE_BYTES : SMALL_CACHE_BYTES,
		.mark_bytes = (uint64_t)MAX(session->own_memory_left_bytes / 4 * 3, 0),
		.until_ns = session->now_ns + budget_ns,
	};
	if (is_unasked(session))
		limits.until_ns =
			MIN(limits.until_ns, session->origin_ns + request->duration_ns +
						     MIN(request->duration_ns, OVERTIME_NS));
	walks->is_walking = true;
	return heap_walker_init(&walks->walker, &session->reader.objects, &limits, err);
}

static void make_earlier(struct model *model, enum profile_kind from, enum profile_kind to)
{
	struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&model->samples, i)); i++)
		if (sample->profile == from)
			sample->profile = (uint8_t)to;
	model->profiles[to] = model->profiles[from];
}

static int record_walk(struct heap_walks *walks, struct capture_session *session, struct error *err)
{
	const struct heap_walker *walker = &walks->walker;
	struct model *model = session->model;
	if (!walker->best && !walker->why_estimate.code)
		return error_no_memory(err);
	if (!walker->best) {
		*err = walker->why_estimate;
		return error_prefix(err, "the heap was not walked");
	}

	/* An estimate does not replace a whole walk, or a better estimate. */
	if (walks->recorded && walker->why_estimate.code &&
	    (!walks->is_estimate || walker->best_score < walks->score)) {
		if (!walks->is_estimate) {
			walks->problem = walker->why_estimate;
			error_prefix(&walks->problem,
				     "growth is not known, as the second walk was not used");
		}
		return 0;
	}
	walks->is_estimate = walker->why_estimate.code;
	walks->score = walker->best_score;
	if (walks->recorded) {
		make_earlier(model, PROFILE_RETAINED, PROFILE_RETAINED_BEFORE);
		make_earlier(model, PROFILE_RESOURCES, PROFILE_RESOURCES_BEFORE);
	}
	walks->problem = walker->why_estimate;
	const struct heap_walk_record record = {
		.engine = walker->why_estimate.code ? ENGINE_HEAP_ESTIMATE : ENGINE_HEAP_WALK,
		.time_ns = MIN(walker->best_middle_ns - session->origin_ns,
			       session->request->duration_ns - 1),
		.duration_ns = clock_monotonic_ns() - walker->started_ns,
	};
	if (heap_walk_record(walker->best, &record, model, err) < 0)
		return -1;
	struct histogram *histogram = session->request->histogram;
	if (histogram) {
		heap_walk_histogram(walker->best, model, histogram);
		histogram->is_from_walk = true;
		histogram->took_ns = record.duration_ns;
	}
	walks->recorded++;
	return 0;
}

static void plan_second_walk(struct heap_walks *walks, const struct capture_session *session)
{
	int64_t now_ns = clock_monotonic_ns(), took_ns = now_ns - walks->walker.started_ns;
	enum error_code problem = walks->problem.code;
	walks->next_ns = session->origin_ns + walks->asked_duration_ns - took_ns * 5 / 4 - SPARE_NS;
	walks->is_done = walks->is_second || session->request->heap_walk == HEAP_WALK_ONCE ||
			 (problem && problem != ERROR_BUSY) ||
			 (is_unasked(session) && walks->next_ns < now_ns + GROWTH_MIN_NS);
	walks->is_second = true;
}

static double core_share(const struct capture_session *session)
{
	int64_t limit = model_fact_number(session->model, FACT_CPU_LIMIT, 0);
	double share = session->request->mode == CAPTURE_MEMORY || session_is_over(session)
			       ? 1
			       : CORE_SHARE_IN_PROFILE;
	if (session->request->shares_memory && limit > 0)
		share = MIN(share, POD_LIMIT_SHARE * (double)limit / 1000);
	return share;
}

/* A capture that ends early keeps what the walk has seen. Returns whether the walk has ended. */
static bool stop_if_due(struct heap_walks *walks, const struct capture_session *session)
{
	const struct collect_request *request = session->request;
	struct error why = session->early_end;
	if (!why.code && session->own_memory_left_bytes < SPARE_BYTES)
		error_set(&why, ERROR_MEMORY, HEAP_WALKER_NEXT_MEMORY,
			  "jdiag reached its memory limit");
	if (!why.code && request->mode == CAPTURE_WATCH &&
	    request->duration_ns < walks->asked_duration_ns)
		error_set(&why, ERROR_INTERRUPTED, NULL, "a trigger fired");
	if (why.code)
		heap_walker_stop(&walks->walker, &why);
	return why.code;
}

/* Returns whether the walk has ended. */
static bool walk_for_one_slice(struct heap_walks *walks, const struct capture_session *session)
{
	int64_t started_ns = clock_monotonic_ns(), cpu_ns = -clock_own_cpu_ns();
	enum heap_walker_state state = heap_walker_step(&walks->walker, started_ns + SLICE_NS);
	cpu_ns += clock_own_cpu_ns();
	walks->cpu_ns += cpu_ns;
	walks->next_ns = started_ns + (int64_t)((double)cpu_ns / core_share(session));
	if (state == HEAP_WALKER_WAITING)
		walks->next_ns = MAX(walks->next_ns, clock_monotonic_ns() + PAUSE_POLL_NS);
	return state == HEAP_WALKER_DONE;
}

static int advance(struct heap_walks *walks, struct capture_session *session, struct error *err)
{
	if (!walks->is_walking) {
		if (!walks->is_second && is_unasked(session) && !memory_is_suspect(session)) {
			walks->next_ns = session->now_ns + SUSPICION_PERIOD_NS;
			return 0;
		}
		walks->is_done = session->request->heap_walk == HEAP_WALK_IF_SUSPECT &&
				 !is_unasked(session) && walks->cpu_ns > CHEAP_WALK_NS &&
				 !memory_is_suspect(session);
		if (walks->is_done)
			return 0;
		if (start_walk(walks, session, err) < 0)
			return -1;
	}
	if (!stop_if_due(walks, session) && !walk_for_one_slice(walks, session))
		return 0;
	if (record_walk(walks, session, err) < 0)
		return -1;
	plan_second_walk(walks, session);
	heap_walker_deinit(&walks->walker);
	walks->is_walking = false;
	return 0;
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct heap_walks *walks = state;
	struct collect_request *request = session->request;
	if (walks->is_done || !session->origin_ns)
		return COLLECTOR_IDLE;

	bool is_over = session_is_over(session);
	if (session->early_end.code)
		walks->next_ns = 0;
	bool is_too_late = is_over && (is_unasked(session) || request->mode == CAPTURE_WATCH);
	if (!walks->is_walking && (session->early_end.code || is_too_late))
		walks->is_done = true;
	if (!walks->is_done &&
	    (session->now_ns >= walks->next_ns || (is_over && !walks->is_walking)) &&
	    advance(walks, session, &walks->problem) < 0)
		walks->is_done = walks->has_failed = true;

	if (request->mode == CAPTURE_MEMORY && !is_over)
		request->duration_ns =
			MAX(walks->asked_duration_ns,
			    session_time_ns(session) + (walks->is_done ? 0 : NS_PER_SECOND));
	if (walks->is_done)
		return COLLECTOR_IDLE;
	poll_set_add_deadline(&session->polls, walks->next_ns);
	return walks->is_walking || !is_unasked(session) ? COLLECTOR_RUNNING : COLLECTOR_IDLE;
}

static void finish(void *state, struct capture_session *session)
{
	struct heap_walks *walks = state;
	heap_walker_deinit(&walks->walker);
	enum outcome_status status = OUTCOME_OK;
	if (walks->has_failed && !walks->recorded)
		status = is_unasked(session) ? OUTCOME_SKIPPED : OUTCOME_FAILED;
	else if (walks->problem.code && !is_unasked(session))
		status = OUTCOME_PARTIAL;
	if (walks->recorded || walks->has_failed)
		session_add_outcome(session, COLLECTOR_NAME, status, &walks->problem);
}

const struct collector heap_walk_collector = {
	.state_bytes = sizeof(struct heap_walks), .begin = begin, .step = step, .finish = finish};

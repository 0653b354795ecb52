#include "collectors/lock_holders/collector.h"

#include <string.h>
#include <sys/param.h>

#include "collectors/lock_holders/backfill.h"
#include "collectors/lock_holders/wait_graph.h"
#include "collectors/session/dump_builder.h"
#include "core/text.h"

/* Rounds are about this far apart, or further if that keeps them to 1% of a core. */
#define ROUND_NS (50 * NS_PER_MS)
#define ROUND_COST_SHARE 100
#define SLOW_POLL_COST_SHARE 2000

/* While fewer threads than this wait for a lock, in a moving average, rounds take less. */
#define CONTENDED_WAITERS 0.5
#define CPU_BOUND_CONTENDED_WAITERS 3.0 /* with no idle CPU, holders are often preempted */
#define UNCONTENDED_COST_SHARE 600
#define AVERAGE_ROUNDS 8

#define QUEUE_ROUNDS 20

/* One Java thread, for as long as the capture lasts. */
struct thread_track {
	uint32_t tid;
	uint32_t lock_span;   /* its latest lock sample, or TABLE_NONE */
	uint32_t holder_span; /* the latest sample of the holder that it waits for */

	/* The round in which it was last read, and what was read. */
	uint32_t round;
	struct sample seen;
};

struct holders {
	bool is_wanted;
	bool has_cycle;
	double mean_waiters;
	uint32_t round;
	uint32_t dumps; /* how many thread dumps have been examined */
	int64_t next_ns;
	int64_t from_ns; /* the time that this round represents, in the capture's time */
	int64_t to_ns;
	struct table tracks;
	struct wait_graph graph;
};

static int64_t last_round_ns(const struct capture_session *session)
{
	return session->request->mode == CAPTURE_WATCH
		       ? session->request->duration_ns
		       : MAX(session_profile_ns(session, PROFILE_WALL),
			     session_profile_ns(session, PROFILE_LOCK));
}

/* The pointer is valid until the next call. */
static struct thread_track *track_of(struct holders *holders, const struct wait_node *node)
{
	struct thread_track fresh = {node->tid, TABLE_NONE, TABLE_NONE, .round = 0};
	return table_row(&holders->tracks, table_intern(&holders->tracks, &fresh));
}

/* Like track_of, and reads the thread's name, state and stack, once in each round. */
static struct thread_track *read_thread(struct holders *holders, struct capture_session *session,
					const struct wait_node *node)
{
	struct thread_reader *reader = &session->reader;
	const struct vm_thread *thread = table_row(&holders->graph.threads, node->index);
	struct thread_track *track = track_of(holders, node);
	if (!track || track->round == holders->round)
		return track;

	/* Under ZGC a name can be trusted only if the kernel's agrees with it. */
	struct thread_object object;
	vm_thread_read_object(&reader->objects, thread, "", &object);
	string_id name = object.name && reader->objects.zgc.kind == ZGC_NONE
				 ? object.name
				 : session_thread_name(session, track->tid, "");
	track->round = holders->round;
	track->seen =
		(struct sample){.thread = model_intern_thread(session->model, name, track->tid),
				.state = STATE_RUNNABLE};
	if (object.status)
		track->seen.state = (uint8_t)thread_state_from_jvmti(object.status);
	if (thread_reader_walk_from_anchor(reader, thread, 0))
		track->seen.stack = stack_reader_stack(&session->stacks, NULL);
	return track;
}

/* Extends the sample at `*span` if the last round saw the same. Otherwise adds a sample. */
static void add_or_extend(struct holders *holders, struct capture_session *session, uint32_t *span,
			  struct sample seen)
{
	struct sample *last = table_row(&session->model->samples, *span);
	if (!last || last->time_ns + last->span_ns != holders->from_ns ||
	    last->stack != seen.stack || last->thread != seen.thread || last->state != seen.state ||
	    last->subject != seen.subject) {
		seen.time_ns = holders->from_ns;
		*span = model_add_sample(session->model, &seen);
		last = table_row(&session->model->samples, *span);
	}
	if (last) {
		last->weight = last->span_ns = holders->to_ns - last->time_ns;
		last->count++;
	}
}

static void note_holder(struct holders *holders, struct capture_session *session,
			const struct wait_node *node)
{
	const struct awaited *awaited = &node->awaited;
	const struct wait_node *holding = wait_graph_node(&holders->graph, awaited->holder);
	const struct thread_track *holder = holding ? read_thread(holders, session, holding) : NULL;
	if (!holder)
		return;
	struct sample seen = holder->seen;
	struct thread_track *waiter = track_of(holders, node);
	if (!waiter)
		return;
	seen.profile = PROFILE_HOLDER;
	seen.subject = awaited->class_name;
	seen.waiter = waiter->tid;
	add_or_extend(holders, session, &waiter->holder_span, seen);
}

static void note_wait(struct holders *holders, struct capture_session *session,
		      const struct wait_node *node)
{
	const struct awaited *awaited = &node->awaited;
	const struct vm_thread *thread = table_row(&holders->graph.threads, node->index);
	bool is_monitor = awaited->kind == AWAITED_MONITOR;
	bool is_ours = awaited->kind == AWAITED_LOCK ||
		       (is_monitor && session_provider(session, PROFILE_LOCK) == PROVIDER_OUTSIDE);
	bool is_pinned = is_monitor && thread->virtual_object;
	struct thread_track *waiter =
		is_ours || is_pinned ? read_thread(holders, session, node) : NULL;
	if (!waiter || !waiter->seen.stack)
		return;
	struct sample seen = waiter->seen;
	seen.profile = PROFILE_LOCK;
	seen.subject = awaited->class_name;
	if (is_ours)
		add_or_extend(holders, session, &waiter->lock_span, seen);
	else
		vthread_waits_note_pinned(
			&session->vthread_waits,
			thread_object_java_id(&session->reader.objects, thread->virtual_object),
			&seen);
}

/* Each executor's queue is recorded once, under the first of its threads. */
static void note_queues(struct holders *holders, struct capture_session *session)
{
	AUTO_TABLE struct table executors =
		table_of(sizeof(uint64_t), sizeof(uint64_t), JAVA_THREADS_MAX);
	int64_t all = 0;
	const struct wait_node *node;
	memory_cache_begin(&session->target.memory);
	for (uint32_t i = 0; (node = table_row(&holders->graph.nodes, i)); i++) {
		uint64_t executor = 0;
		uint32_t known = executors.count;
		uint32_t queued = waits_queued_tasks(
			&session->reader.objects, table_row(&holders->graph.threads, i), &executor);
		if (!executor || table_intern(&executors, &executor) != known)
			continue;

		/* A queue can grow while none of its workers runs. */
		active_threads_add(&session->active, node->tid);
		const struct thread_track *worker =
			queued ? read_thread(holders, session, node) : NULL;
		if (!worker)
			continue;
		model_add_point(session->model, METRIC_QUEUED_TASKS, worker->seen.thread,
				holders->to_ns, queued);
		all += queued;
	}
	memory_cache_end(&session->target.memory);
	model_add_point(session->model, METRIC_QUEUED_TASKS, 0, holders->to_ns, all);
}

static void take_round(struct holders *holders, struct capture_session *session, int64_t time_ns)
{
	holders->from_ns = holders->to_ns;
	holders->to_ns = time_ns;
	holders->round++;
	bool had_baseline = holders->graph.has_baseline;
	wait_graph_read(&holders->graph, session, time_ns);
	session->metrics.blocked = 0;
	bool takes_waits = holders->from_ns < session_profile_ns(session, PROFILE_LOCK);
	session->vthread_waits.rounds += takes_waits;
	const struct wait_node *node;
	for (uint32_t i = 0; (node = table_row(&holders->graph.nodes, i)); i++) {
		if (session_profile_ns(session, PROFILE_WALL) ||
		    session_profile_ns(session, PROFILE_LOCK) ||
		    session->request->mode != CAPTURE_WATCH)
			note_holder(holders, session, node);
		if (takes_waits)
			note_wait(holders, session, node);
		session->metrics.blocked += wait_graph_waits_for_lock(node);
	}

	holders->mean_waiters +=
		((double)session->metrics.blocked - holders->mean_waiters) / AVERAGE_ROUNDS;

	/* The JVM keeps running during a round, so a cycle counts only if two rounds see it. */
	bool had_cycle = holders->has_cycle;
	holders->has_cycle = wait_graph_has_deadlock(&holders->graph);
	session->metrics.deadlocked = holders->has_cycle && !had_cycle ? -1 : holders->has_cycle;
	if (holders->round % QUEUE_ROUNDS == 1 || holders->dumps || session_is_over(session) ||
	    had_baseline != holders->graph.has_baseline)
		note_queues(holders, session);
}

static void begin(void *state, struct capture_session *session)
{
	struct holders *holders = state;
	*holders = (struct holders){
		.is_wanted = last_round_ns(session) > 0,
		.tracks = table_of(sizeof(struct thread_track), sizeof(uint32_t), THREADS_MAX_ROWS),
	};
	wait_graph_init(&holders->graph);
}

static bool has_wait_for_owned_lock(const struct model *model, const struct dump *dump)
{
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_lock *lock =
			model_awaited_lock(model, model_dump_thread(model, dump, i));
		const char *class = lock && lock->kind == LOCK_PARKED_ON
					    ? model_text(model, lock->class_name)
					    : "";
		if (strstr(class, ".locks.Reentrant") || text_ends_with(class, "FutureTask"))
			return true;
	}
	return false;
}

/* One round right after a thread dump represents the time since it was taken. */
static void read_after_dump(struct holders *holders, struct capture_session *session)
{
	if (holders->dumps == model_dump_count(session->model))
		return;
	holders->dumps = model_dump_count(session->model);
	const struct dump *dump = model_last_dump(session->model);
	if (!session->early_end.code && has_wait_for_owned_lock(session->model, dump) &&
	    session_open_memory(session, &(struct error){0}) == 0) {
		holders->to_ns = dump->time_ns;
		take_round(holders, session, session_time_ns(session));
	}
}

static int64_t cost_share(const struct holders *holders, const struct capture_session *session)
{
	if (session->request->poll_interval_ns)
		return SLOW_POLL_COST_SHARE;
	double least = session->is_cpu_bound ? CPU_BOUND_CONTENDED_WAITERS : CONTENDED_WAITERS;
	return holders->round < AVERAGE_ROUNDS || holders->mean_waiters >= least
		       ? ROUND_COST_SHARE
		       : UNCONTENDED_COST_SHARE;
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct holders *holders = state;
	if (session->request->dump_holders)
		read_after_dump(holders, session);
	if (!holders->is_wanted || !session->origin_ns)
		return COLLECTOR_IDLE;
	int64_t last_ns = last_round_ns(session);
	int64_t time_ns = MIN(session_time_ns(session), last_ns), started_ns = clock_own_cpu_ns();
	holders->is_wanted = !session_is_over(session) && time_ns < last_ns;
	if (holders->is_wanted && active_threads_are_pending(&session->active, time_ns))
		return COLLECTOR_IDLE;
	if (session->early_end.code != ERROR_GONE &&
	    (!holders->is_wanted || session->now_ns >= holders->next_ns)) {
		if (session_open_memory(session, &(struct error){0}) == 0)
			take_round(holders, session, time_ns);

		/* The first round fills the caches. */
		int64_t cost_ns = holders->round > 1 ? clock_own_cpu_ns() - started_ns : 0;
		int64_t gap_ns = MAX(MAX(session->request->poll_interval_ns,
					 cost_ns * cost_share(holders, session)),
				     ROUND_NS);
		holders->next_ns =
			session->now_ns + gap_ns / 2 + clock_jitter_ns(session->now_ns, gap_ns);
	}

	/* Wall-clock samples wake the loop often enough, and a wake-up costs more than a round. */
	if (holders->is_wanted &&
	    (session->request->poll_interval_ns || !active_threads_at(&session->active, time_ns)))
		poll_set_add_deadline(&session->polls, holders->next_ns);
	return COLLECTOR_IDLE;
}

static void before_thinning(void *state, struct thinning *thinning)
{
	struct holders *holders = state;
	struct thread_track *track;
	for (uint32_t i = 0; (track = table_row(&holders->tracks, i)); i++) {
		thinning_keep(thinning, &track->lock_span);
		thinning_keep(thinning, &track->holder_span);
	}
}

static void finish(void *state, struct capture_session *session)
{
	struct holders *holders = state;
	struct model *model = session->model;
	if (holders->round) {
		backfill_holder_stacks(model);
		struct profile profile = {.taken = true,
					  .engine = model_intern(model, STRING_TRUSTED, "outside"),
					  .interval = holders->to_ns / holders->round,
					  .duration_ns = holders->to_ns,
					  .lost = model->profiles[PROFILE_HOLDER].lost};
		model->profiles[PROFILE_HOLDER] = profile;
		profile.duration_ns =
			MIN(profile.duration_ns, session_profile_ns(session, PROFILE_LOCK));
		if (profile.duration_ns && !model->profiles[PROFILE_LOCK].taken)
			model->profiles[PROFILE_LOCK] = profile;
	}
	table_deinit(&holders->tracks);
	wait_graph_deinit(&holders->graph);
}

const struct collector lock_holders_collector = {.state_bytes = sizeof(struct holders),
						 .begin = begin,
						 .step = step,
						 .before_thinning = before_thinning,
						 .finish = finish};

#include "collectors/agent/samples.h"

#include <sys/param.h>

#include "collectors/agent/allocations.h"
#include "collectors/agent/cpu_time.h"
#include "collectors/agent/decode.h"
#include "collectors/agent/monitor_waits.h"
#include "collectors/agent/wall_spans.h"
#include "core/model/java_names.h"

#define THREAD_EVENTS_MAX 100000

enum profile_kind profile_of_event(enum protocol_event event)
{
	static const enum profile_kind kinds[] = {PROFILE_CPU, PROFILE_WALL, PROFILE_ALLOC,
						  PROFILE_LOCK, PROFILE_LIVE};
	return kinds[event];
}

static enum thread_state state_of(uint8_t state)
{
	static const enum thread_state states[] = {STATE_RUNNABLE, STATE_NATIVE_WAIT, STATE_BLOCKED,
						   STATE_WAITING, STATE_TIMED_WAITING};
	return state < COUNT_OF(states) ? states[state] : STATE_UNKNOWN;
}

void samples_init(struct samples *samples, struct capture_session *session)
{
	*samples = (struct samples){
		.session = session,
		.pending = table_of(sizeof(struct pending_sample), 0, SAMPLES_MAX_ROWS),
	};
	allocations_init(samples);
	cpu_time_init(samples);
	monitor_waits_init(samples);
	known_stacks_init(&samples->known_stacks);
	raw_traces_init(&samples->raw_traces, session->model);
	thread_registry_init(&samples->thread_registry);
	wall_spans_init(samples);
}

void samples_deinit(struct samples *samples)
{
	raw_traces_deinit(&samples->raw_traces);
	thread_registry_deinit(&samples->thread_registry);
	known_stacks_deinit(&samples->known_stacks);
	table_deinit(&samples->tick_remainders);
	table_deinit(&samples->pending);
	table_deinit(&samples->waits);
	table_deinit(&samples->objects);
	table_deinit(&samples->sites);
	table_deinit(&samples->allocations);
	alloc_weights_deinit(&samples->alloc_weights);
	table_deinit(&samples->rounds);
}

int64_t samples_capture_time(const struct samples *samples, enum protocol_event event,
			     int64_t time_ns)
{
	return samples->offset_ns + MAX(0, MIN(time_ns, samples->limit_ns[event]));
}

uint32_t samples_add_pending(struct samples *samples, const struct sample *sample,
			     struct pending_sample pending)
{
	struct model *model = samples->session->model;
	while (samples->pending.count < model->samples.count)
		if (table_append(&samples->pending,
				 &(struct pending_sample){.registered = TABLE_NONE}) == TABLE_NONE)
			break;
	uint32_t row = model_add_sample(model, sample);
	return row == samples->pending.count ? table_append(&samples->pending, &pending)
					     : TABLE_NONE;
}

struct pending_sample samples_fill(enum protocol_event event, const struct decoded_sample *decoded,
				   struct sample *sample)
{
	sample->profile = (uint8_t)profile_of_event(event);
	sample->state = (uint8_t)state_of(decoded->record.state);
	sample->stack = decoded->stack;
	sample->subject = decoded->subject;
	return (struct pending_sample){decoded->record.time_ns, decoded->registered,
				       decoded->trace};
}

uint32_t samples_add_decoded(struct samples *samples, enum protocol_event event,
			     const struct decoded_sample *decoded, struct sample sample)
{
	struct pending_sample pending = samples_fill(event, decoded, &sample);
	return samples_add_pending(samples, &sample, pending);
}

struct sample *samples_of_pending(const struct samples *samples, uint32_t pending)
{
	return table_row(&samples->session->model->samples, pending);
}

struct sample samples_instant(const struct samples *samples, enum protocol_event event,
			      const struct record_sample *record)
{
	return (struct sample){.time_ns = samples_capture_time(samples, event, record->time_ns),
			       .weight = MAX(0, MIN(record->weight, WEIGHT_MAX)),
			       .count = 1};
}

static void add_thread_event(struct samples *samples, uint32_t registered, int64_t time_ns,
			     struct sample sample)
{
	for (enum protocol_event event = 0; event < EVENT_COUNT; event++)
		sample.time_ns = MAX(sample.time_ns, samples_capture_time(samples, event, time_ns));
	sample.weight = sample.count = 1;
	sample.profile = PROFILE_THREADS;
	samples->session->active.thread_list_generation++;
	if (samples->thread_events++ < THREAD_EVENTS_MAX)
		samples_add_pending(
			samples, &sample,
			(struct pending_sample){.observed_ns = time_ns, .registered = registered});
	else
		samples->session->model->profiles[PROFILE_THREADS].lost++;
}

static void add_thread_start(struct samples *samples, struct cursor *record)
{
	struct record_thread start;
	cursor_copy(record, &start, sizeof start);
	const char *task = (const char *)cursor_bytes(record, start.name_bytes);
	if (record->failed)
		return;
	active_threads_add(&samples->session->active, start.tid);
	struct sample sample = {.state = STATE_NEW};
	if (start.name_bytes)
		sample.subject = java_class_name(samples->session->model, task, start.name_bytes);
	add_thread_event(samples, thread_registry_current(&samples->thread_registry, start.tid),
			 start.time_ns, sample);
}

static void add_wall(struct samples *samples, const struct decoded_sample *decoded)
{
	wall_spans_add(samples, &(struct wall_observation){.registered = decoded->registered,
							   .since_ns = decoded->record.since_ns,
							   .time_ns = decoded->record.time_ns,
							   .state = state_of(decoded->record.state),
							   .stack = decoded->stack,
							   .trace = decoded->trace});
}

static void track_running_stack(struct samples *samples, struct decoded_sample *decoded)
{
	struct capture_session *session = samples->session;
	uint32_t tid = decoded->record.tid;
	if (decoded->record.failure != FAILURE_NOT_SAMPLED) {
		if (decoded->stack && !decoded->is_broken)
			session_set_running_stack(session, tid, decoded->stack);
	} else if (samples->wall_reuses_cpu_stack &&
		   decoded->record.events == EVENT_BIT(EVENT_WALL) &&
		   session_running_stack(session, tid)) {
		decoded->stack = session_running_stack(session, tid);
	}
}

static void add_sample(struct samples *samples, struct cursor *record)
{
	struct decoded_sample decoded;
	if (!decode_sample(samples, record, &decoded))
		return;
	if (samples->rounds.count || decoded.record.state == PROTOCOL_RUNNABLE)
		active_threads_add(&samples->session->active, decoded.record.tid);
	bool is_periodic = decoded.record.events & (EVENT_BIT(EVENT_CPU) | EVENT_BIT(EVENT_WALL));
	if (is_periodic && decoded.record.state == PROTOCOL_RUNNABLE)
		track_running_stack(samples, &decoded);
	bool is_extra =
		samples->drops_extra_cpu &&
		samples->offset_ns + MAX(0, MIN(decoded.record.time_ns, COLLECT_MAX_DURATION_NS)) >=
			session_profile_ns(samples->session, PROFILE_CPU);
	if (decoded.record.events & EVENT_BIT(EVENT_CPU) && !is_extra)
		cpu_time_add(samples, &decoded);
	if (decoded.record.events & EVENT_BIT(EVENT_WALL))
		add_wall(samples, &decoded);
	if (decoded.record.events & EVENT_BIT(EVENT_ALLOC))
		allocations_add(samples, &decoded);
	if (decoded.record.events & EVENT_BIT(EVENT_LOCK))
		monitor_waits_begin(samples, &decoded);
}

static void end_thread(struct samples *samples, uint32_t tid, int64_t time_ns)
{
	uint32_t index = thread_registry_current(&samples->thread_registry, tid);
	struct registered_thread *registered = table_row(&samples->thread_registry.rows, index);
	if (!registered)
		return;
	wall_spans_end(samples, registered, time_ns);
	if (registered->is_java && !registered->ended)
		add_thread_event(samples, index, time_ns,
				 (struct sample){.state = STATE_TERMINATED});
	registered->ended = true;
}

static void add_marker(struct samples *samples, enum record_type type, struct cursor *record)
{
	struct record_marker marker;
	if (!cursor_copy(record, &marker, sizeof marker))
		return;
	if (type == RECORD_ROUND_END) {
		wall_spans_end_round(samples, &marker);
		samples->session->active.has_first_round = true;
	} else if (type == RECORD_WAIT_END) {
		monitor_waits_end(samples, marker.key, marker.time_ns);
	} else if (type == RECORD_THREAD_END) {
		end_thread(samples, (uint32_t)marker.key, marker.time_ns);
	} else if (type == RECORD_SURVIVED || type == RECORD_COLLECTED) {
		allocations_set_survivor(samples, marker.key, type == RECORD_SURVIVED);
	}
}

/* A native thread may block the sampling signal, and so run without producing any sample. */
static void add_name(struct samples *samples, struct cursor *record)
{
	struct record_thread thread;
	struct cursor lookahead = *record;
	if (!cursor_copy(&lookahead, &thread, sizeof thread))
		return;
	if (thread.is_kernel_name)
		active_threads_add(&samples->session->active, thread.tid);
	else if (samples->session->perf_has_cpu && thread.name_bytes <= lookahead.left)
		session_set_thread_name(
			samples->session, thread.tid,
			model_intern_span(samples->session->model, STRING_THREAD_NAME,
					  span_over(lookahead.at, thread.name_bytes)));
	bool is_new = thread_registry_add_name(&samples->thread_registry, samples->session->model,
					       record);
	if (is_new && samples->infers_thread_starts && thread.time_ns > 0)
		add_thread_event(samples,
				 thread_registry_current(&samples->thread_registry, thread.tid),
				 thread.time_ns, (struct sample){.state = STATE_NEW});
}

void samples_add(struct samples *samples, enum record_type type, struct cursor *record)
{
	if (type == RECORD_SAMPLE)
		add_sample(samples, record);
	else if (type == RECORD_METHOD)
		raw_traces_add_method(&samples->raw_traces, record);
	else if (type == RECORD_THREAD)
		add_name(samples, record);
	else if (type == RECORD_ALLOCATED)
		allocations_add_count(samples, record);
	else if (type == RECORD_THREAD_START)
		add_thread_start(samples, record);
	else if (type == RECORD_WAIT_PROBES)
		wall_spans_add_probes(samples, record);
	else
		add_marker(samples, type, record);
}

static void resolve_stack(struct samples *samples, struct sample *sample, raw_trace_id trace)
{
	stack_id walked = sample->stack;
	sample->stack = raw_traces_resolve(&samples->raw_traces, trace);
	const struct collect_request *request = samples->session->request;
	if (request->cross_check && sample->profile == PROFILE_CPU)
		request->cross_check(request->context, samples->session->model, sample->stack,
				     walked);
}

void samples_before_thinning(struct samples *samples, struct thinning *thinning)
{
	thinning->companion = &samples->pending;
	const struct pending_sample *pending;
	for (uint32_t i = 0; (pending = table_row(&samples->pending, i)); i++)
		if (pending->registered != TABLE_NONE)
			thinning->threads[i] = THREADS_MAX_ROWS + 1 + pending->registered;
	struct registered_thread *registered;
	for (uint32_t i = 0; (registered = table_row(&samples->thread_registry.rows, i)); i++) {
		thinning_keep(thinning, &registered->open_span);
		thinning_follow(thinning, &registered->last_cpu_sample);
	}
	monitor_waits_before_thinning(samples, thinning);
	allocations_before_thinning(samples, thinning);
}

void samples_complete(struct samples *samples, int64_t end_ns)
{
	wall_spans_complete(samples, end_ns);
	monitor_waits_complete(samples, end_ns);
	allocations_complete(samples);

	thread_registry_finish(&samples->thread_registry, samples->session);
	const struct pending_sample *pending;
	for (uint32_t i = 0; (pending = table_row(&samples->pending, i)); i++) {
		struct sample *sample = samples_of_pending(samples, i);
		if (pending->registered == TABLE_NONE && !pending->trace)
			continue;
		sample->thread =
			thread_registry_thread_at(&samples->thread_registry, samples->session,
						  pending->registered, pending->observed_ns);
		if (pending->trace)
			resolve_stack(samples, sample, pending->trace);
		if (sample->profile == PROFILE_LOCK && !sample->subject)
			sample->subject =
				monitor_waits_class_in_dumps(samples->session->model, sample);
	}
}

#include "collectors/agent/samples.h"

#include <sys/param.h>

#include "collectors/agent/decode.h"
#include "collectors/agent/wall_spans.h"
#include "core/model/java_names.h"

/* So that no sum of weights can overflow, whatever the agent sends. */
#define WEIGHT_MAX (INT64_MAX / SAMPLES_MAX_ROWS / 2)
#define MISSED_CPU_MAX_NS (50 * NS_PER_MS)
#define SHORT_WAITS_MAX 65536
#define THREAD_EVENTS_MAX 100000

struct tick_remainder {
	struct sample sample;
	struct pending_sample pending;
};

struct lock_wait {
	uint64_t key;
	int64_t short_waits;
	uint32_t pending; /* TABLE_NONE once it has ended */
};

/* The tracked objects of one stack and class. */
struct allocation_site {
	stack_id stack;
	raw_trace_id trace;
	string_id class;
	uint32_t survivors;
	double allocated_bytes, surviving_bytes;
};

struct tracked_object {
	uint64_t key;
	uint32_t site; /* a row of `sites` */
	struct sample sample;
	struct pending_sample pending;
	bool is_survivor;
};

/* Each is TABLE_NONE if there is no such row. */
struct allocation_rows {
	uint32_t weight, pending, object;
};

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
		.waits = table_of(sizeof(struct lock_wait), sizeof(uint64_t), SAMPLES_MAX_ROWS),
		.objects = table_of(sizeof(struct tracked_object), sizeof(uint64_t),
				    SAMPLES_MAX_ROWS / 2),
		.sites =
			table_of(sizeof(struct allocation_site),
				 offsetof(struct allocation_site, survivors), SAMPLES_MAX_ROWS / 2),
		.allocations = table_of(sizeof(struct allocation_rows), 0, SAMPLES_MAX_ROWS),
	};
	alloc_weights_init(&samples->alloc_weights);
	samples->tick_remainders = table_of(sizeof(struct tick_remainder), 0, THREADS_MAX_ROWS);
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

static struct pending_sample fill_from_decoded(enum protocol_event event,
					       const struct decoded_sample *decoded,
					       struct sample *sample)
{
	sample->profile = (uint8_t)profile_of_event(event);
	sample->state = (uint8_t)state_of(decoded->record.state);
	sample->stack = decoded->stack;
	sample->subject = decoded->subject;
	return (struct pending_sample){decoded->record.time_ns, decoded->registered,
				       decoded->trace};
}

static uint32_t add_decoded(struct samples *samples, enum protocol_event event,
			    const struct decoded_sample *decoded, struct sample sample)
{
	struct pending_sample pending = fill_from_decoded(event, decoded, &sample);
	return samples_add_pending(samples, &sample, pending);
}

struct sample *samples_of_pending(const struct samples *samples, uint32_t pending)
{
	return table_row(&samples->session->model->samples, pending);
}

static struct sample instant_sample(const struct samples *samples, enum protocol_event event,
				    const struct record_sample *record)
{
	return (struct sample){.time_ns = samples_capture_time(samples, event, record->time_ns),
			       .weight = MAX(0, MIN(record->weight, WEIGHT_MAX)),
			       .count = 1};
}

/* Returns its row in `objects`. */
static uint32_t track_object(struct samples *samples, const struct decoded_sample *decoded)
{
	struct tracked_object object = {
		.key = decoded->record.key,
		.sample = instant_sample(samples, EVENT_LIVE, &decoded->record)};
	object.pending = fill_from_decoded(EVENT_LIVE, decoded, &object.sample);
	object.site =
		table_intern(&samples->sites, &(struct allocation_site){.stack = decoded->stack,
									.trace = decoded->trace,
									.class = decoded->subject});
	struct allocation_site *site = table_row(&samples->sites, object.site);
	if (site)
		site->allocated_bytes += (double)object.sample.weight;
	uint32_t row = table_intern(&samples->objects, &object);
	if (row == TABLE_NONE)
		samples->session->model->profiles[PROFILE_LIVE].lost++;
	return row;
}

/* Live objects can need allocation sampling for longer than the allocation profile lasts. */
static void add_allocation(struct samples *samples, const struct decoded_sample *decoded)
{
	const struct record_sample *record = &decoded->record;
	const struct profile_request *profiles = samples->session->request->profiles;
	int64_t asked_ns = profiles[PROFILE_ALLOC].duration_ns;
	struct sample sample = instant_sample(samples, EVENT_ALLOC, record);
	struct allocation_rows rows = {alloc_weights_add_sample(&samples->alloc_weights,
								record->tid, sample.weight,
								&record->allocation),
				       TABLE_NONE, TABLE_NONE};
	if (asked_ns >= profiles[PROFILE_LIVE].duration_ns || record->time_ns < asked_ns)
		rows.pending = add_decoded(samples, EVENT_ALLOC, decoded, sample);
	if (record->key)
		rows.object = track_object(samples, decoded);
	table_append(&samples->allocations, &rows);
}

static void add_allocated(struct samples *samples, struct cursor *record)
{
	struct record_allocated count;
	if (cursor_copy(record, &count, sizeof count))
		alloc_weights_add_count(&samples->alloc_weights, &count);
}

static void scale_weight(struct sample *sample, double factor)
{
	if (sample)
		sample->weight = (int64_t)MAX(
			MIN((double)sample->weight * factor, (double)(int64_t)WEIGHT_MAX), 1);
}

static void correct_allocations(struct samples *samples)
{
	double bias = alloc_weights_finish(&samples->alloc_weights);
	const struct allocation_rows *rows;
	for (uint32_t i = 0; (rows = table_row(&samples->allocations, i)); i++) {
		double factor = alloc_weights_factor(&samples->alloc_weights, rows->weight);
		struct tracked_object *object = table_row(&samples->objects, rows->object);
		scale_weight(samples_of_pending(samples, rows->pending), factor);
		scale_weight(object ? &object->sample : NULL, factor);
	}
	if (samples->allocations.count)
		model_set_number(samples->session->model, FACT_ALLOC_BIAS_PERMILLE,
				 (int64_t)(bias * 1000));
}

static void count_survivor(struct samples *samples, const struct tracked_object *object,
			   bool is_survivor)
{
	struct allocation_site *site = table_row(&samples->sites, object->site);
	if (!site || is_survivor == object->is_survivor)
		return;
	site->survivors = is_survivor ? site->survivors + 1 : site->survivors - 1;
	site->surviving_bytes +=
		(double)(is_survivor ? object->sample.weight : -object->sample.weight);
	struct surviving_site *largest = &samples->session->agent.surviving;
	if (site->surviving_bytes > site->allocated_bytes / 2 &&
	    site->surviving_bytes > largest->bytes)
		*largest = (struct surviving_site){site->survivors, site->surviving_bytes};
}

static void set_survivor(struct samples *samples, uint64_t key, bool is_survivor)
{
	struct model *model = samples->session->model;
	struct tracked_object *object =
		table_row(&samples->objects, table_find(&samples->objects, &key));
	if (!object)
		return;
	count_survivor(samples, object, is_survivor);
	object->is_survivor = is_survivor;
	if (object->sample.time_ns > model_fact_number(model, FACT_LIVE_TESTED_NS, -1))
		model_set_number(model, FACT_LIVE_TESTED_NS, object->sample.time_ns);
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

/*
 * Timer expiries that the kernel missed are normally added to the thread's next sample. At the end
 * there is no next sample, so a small remainder is added to the last one.
 */
static bool add_to_last_cpu_sample(struct samples *samples, uint32_t thread, int64_t weight)
{
	struct registered_thread *registered = table_row(&samples->thread_registry.rows, thread);
	struct sample *last =
		registered ? samples_of_pending(samples, registered->last_cpu_sample) : NULL;
	if (!last || weight <= 0 || weight > MISSED_CPU_MAX_NS - registered->added_cpu_ns)
		return false;
	last->weight += weight;
	registered->added_cpu_ns += weight;
	return true;
}

static void keep_tick_remainder(struct samples *samples, const struct decoded_sample *decoded)
{
	struct tick_remainder remainder = {
		.sample = instant_sample(samples, EVENT_CPU, &decoded->record)};
	remainder.pending = fill_from_decoded(EVENT_CPU, decoded, &remainder.sample);
	table_append(&samples->tick_remainders, &remainder);
}

void samples_add_missed_by_ticks(struct samples *samples, int64_t missed_ns)
{
	double all_ns = 1;
	struct tick_remainder *row;
	for (uint32_t i = 0; (row = table_row(&samples->tick_remainders, i)); i++)
		all_ns += (double)row->sample.weight;
	double share = MIN((double)missed_ns / all_ns, 1);
	for (uint32_t i = 0; share > 0 && (row = table_row(&samples->tick_remainders, i)); i++) {
		row->sample.weight = (int64_t)((double)row->sample.weight * share);
		if (!add_to_last_cpu_sample(samples, row->pending.registered, row->sample.weight))
			samples_add_pending(samples, &row->sample, row->pending);
	}
}

static void add_cpu(struct samples *samples, const struct decoded_sample *decoded)
{
	if (decoded->record.failure == FAILURE_NOT_SAMPLED &&
	    add_to_last_cpu_sample(samples, decoded->registered, decoded->record.weight))
		return;
	struct registered_thread *registered =
		table_row(&samples->thread_registry.rows, decoded->registered);
	uint32_t added = add_decoded(samples, EVENT_CPU, decoded,
				     instant_sample(samples, EVENT_CPU, &decoded->record));
	if (!registered)
		return;
	registered->last_cpu_sample = added;
	registered->added_cpu_ns = 0;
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

static void begin_wait(struct samples *samples, const struct decoded_sample *decoded)
{
	const struct record_sample *record = &decoded->record;
	struct lock_wait *wait =
		table_row(&samples->waits,
			  table_intern(&samples->waits, &(struct lock_wait){.key = record->key}));
	if (!wait) {
		samples->session->model->profiles[PROFILE_LOCK].lost++;
		return;
	}
	if (record->key & PROTOCOL_VTHREAD_KEY_BIT)
		vthread_waits_note_reported(&samples->session->vthread_waits,
					    record->key & ~PROTOCOL_VTHREAD_KEY_BIT);
	wait->short_waits = MAX(0, MIN(record->weight, SHORT_WAITS_MAX));
	wait->pending = add_decoded(samples, EVENT_LOCK, decoded,
				    (struct sample){.time_ns = samples_capture_time(
							    samples, EVENT_LOCK, record->since_ns),
						    .count = 1});
}

static void end_wait(struct samples *samples, struct lock_wait *wait, int64_t time_ns)
{
	struct sample *sample = wait ? samples_of_pending(samples, wait->pending) : NULL;
	if (!sample)
		return;
	wait->pending = TABLE_NONE;
	sample->span_ns =
		MAX(0, samples_capture_time(samples, EVENT_LOCK, time_ns) - sample->time_ns);
	int64_t short_ns = MIN(sample->span_ns, PROTOCOL_SHORT_WAIT_NS);
	sample->weight = wait->short_waits * short_ns + sample->span_ns - short_ns;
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

/* The agent reports a blocked carrier as waiting, but its virtual thread is counted separately. */
static bool is_carrier_wait(const struct decoded_sample *decoded)
{
	return !(decoded->record.key & PROTOCOL_VTHREAD_KEY_BIT) &&
	       decoded->record.failure == FAILURE_NOT_TRIED && decoded->has_virtual_thread;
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
	if (decoded.record.is_tick_remainder && !is_extra)
		keep_tick_remainder(samples, &decoded);
	else if (decoded.record.events & EVENT_BIT(EVENT_CPU) && !is_extra)
		add_cpu(samples, &decoded);
	if (decoded.record.events & EVENT_BIT(EVENT_WALL))
		add_wall(samples, &decoded);
	if (decoded.record.events & EVENT_BIT(EVENT_ALLOC))
		add_allocation(samples, &decoded);
	if (decoded.record.events & EVENT_BIT(EVENT_LOCK) && !is_carrier_wait(&decoded))
		begin_wait(samples, &decoded);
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
		end_wait(samples,
			 table_row(&samples->waits, table_find(&samples->waits, &marker.key)),
			 marker.time_ns);
	} else if (type == RECORD_THREAD_END) {
		end_thread(samples, (uint32_t)marker.key, marker.time_ns);
	} else if (type == RECORD_SURVIVED || type == RECORD_COLLECTED) {
		set_survivor(samples, marker.key, type == RECORD_SURVIVED);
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
		add_allocated(samples, record);
	else if (type == RECORD_THREAD_START)
		add_thread_start(samples, record);
	else if (type == RECORD_WAIT_PROBES)
		wall_spans_add_probes(samples, record);
	else
		add_marker(samples, type, record);
}

/* Returns the monitor's class from a thread dump taken during the wait, or 0. */
static string_id monitor_in_dumps(struct model *model, const struct sample *wait)
{
	uint32_t tid = model_thread(model, wait->thread)->tid;
	for (uint32_t d = 0; d < model_dump_count(model); d++) {
		const struct dump *dump = model_dump(model, d);
		if (dump->time_ns < wait->time_ns || dump->time_ns > wait->time_ns + wait->span_ns)
			continue;
		for (uint32_t t = 0; t < dump->thread_count; t++) {
			const struct dump_thread *thread = model_dump_thread(model, dump, t);
			const struct dump_lock *lock =
				model_thread(model, thread->thread)->tid == tid
					? model_awaited_lock(model, thread)
					: NULL;
			if (lock && thread->state == STATE_BLOCKED)
				return lock->is_class ? model_intern(model, STRING_CLASS,
								     "java.lang.Class")
						      : lock->class_name;
		}
	}
	return 0;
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
	struct lock_wait *wait;
	for (uint32_t i = 0; (wait = table_row(&samples->waits, i)); i++)
		thinning_keep(thinning, &wait->pending);
	struct allocation_rows *allocation;
	for (uint32_t i = 0; (allocation = table_row(&samples->allocations, i)); i++)
		thinning_follow(thinning, &allocation->pending);
}

void samples_complete(struct samples *samples, int64_t end_ns)
{
	wall_spans_complete(samples, end_ns);
	for (uint32_t i = 0; i < samples->waits.count; i++)
		end_wait(samples, table_row(&samples->waits, i), end_ns);
	correct_allocations(samples);
	const struct tracked_object *object;
	for (uint32_t i = 0; (object = table_row(&samples->objects, i)); i++)
		if (object->is_survivor)
			samples_add_pending(samples, &object->sample, object->pending);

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
			sample->subject = monitor_in_dumps(samples->session->model, sample);
	}
}

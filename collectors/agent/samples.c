#include "collectors/agent/samples.h"

#include <sys/param.h>

#include "collectors/agent/decode.h"
#include "core/model/java_names.h"

/* So that no sum of weights can overflow, whatever the agent sends. */
#define WEIGHT_MAX (INT64_MAX / SAMPLES_MAX_ROWS / 2)
#define OWED_MAX_NS (50 * NS_PER_MS)
#define SHORT_WAITS_MAX 65536
#define THREAD_EVENTS_MAX 100000

struct pending {
	int64_t observed_ns; /* the time whose name the thread gets */
	uint32_t sample;
	uint32_t life;
	draft_id draft; /* 0 if the sample has its stack already */
};

struct wait {
	uint64_t key;
	int64_t short_waits;
	uint32_t pending; /* TABLE_NONE once it has ended */
};

struct object {
	uint64_t key;
	struct sample sample;
	struct pending pending;
	bool is_survivor;
};

enum profile_kind profile_of_signal(enum protocol_signal signal)
{
	static const enum profile_kind kinds[] = {PROFILE_CPU, PROFILE_WALL, PROFILE_ALLOC,
						  PROFILE_LOCK, PROFILE_LIVE};
	return kinds[signal];
}

static enum thread_state state_of(uint8_t state)
{
	static const enum thread_state states[] = {STATE_RUNNABLE, STATE_NATIVE_WAIT, STATE_BLOCKED,
						   STATE_WAITING, STATE_TIMED_WAITING};
	return state < COUNT_OF(states) ? states[state] : STATE_UNKNOWN;
}

void samples_init(struct samples *samples, struct run *run)
{
	*samples = (struct samples){
		.run = run,
		.pending = table_of(sizeof(struct pending), 0, SAMPLES_MAX_ROWS),
		.waits = table_of(sizeof(struct wait), sizeof(uint64_t), SAMPLES_MAX_ROWS),
		.objects = table_of(sizeof(struct object), sizeof(uint64_t), SAMPLES_MAX_ROWS / 2),
	};
	drafts_init(&samples->drafts, run->model);
	lives_init(&samples->lives);
}

void samples_deinit(struct samples *samples)
{
	drafts_deinit(&samples->drafts);
	lives_deinit(&samples->lives);
	table_deinit(&samples->pending);
	table_deinit(&samples->waits);
	table_deinit(&samples->objects);
}

static int64_t within(const struct samples *samples, enum protocol_signal signal, int64_t time_ns)
{
	return samples->offset_ns + MAX(0, MIN(time_ns, samples->limit_ns[signal]));
}

/* Returns the row in `pending`, or TABLE_NONE. */
static uint32_t enter(struct samples *samples, const struct sample *sample, struct pending pending)
{
	pending.sample = model_add_sample(samples->run->model, sample);
	return pending.sample == TABLE_NONE ? TABLE_NONE
					    : table_append(&samples->pending, &pending);
}

static struct pending describe(enum protocol_signal signal, const struct observation *seen,
			       struct sample *sample)
{
	sample->profile = (uint8_t)profile_of_signal(signal);
	sample->state = (uint8_t)state_of(seen->record.state);
	sample->stack = seen->stack;
	sample->subject = seen->subject;
	return (struct pending){seen->record.time_ns, TABLE_NONE, seen->life, seen->draft};
}

static uint32_t add(struct samples *samples, enum protocol_signal signal,
		    const struct observation *seen, struct sample sample)
{
	struct pending pending = describe(signal, seen, &sample);
	return enter(samples, &sample, pending);
}

static struct sample *sample_of(const struct samples *samples, uint32_t pending)
{
	const struct pending *row = table_row(&samples->pending, pending);
	return row ? table_row(&samples->run->model->samples, row->sample) : NULL;
}

static struct sample instant(const struct samples *samples, enum protocol_signal signal,
			     const struct record_sample *record)
{
	return (struct sample){.time_ns = within(samples, signal, record->time_ns),
			       .weight = MAX(0, MIN(record->weight, WEIGHT_MAX)),
			       .count = 1};
}

/* Allocations may be sampled for longer than was asked, for the sake of the live objects. */
static void add_allocation(struct samples *samples, const struct observation *seen)
{
	const struct signal_request *signals = samples->run->request->signals;
	int64_t asked_ns = signals[PROFILE_ALLOC].duration_ns;
	if (asked_ns >= signals[PROFILE_LIVE].duration_ns || seen->record.time_ns < asked_ns)
		add(samples, SIGNAL_ALLOC, seen, instant(samples, SIGNAL_ALLOC, &seen->record));
	if (!seen->record.key)
		return;
	struct object object = {.key = seen->record.key,
				.sample = instant(samples, SIGNAL_LIVE, &seen->record)};
	object.pending = describe(SIGNAL_LIVE, seen, &object.sample);
	if (table_intern(&samples->objects, &object) == TABLE_NONE)
		samples->run->model->profiles[PROFILE_LIVE].lost++;
}

static void note_fate(struct samples *samples, uint64_t key, bool is_survivor)
{
	struct model *model = samples->run->model;
	struct object *object = table_row(&samples->objects, table_find(&samples->objects, &key));
	if (!object)
		return;
	object->is_survivor = is_survivor;
	if (object->sample.time_ns > model_fact_number(model, FACT_LIVE_TESTED_NS, -1))
		model_set_number(model, FACT_LIVE_TESTED_NS, object->sample.time_ns);
}

static void add_thread_event(struct samples *samples, uint32_t life, int64_t time_ns,
			     struct sample sample)
{
	for (enum protocol_signal signal = 0; signal < SIGNAL_COUNT; signal++)
		sample.time_ns = MAX(sample.time_ns, within(samples, signal, time_ns));
	sample.weight = sample.count = 1;
	sample.profile = PROFILE_THREADS;
	samples->run->movers.comings_and_goings++;
	if (samples->thread_events++ < THREAD_EVENTS_MAX)
		enter(samples, &sample, (struct pending){.observed_ns = time_ns, .life = life});
	else
		samples->run->model->profiles[PROFILE_THREADS].lost++;
}

static void add_thread_start(struct samples *samples, struct cursor *record)
{
	struct record_thread start;
	cursor_copy(record, &start, sizeof start);
	const char *task = (const char *)cursor_bytes(record, start.name_bytes);
	if (record->failed)
		return;
	movers_add(&samples->run->movers, start.tid);
	struct sample sample = {.state = STATE_NEW};
	if (start.name_bytes)
		sample.subject = java_class_name(samples->run->model, task, start.name_bytes);
	add_thread_event(samples, lives_current(&samples->lives, start.tid), start.time_ns, sample);
}

/*
 * Expiries that the kernel's tick missed go to the thread's next sample. For the few that are owed
 * at the end there is no next, so they go to the last.
 */
static void add_cpu(struct samples *samples, const struct observation *seen)
{
	struct life *life = table_row(&samples->lives.rows, seen->life);
	struct sample *last = life ? sample_of(samples, life->last_cpu_sample) : NULL;
	int64_t weight = seen->record.weight;
	if (last && seen->record.failure == FAILURE_NOT_SAMPLED && weight > 0 &&
	    weight <= OWED_MAX_NS) {
		last->weight += weight;
		life->last_cpu_sample = TABLE_NONE;
		return;
	}
	uint32_t added =
		add(samples, SIGNAL_CPU, seen, instant(samples, SIGNAL_CPU, &seen->record));
	if (life)
		life->last_cpu_sample = added;
}

static void end_span(struct samples *samples, struct life *life, int64_t time_ns)
{
	struct sample *span = sample_of(samples, life->open_span);
	life->open_span = TABLE_NONE;
	if (!span)
		return;
	span->weight = span->span_ns =
		MAX(0, within(samples, SIGNAL_WALL, time_ns) - span->time_ns);
	span->count = (uint32_t)MAX(1, samples->ticks - life->span_first_tick);
}

/* A thread that has woken and gone back to the same place is taken to have stayed there. */
static bool continues_span(const struct samples *samples, const struct life *life,
			   const struct observation *seen)
{
	const struct pending *open = table_row(&samples->pending, life->open_span);
	const struct sample *span = sample_of(samples, life->open_span);
	enum thread_state state = state_of(seen->record.state);
	return span && state != STATE_RUNNABLE && span->state == state &&
	       span->stack == seen->stack && open->draft == seen->draft &&
	       life->span_name_count == life->name_count;
}

static void begin_span(struct samples *samples, const struct observation *seen)
{
	struct life *life = table_row(&samples->lives.rows, seen->life);
	if (!life || life->ended)
		return;
	struct sample *open = sample_of(samples, life->open_span);
	if (open && continues_span(samples, life, seen)) {
		open->wakes++;
		return;
	}
	int64_t since_ns = within(samples, SIGNAL_WALL, seen->record.since_ns);
	if (open && since_ns < open->time_ns)
		return;
	end_span(samples, life, seen->record.since_ns);
	life->open_span = add(samples, SIGNAL_WALL, seen, (struct sample){.time_ns = since_ns});
	life->span_name_count = life->name_count;
	life->span_first_tick = samples->ticks;
}

static void begin_wait(struct samples *samples, const struct observation *seen)
{
	const struct record_sample *record = &seen->record;
	struct wait *wait = table_row(
		&samples->waits, table_intern(&samples->waits, &(struct wait){.key = record->key}));
	if (!wait)
		return;
	if (record->key & PROTOCOL_VIRTUAL_KEY)
		virtual_waits_note_reported(&samples->run->virtual_waits,
					    record->key & ~PROTOCOL_VIRTUAL_KEY);
	wait->short_waits = MAX(0, MIN(record->weight, SHORT_WAITS_MAX));
	wait->pending =
		add(samples, SIGNAL_LOCK, seen,
		    (struct sample){.time_ns = within(samples, SIGNAL_LOCK, record->since_ns),
				    .count = 1});
}

static void end_wait(struct samples *samples, struct wait *wait, int64_t time_ns)
{
	struct sample *sample = wait ? sample_of(samples, wait->pending) : NULL;
	if (!sample)
		return;
	wait->pending = TABLE_NONE;
	sample->span_ns = MAX(0, within(samples, SIGNAL_LOCK, time_ns) - sample->time_ns);
	int64_t short_ns = MIN(sample->span_ns, PROTOCOL_SHORT_WAIT_NS);
	sample->weight = wait->short_waits * short_ns + sample->span_ns - short_ns;
}

static void follow_running(struct samples *samples, struct observation *seen)
{
	struct run *run = samples->run;
	uint32_t tid = seen->record.tid;
	if (seen->record.failure != FAILURE_NOT_SAMPLED) {
		if (seen->stack && run->stacks.walk.end != WALK_BROKEN)
			run_note_running(run, tid, seen->stack);
	} else if (samples->fills_gaps && seen->record.signals == SIGNAL_BIT(SIGNAL_WALL) &&
		   run_running_stack(run, tid)) {
		seen->stack = run_running_stack(run, tid);
	}
}

/* The agent takes a blocked carrier for a waiter, but its virtual thread is accounted for apart. */
static bool is_carriers_wait(const struct samples *samples, const struct observation *seen)
{
	return !(seen->record.key & PROTOCOL_VIRTUAL_KEY) &&
	       seen->record.failure == FAILURE_NOT_TRIED && samples->run->stacks.walk.mounted_count;
}

static void add_sample(struct samples *samples, struct cursor *record)
{
	struct observation seen;
	if (!observation_read(samples, record, &seen))
		return;
	if (samples->ticks || seen.record.state == PROTOCOL_RUNNABLE)
		movers_add(&samples->run->movers, seen.record.tid);
	bool is_timed = seen.record.signals & (SIGNAL_BIT(SIGNAL_CPU) | SIGNAL_BIT(SIGNAL_WALL));
	if (is_timed && seen.record.state == PROTOCOL_RUNNABLE)
		follow_running(samples, &seen);
	bool is_late =
		samples->drops_late_cpu &&
		samples->offset_ns + MAX(0, MIN(seen.record.time_ns, COLLECT_MAX_DURATION_NS)) >=
			run_signal_ns(samples->run, PROFILE_CPU);
	if (seen.record.signals & SIGNAL_BIT(SIGNAL_CPU) && !is_late)
		add_cpu(samples, &seen);
	if (seen.record.signals & SIGNAL_BIT(SIGNAL_WALL))
		begin_span(samples, &seen);
	if (seen.record.signals & SIGNAL_BIT(SIGNAL_ALLOC))
		add_allocation(samples, &seen);
	if (seen.record.signals & SIGNAL_BIT(SIGNAL_LOCK) && !is_carriers_wait(samples, &seen))
		begin_wait(samples, &seen);
}

static void end_life(struct samples *samples, uint32_t tid, int64_t time_ns)
{
	uint32_t index = lives_current(&samples->lives, tid);
	struct life *life = table_row(&samples->lives.rows, index);
	if (!life)
		return;
	end_span(samples, life, time_ns);
	if (life->is_java && !life->ended)
		add_thread_event(samples, index, time_ns,
				 (struct sample){.state = STATE_TERMINATED});
	life->ended = true;
}

static void add_event(struct samples *samples, enum record_type type, struct cursor *record)
{
	struct record_event event;
	if (!cursor_copy(record, &event, sizeof event))
		return;
	if (type == RECORD_TICK) {
		samples->ticks++;
		samples->run->movers.has_first_round = true;
	} else if (type == RECORD_WAIT_END) {
		end_wait(samples,
			 table_row(&samples->waits, table_find(&samples->waits, &event.key)),
			 event.time_ns);
	} else if (type == RECORD_THREAD_END) {
		end_life(samples, (uint32_t)event.key, event.time_ns);
	} else if (type == RECORD_SURVIVED || type == RECORD_COLLECTED) {
		note_fate(samples, event.key, type == RECORD_SURVIVED);
	}
}

/* A thread that is not Java's may block our signal, and so run without a word from the agent. */
static void add_name(struct samples *samples, struct cursor *record)
{
	struct record_thread thread;
	struct cursor peek = *record;
	if (!cursor_copy(&peek, &thread, sizeof thread))
		return;
	if (thread.is_kernel_name)
		movers_add(&samples->run->movers, thread.tid);
	bool is_new = lives_add_name(&samples->lives, samples->run->model, record);
	if (is_new && samples->infers_starts && thread.time_ns > 0)
		add_thread_event(samples, lives_current(&samples->lives, thread.tid),
				 thread.time_ns, (struct sample){.state = STATE_NEW});
}

void samples_add(struct samples *samples, enum record_type type, struct cursor *record)
{
	if (type == RECORD_SAMPLE)
		add_sample(samples, record);
	else if (type == RECORD_METHOD)
		drafts_add_method(&samples->drafts, record);
	else if (type == RECORD_THREAD)
		add_name(samples, record);
	else if (type == RECORD_THREAD_START)
		add_thread_start(samples, record);
	else
		add_event(samples, type, record);
}

/*
 * The class of the monitor for which a thread dump, taken during the wait, shows the thread
 * waiting.
 */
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

static void resolve_stack(struct samples *samples, struct sample *sample, draft_id draft)
{
	stack_id walked = sample->stack;
	sample->stack = drafts_resolve(&samples->drafts, draft);
	const struct collect_request *request = samples->run->request;
	if (request->cross_check && sample->profile == PROFILE_CPU)
		request->cross_check(request->context, samples->run->model, sample->stack, walked);
}

void samples_complete(struct samples *samples, int64_t end_ns)
{
	struct life *life;
	for (uint32_t i = 0; (life = table_row(&samples->lives.rows, i)); i++)
		end_span(samples, life, end_ns);
	for (uint32_t i = 0; i < samples->waits.count; i++)
		end_wait(samples, table_row(&samples->waits, i), end_ns);
	const struct object *object;
	for (uint32_t i = 0; (object = table_row(&samples->objects, i)); i++)
		if (object->is_survivor)
			enter(samples, &object->sample, object->pending);

	lives_seal(&samples->lives, samples->run);
	const struct pending *pending;
	for (uint32_t i = 0; (pending = table_row(&samples->pending, i)); i++) {
		struct sample *sample = sample_of(samples, i);
		sample->thread = lives_thread_at(&samples->lives, samples->run, pending->life,
						 pending->observed_ns);
		if (pending->draft)
			resolve_stack(samples, sample, pending->draft);
		if (sample->profile == PROFILE_LOCK && !sample->subject)
			sample->subject = monitor_in_dumps(samples->run->model, sample);
	}
}

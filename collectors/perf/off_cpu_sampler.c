#include "collectors/perf/off_cpu_sampler.h"

#include <sys/param.h>

#include "collectors/plan/sampling.h"

#define READ_GAP_NS (25 * NS_PER_MS)
#define QUEUE_MAX_ROWS (1U << 20)

/* The kernel reads the clock shortly before a record becomes visible. */
#define RECORD_DELAY_NS (2 * NS_PER_MS)

/* Samples a second: those of the JVM, and the limits for those of all processes. */
#define JVM_RATE 500
#define CPU_RATE_MIN 25
#define CPU_RATE_MAX 2000
#define MACHINE_RATE_MAX 4000

/* Long waits are few, so few are sampled. These are read from the JVM's memory while they last. */
#define LONG_WAIT_NS (10 * NS_PER_MS)
#define LONG_WAITS_PER_READ 16

#define PERIOD_NS (NS_PER_SECOND / 2)

/* In the kernel, as measured in a virtual machine. */
#define RECORD_COST_NS 500
#define SAMPLE_COST_NS 3000

struct queued_event {
	int64_t time_ns; /* in the capture's time */
	uint32_t thread;
	enum {
		STACK_AT_SWITCH, /* these are in the order in which one switch has them */
		SWITCHED_OUT,
		PREEMPTED,
		SWITCHED_IN,
		STACK_IN_WAIT,
	} kind;
	struct perf_stack stack;
	int64_t wait_since_ns; /* STACK_IN_WAIT */
};

void off_cpu_sampler_init(struct off_cpu_sampler *sampler, struct perf_threads *threads,
			  struct perf_stacks *stacks, struct perf_request request)
{
	*sampler = (struct off_cpu_sampler){
		.session = threads->session,
		.threads = threads,
		.stacks = stacks,
		.queue = table_of(sizeof(struct queued_event), 0, QUEUE_MAX_ROWS)};
	off_cpu_waits_init(&sampler->waits);

	struct perf_request switches = request, samples = request;
	switches.source = PERF_SOURCE_SWITCHES;
	switches.total_ring_bytes /= 4;
	if (perf_events_open(&sampler->switches, &switches, &sampler->why_stopped) < 0)
		return;
	samples.source = PERF_SOURCE_SWITCH_SAMPLES;
	samples.period = sampler->rate =
		MAX(JVM_RATE / sampler->switches.rings.count, CPU_RATE_MIN);
	sampler->is_open =
		perf_events_open(&sampler->samples, &samples, &sampler->why_stopped) == 0;
}

void off_cpu_sampler_deinit(struct off_cpu_sampler *sampler)
{
	perf_events_deinit(&sampler->switches);
	perf_events_deinit(&sampler->samples);
	table_deinit(&sampler->queue);
	off_cpu_waits_deinit(&sampler->waits);
}

static void on_record(void *context, const struct perf_record *record)
{
	struct off_cpu_sampler *sampler = context;
	if (record->kind == PERF_LOST_RECORDS)
		return;
	struct queued_event event = {
		.time_ns = MAX(record->time_ns - sampler->session->origin_ns, 0),
		.thread = perf_threads_find(sampler->threads, record->host_tid),
		.kind = SWITCHED_IN};
	const struct perf_thread *thread = perf_threads_at(sampler->threads, event.thread);
	if (!thread)
		return;
	if (record->kind == PERF_STACK_SAMPLE) {
		event.kind = STACK_AT_SWITCH;
		sampler->period.samples++;
		sampler->kernel_cost_ns += SAMPLE_COST_NS;
		event.stack = perf_stacks_walk(sampler->stacks, record, thread->java_thread, true);
	} else if (record->kind == PERF_SWITCH_OUT) {
		event.kind = record->is_preempted ? PREEMPTED : SWITCHED_OUT;
	}
	sampler->kernel_cost_ns += RECORD_COST_NS;
	if (!thread->name)
		perf_threads_read_name(sampler->threads, event.thread, record->time_ns);
	table_append(&sampler->queue, &event);
}

static int by_time(const void *left, const void *right)
{
	const struct queued_event *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->kind > b->kind) - (a->kind < b->kind);
}

static bool is_still_open(const struct off_cpu_waits *waits, const struct queued_event *event)
{
	struct open_wait wait;
	return off_cpu_waits_get_open(waits, table_find(&waits->threads, &event->thread), &wait) &&
	       wait.since_ns == event->wait_since_ns;
}

static void apply(struct off_cpu_waits *waits, const struct queued_event *event)
{
	if (event->kind == SWITCHED_IN)
		off_cpu_waits_switch_in(waits, event->thread, event->time_ns);
	else if (event->kind == SWITCHED_OUT || event->kind == PREEMPTED)
		off_cpu_waits_switch_out(waits, event->thread, event->time_ns,
					 event->kind == PREEMPTED);
	else if (event->kind == STACK_AT_SWITCH || is_still_open(waits, event))
		off_cpu_waits_set_stack(waits, event->thread, event->stack);
}

/* A thread can leave one CPU and return on another, so the CPUs' records have to be merged. */
static void apply_until(struct off_cpu_sampler *sampler, int64_t until_ns, bool has_gaps)
{
	AUTO_TABLE struct table queue = sampler->queue;
	sampler->queue = table_of(sizeof(struct queued_event), 0, QUEUE_MAX_ROWS);
	sampler->lost += queue.overflow;
	sampler->complete_ns = MAX(sampler->complete_ns, until_ns);
	if (has_gaps || queue.overflow) {
		sampler->lost += queue.count;
		off_cpu_waits_forget_open(&sampler->waits);
		return;
	}
	if (queue.count)
		qsort(queue.rows, queue.count, sizeof(struct queued_event), by_time);
	const struct queued_event *event;
	for (uint32_t i = 0; (event = table_row(&queue, i)); i++)
		if (event->time_ns < until_ns)
			apply(&sampler->waits, event);
		else
			table_append(&sampler->queue, event);
}

/* The stack counts only if the switches show later that the wait lasted until it had been read. */
static void read_waiting_stack(struct off_cpu_sampler *sampler, const struct open_wait *wait,
			       uint64_t java_thread)
{
	struct capture_session *session = sampler->session;
	struct vm_thread thread;
	if (!vm_thread_read(&session->reader.objects, java_thread, &thread) ||
	    !thread_reader_walk_from_anchor(&session->reader, &thread, WALK_NATIVE_BETWEEN))
		return;
	stack_reader_keep_carrier(&session->stacks, thread.state == VM_STATE_IN_NATIVE);
	struct queued_event event = {session_time_ns(session),
				     wait->thread,
				     STACK_IN_WAIT,
				     {stack_reader_stack(&session->stacks, NULL), TABLE_NONE},
				     wait->since_ns};
	table_append(&sampler->queue, &event);
}

static void read_long_waits(struct off_cpu_sampler *sampler)
{
	uint32_t count = sampler->waits.threads.count;
	for (uint32_t seen = 0, read = 0; seen < count && read < LONG_WAITS_PER_READ; seen++) {
		struct open_wait wait;
		if (!off_cpu_waits_get_open(&sampler->waits, sampler->next_unsampled++ % count,
					    &wait) ||
		    wait.has_stack || wait.is_preempted ||
		    sampler->complete_ns - wait.since_ns < LONG_WAIT_NS)
			continue;
		uint64_t java_thread = perf_threads_at(sampler->threads, wait.thread)->java_thread;
		if (java_thread)
			read_waiting_stack(sampler, &wait, java_thread);
		read += java_thread != 0;
	}
}

static void read_events(struct off_cpu_sampler *sampler, int64_t until_ns)
{
	struct capture_session *session = sampler->session;
	int64_t before_ns = clock_own_cpu_ns();
	stack_reader_refresh(&session->stacks);
	perf_events_read(&sampler->samples, on_record, sampler);
	bool was_full = perf_events_read(&sampler->switches, on_record, sampler);
	apply_until(sampler, MIN(until_ns, session_profile_ns(session, PROFILE_WALL)), was_full);
	if (!sampler->has_stopped)
		read_long_waits(sampler);
	sampler->period.own_cost_ns += clock_own_cpu_ns() - before_ns;
	sampler->next_read_ns = session->now_ns + READ_GAP_NS;
}

static void stop(struct off_cpu_sampler *sampler)
{
	int64_t time_ns = session_time_ns(sampler->session);
	sampler->has_stopped = true;
	perf_events_disable(&sampler->samples);
	perf_events_disable(&sampler->switches);
	read_events(sampler, time_ns);
	sampler->lost += perf_events_count_lost(&sampler->switches);
	perf_events_deinit(&sampler->samples);
	perf_events_deinit(&sampler->switches);
}

static void begin_period(struct off_cpu_sampler *sampler)
{
	sampler->period =
		(struct off_cpu_period){sampler->session->now_ns, sampler->waits.on_cpu_ns,
					sampler->switches.records, 0, 0};
}

/* Other processes' switches use up the rate too. It is raised only if the kernel discards those. */
static void adapt_rate(struct off_cpu_sampler *sampler)
{
	const struct off_cpu_period *period = &sampler->period;
	int64_t wanted = JVM_RATE * (sampler->session->now_ns - period->started_ns) / NS_PER_SECOND;
	int64_t rate = sampler->rate * wanted / MAX(period->samples, wanted / 4);
	if (!sampler->samples.is_filtered || sampler->has_stopped)
		return;
	int64_t most = MIN(CPU_RATE_MAX, MACHINE_RATE_MAX / sampler->samples.rings.count);
	sampler->rate = MAX(CPU_RATE_MIN, MIN(rate, most));
	perf_events_set_period(&sampler->samples, sampler->rate);
}

/* The budget is a share of the JVM's CPU use, or of one core if that is more. */
static void keep_budget(struct off_cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	const struct off_cpu_period *period = &sampler->period;
	int64_t elapsed_ns = session->now_ns - period->started_ns;
	int64_t base_ns = MAX(elapsed_ns, sampler->waits.on_cpu_ns - period->on_cpu_before_ns);
	double records = (double)(sampler->switches.records - period->records_before);
	double samples = MIN(records / 2, (double)sampler->rate * sampler->switches.rings.count *
						  (double)elapsed_ns / 1e9);
	double cost_ns =
		records * RECORD_COST_NS + samples * SAMPLE_COST_NS + (double)period->own_cost_ns;
	if (cost_ns * 100 > (double)base_ns * session->request->cpu_budget_percent) {
		stop(sampler);
		error_set(&sampler->why_stopped, ERROR_LIMIT,
			  "use the wall-clock profile, or raise budgets.cpu_percent in the policy",
			  "stopped after %.1f s to stay within the CPU budget: this machine makes "
			  "%.0f context switches a second",
			  (double)sampler->complete_ns / 1e9,
			  records / 2 / (double)elapsed_ns * 1e9);
	}
	adapt_rate(sampler);
	begin_period(sampler);
}

bool off_cpu_sampler_step(struct off_cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	if (sampler->is_open && !sampler->has_started) {
		sampler->is_open = sampler->has_started =
			session_open_memory(session, &sampler->why_stopped) == 0;
		if (!sampler->has_started)
			return false;
		perf_events_enable(&sampler->switches);
		perf_events_enable(&sampler->samples);
		begin_period(sampler);
	}
	if (!sampler->has_started || sampler->has_stopped)
		return false;

	int64_t end_ns = session->origin_ns + session_profile_ns(session, PROFILE_WALL);
	if (session->now_ns >= end_ns || session_is_over(session)) {
		stop(sampler);
	} else if (session->now_ns >= sampler->next_read_ns) {
		read_events(sampler, session_time_ns(session) - RECORD_DELAY_NS);
		if (session->now_ns - sampler->period.started_ns >= PERIOD_NS)
			keep_budget(sampler);
	}
	if (!sampler->has_stopped)
		poll_set_add_deadline(&session->polls, MIN(sampler->next_read_ns, end_ns));
	return !sampler->has_stopped;
}

static void add_sample(void *context, struct sample *sample, uint32_t thread,
		       const struct perf_stack *stack)
{
	struct off_cpu_sampler *sampler = context;
	struct model *model = sampler->session->model;
	sample->thread = perf_threads_intern(sampler->threads, thread,
					     perf_threads_at(sampler->threads, thread)->name);
	sample->stack = stack ? perf_stacks_resolve(sampler->stacks, *stack)
			      : model_broken_root(model, "not sampled");
	model_add_sample(model, sample);
}

void off_cpu_sampler_finish(struct off_cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	struct error note = sampler->why_stopped;
	if (sampler->has_started) {
		session->model->profiles[PROFILE_OFF_CPU] =
			(struct profile){.taken = true,
					 .engine = model_intern(session->model, STRING_TRUSTED,
								engine_name(ENGINE_PERF)),
					 .duration_ns = sampler->complete_ns,
					 .lost = sampler->lost + sampler->waits.groups.overflow};
		model_set_number(session->model, FACT_SAMPLING_CPU_NS,
				 model_fact_number(session->model, FACT_SAMPLING_CPU_NS, 0) +
					 sampler->kernel_cost_ns);
		perf_stacks_prepare(sampler->stacks, INT64_MAX);
		off_cpu_waits_finish(&sampler->waits, sampler->complete_ns, add_sample, sampler);
	}
	if (!note.code && sampler->lost)
		error_set(&note, ERROR_LIMIT, "give jdiag more CPU time",
			  "jdiag did not read the context switches in time, so some waits are "
			  "missing");
	if (sampler->has_started || session->request->engine == ENGINE_PERF)
		session_add_outcome(session, profile_name(PROFILE_OFF_CPU),
				    sampler->has_started ? OUTCOME_OK : OUTCOME_SKIPPED, &note);
}

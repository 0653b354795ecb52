#include "collectors/perf/cpu_samples.h"

#include <sys/param.h>

#define HELD_MAX_ROWS (1U << 20)

/* The CPU time of a thread is read only when it has this many new samples. */
#define BASELINE_MIN_SAMPLES 2
#define CALIBRATION_MIN_SAMPLES 5

/* A sample's weight is changed by at most this factor. The next samples make up for the rest. */
#define SCALE_MAX 2.0

struct held_sample {
	int64_t time_ns; /* on the monotonic clock */
	int64_t weight_ns;
	struct perf_stack stack;
	uint32_t account;
	string_id name;
	bool awaits_scale;
};

struct account {
	uint32_t thread; /* the key: a row of the perf threads */
	uint32_t count;	 /* since the last reading of its CPU time */
	bool has_baseline;
	int64_t covered_ns; /* the thread's CPU time up to which there are weights already */
	int64_t waiting_ns; /* the weights that await a scale */
	double scale;
};

void cpu_samples_init(struct cpu_samples *samples, struct perf_threads *threads,
		      struct perf_stacks *stacks)
{
	*samples = (struct cpu_samples){
		.threads = threads,
		.stacks = stacks,
		.held = table_of(sizeof(struct held_sample), 0, HELD_MAX_ROWS),
		.accounts = table_of(sizeof(struct account), sizeof(uint32_t), THREADS_MAX_ROWS)};
}

void cpu_samples_deinit(struct cpu_samples *samples)
{
	table_deinit(&samples->held);
	table_deinit(&samples->accounts);
}

static void hold(struct cpu_samples *samples, const struct held_sample *sample)
{
	if (table_append(&samples->held, sample) == TABLE_NONE)
		samples->threads->session->model->profiles[PROFILE_CPU].lost++;
	else
		samples->total_ns += sample->weight_ns;
}

void cpu_samples_add(struct cpu_samples *samples, const struct perf_record *record,
		     int64_t weight_ns)
{
	struct capture_session *session = samples->threads->session;
	uint32_t row = perf_threads_find(samples->threads, record->host_tid);
	const struct perf_thread *thread = perf_threads_at(samples->threads, row);
	uint32_t index = thread ? table_intern(&samples->accounts, &(struct account){.thread = row})
				: TABLE_NONE;
	struct account *account = table_row(&samples->accounts, index);
	if (!thread || !account)
		return;
	struct perf_stack stack =
		perf_stacks_walk(samples->stacks, record, thread->java_thread, false);
	enum walk_end end = session->stacks.walk.end;
	samples->count++;
	samples->too_deep += end == WALK_TRUNCATED && session->stacks.walk.count < WALK_MAX_FRAMES;
	samples->broken += end == WALK_BROKEN && record->snapshot.stack_bytes;
	if (end != WALK_BROKEN)
		session_set_running_stack(session, thread->tid, stack.user);
	active_threads_add(&session->active, thread->tid);

	account->count++;
	account->waiting_ns += account->has_baseline ? weight_ns : 0;
	hold(samples, &(struct held_sample){record->time_ns, weight_ns, stack, index,
					    .awaits_scale = account->has_baseline});
}

static int64_t read_cpu_ns(const struct cpu_samples *samples, const struct account *account)
{
	return tasks_read_cpu_ns(&samples->threads->session->target.tasks,
				 perf_threads_at(samples->threads, account->thread)->host_tid);
}

void cpu_samples_end_batch(struct cpu_samples *samples)
{
	for (struct held_sample *sample; (sample = table_row(&samples->held, samples->unnamed));
	     samples->unnamed++) {
		struct account *account = table_row(&samples->accounts, sample->account);
		sample->name =
			perf_threads_read_name(samples->threads, account->thread, sample->time_ns);
		if (account->has_baseline || account->count < BASELINE_MIN_SAMPLES)
			continue;
		account->covered_ns = read_cpu_ns(samples, account);
		account->has_baseline = account->covered_ns >= 0;
		account->count = 0;
	}
}

static void calibrate(struct cpu_samples *samples, uint32_t index, string_id name, bool has_gaps)
{
	struct capture_session *session = samples->threads->session;
	struct account *account = table_row(&samples->accounts, index);
	bool has_enough = account->count >= CALIBRATION_MIN_SAMPLES || has_gaps;
	int64_t cpu_ns = has_enough ? read_cpu_ns(samples, account) : -1;
	int64_t used_ns = cpu_ns - account->covered_ns, sampled_ns = account->waiting_ns;
	account->scale = 1;
	account->waiting_ns = 0;
	if (has_enough)
		account->count = 0;

	/* A CPU time far below the last one is that of a new thread with the same id. */
	if (cpu_ns >= 0 && cpu_ns < account->covered_ns / 2) {
		account->has_baseline = false;
	} else if (cpu_ns >= 0 && has_gaps && used_ns > sampled_ns) {
		struct perf_stack none = {model_broken_root(session->model, "not sampled"),
					  TABLE_NONE};
		hold(samples, &(struct held_sample){session->now_ns, used_ns - sampled_ns, none,
						    index, name, false});
		account->covered_ns += used_ns - sampled_ns;
	} else if (cpu_ns >= 0) {
		account->scale =
			MAX(1 / SCALE_MAX, MIN((double)used_ns / (double)sampled_ns, SCALE_MAX));
	}
}

void cpu_samples_calibrate(struct cpu_samples *samples, bool has_gaps)
{
	for (uint32_t i = 0, count = samples->held.count; i < count; i++) {
		struct held_sample *sample = table_row(&samples->held, i);
		struct account *account = table_row(&samples->accounts, sample->account);
		if (!sample->awaits_scale)
			continue;
		if (account->waiting_ns)
			calibrate(samples, sample->account, sample->name, has_gaps);
		sample = table_row(&samples->held, i);
		int64_t scaled_ns = (int64_t)((double)sample->weight_ns * account->scale);
		samples->total_ns += scaled_ns - sample->weight_ns;
		account->covered_ns += scaled_ns;
		sample->weight_ns = scaled_ns;
		sample->awaits_scale = false;
	}
	samples->unnamed = samples->held.count;
}

static int by_time(const void *left, const void *right)
{
	const struct held_sample *a = left, *b = right;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

void cpu_samples_flush(struct cpu_samples *samples)
{
	struct capture_session *session = samples->threads->session;
	if (samples->held.count)
		qsort(samples->held.rows, samples->held.count, sizeof(struct held_sample), by_time);
	const struct held_sample *held;
	for (uint32_t i = 0; (held = table_row(&samples->held, i)); i++) {
		const struct account *account = table_row(&samples->accounts, held->account);
		struct sample sample = {
			.time_ns = MAX(0, MIN(held->time_ns - session->origin_ns,
					      session_profile_ns(session, PROFILE_CPU) - 1)),
			.weight = held->weight_ns,
			.count = 1,
			.thread =
				perf_threads_intern(samples->threads, account->thread, held->name),
			.stack = perf_stacks_resolve(samples->stacks, held->stack),
			.profile = PROFILE_CPU,
			.state = STATE_RUNNABLE};
		model_add_sample(session->model, &sample);
	}
	table_deinit(&samples->held);
	samples->unnamed = 0;
}

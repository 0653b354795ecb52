#include "collectors/waits/woken.h"

#include <math.h>
#include <stddef.h>
#include <sys/param.h>

#include "collectors/waits/unseen.h"
#include "core/cleanup.h"
#include "core/clock.h"

/* A difference of fewer standard errors is chance. */
#define SIGNIFICANT_ERRORS 3

/* Longer waits are seen as such. The time is then missing for another reason, such as throttling.
 */
#define MISSED_WAIT_MAX_NS NS_PER_MS

struct thread_times {
	double running_ns; /* by its samples */
	double excess_ns;
	double native_ns, unexplained_ns; /* of all its calls */
};

/* One native method in one thread. */
struct native_call {
	uint32_t thread; /* a row of the log's threads */
	frame_id method;
	double running_ns, cpu_ns;
	double unexplained_ns;
	double owed_ns; /* what is still to become a wait, of the spans so far */
};

struct correction {
	const struct wait_log *log;
	struct model *model;
	struct thread_times *times;
	struct table calls;
};

static uint32_t thread_of(const struct correction *correction, const struct sample *sample)
{
	return table_find(&correction->log->threads,
			  &model_thread(correction->model, sample->thread)->tid);
}

static bool is_running_span(const struct sample *sample)
{
	return sample->profile == PROFILE_WALL && sample->state == STATE_RUNNABLE;
}

/* The part of its time in which the thread ran or was ready to. */
static double runnable_share(const struct waiting_thread *thread)
{
	const struct schedstat *first = &thread->first.stat, *last = &thread->last.stat;
	return (double)(last->cpu_ns - first->cpu_ns + last->ready_ns - first->ready_ns) /
	       (double)(thread->last.time_ns - thread->first.time_ns);
}

static double excess_of(const struct waiting_thread *thread, double running_ns, uint32_t rounds)
{
	if (!waiting_thread_has_ready_time(thread) ||
	    thread->last.time_ns - thread->first.time_ns < thread->logged_ns / 4 * 3)
		return 0;
	double logged_ns = (double)thread->logged_ns;
	double excess_ns = running_ns - runnable_share(thread) * logged_ns;
	double error_ns = logged_ns / 2 / sqrt(MAX(rounds, 1));
	double waits = (double)(thread->last.voluntary - thread->first.voluntary);
	return excess_ns > SIGNIFICANT_ERRORS * error_ns && excess_ns <= waits * MISSED_WAIT_MAX_NS
		       ? excess_ns
		       : 0;
}

/* Returns whether any thread has an excess. */
static bool find_excess(struct correction *correction)
{
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&correction->model->samples, i)); i++) {
		uint32_t index =
			is_running_span(sample) ? thread_of(correction, sample) : TABLE_NONE;
		if (index != TABLE_NONE)
			correction->times[index].running_ns += (double)sample->weight;
	}
	bool any = false;
	const struct waiting_thread *thread;
	for (uint32_t i = 0; (thread = table_row(&correction->log->threads, i)); i++) {
		struct thread_times *times = &correction->times[i];
		times->excess_ns = excess_of(thread, times->running_ns, correction->log->rounds);
		any |= times->excess_ns > 0;
	}
	return any;
}

/* NULL unless the sample's thread has an excess, and its innermost Java frame is a native method.
 */
static struct native_call *call_of(struct correction *correction, const struct sample *sample)
{
	const struct model *model = correction->model;
	uint32_t index = thread_of(correction, sample);
	if (index == TABLE_NONE || correction->times[index].excess_ns <= 0)
		return NULL;
	for (stack_id stack = sample->stack; stack; stack = model_stack(model, stack)->parent) {
		struct native_call call = {index, model_stack(model, stack)->frame, .cpu_ns = 0};
		const struct frame *frame = model_frame(model, call.method);
		if (frame->kind == FRAME_JAVA)
			return frame->line != LINE_NATIVE_METHOD
				       ? NULL
				       : table_row(&correction->calls,
						   table_intern(&correction->calls, &call));
	}
	return NULL;
}

static void compare_with_cpu_profile(struct correction *correction)
{
	const struct profile *profiles = correction->model->profiles;
	double wall_per_cpu = (double)profiles[PROFILE_WALL].duration_ns /
			      (double)MAX(profiles[PROFILE_CPU].duration_ns, 1);
	const struct sample *sample;
	struct native_call *call;
	for (uint32_t i = 0; (sample = table_row(&correction->model->samples, i)); i++) {
		if (sample->profile == PROFILE_CPU && (call = call_of(correction, sample)))
			call->cpu_ns += (double)sample->weight * wall_per_cpu;
		else if (is_running_span(sample) && (call = call_of(correction, sample)))
			call->running_ns += (double)sample->weight;
	}
	for (uint32_t i = 0; (call = table_row(&correction->calls, i)); i++)
		correction->times[call->thread].native_ns += call->running_ns;
	for (uint32_t i = 0; (call = table_row(&correction->calls, i)); i++) {
		struct thread_times *times = &correction->times[call->thread];
		double explained_ns = profiles[PROFILE_CPU].duration_ns
					      ? call->cpu_ns
					      : MAX(times->native_ns - times->excess_ns, 0);
		call->unexplained_ns = MAX(call->running_ns - explained_ns, 0);
		times->unexplained_ns += call->unexplained_ns;
	}
}

static void change_spans(struct correction *correction)
{
	struct sample *span;
	for (uint32_t i = 0; (span = table_row(&correction->model->samples, i)); i++) {
		struct native_call *call = is_running_span(span) ? call_of(correction, span) : NULL;
		if (!call || call->unexplained_ns <= 0)
			continue;
		const struct thread_times *times = &correction->times[call->thread];
		call->owed_ns += (double)span->weight * call->unexplained_ns / call->running_ns *
				 MIN(times->excess_ns / times->unexplained_ns, 1);
		if (call->owed_ns < (double)span->weight / 2)
			continue;
		call->owed_ns -= (double)span->weight;
		span->state = STATE_NATIVE_WAIT;
		span->waits.count = 1;
		span->has_more_waits = true;
	}
}

void woken_spans_correct(const struct wait_log *log, struct model *model)
{
	AUTO_FREE struct thread_times *times =
		calloc((size_t)log->threads.count + 1, sizeof *times);
	struct correction correction = {log, model, times,
					table_of(sizeof(struct native_call),
						 offsetof(struct native_call, running_ns),
						 SAMPLES_MAX_ROWS)};
	if (times && find_excess(&correction)) {
		compare_with_cpu_profile(&correction);
		change_spans(&correction);
	}
	table_deinit(&correction.calls);
}

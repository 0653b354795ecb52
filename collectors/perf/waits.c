#include "collectors/perf/waits.h"

#include <sys/param.h>

/* The waits of a group differ in length by at most this factor, except in the first group. */
#define GROUP_FACTOR 4
#define FIRST_GROUP_MAX_NS (100 * NS_PER_US)
#define GROUPS_MAX_ROWS (1U << 20)

struct thread_state_row {
	uint32_t thread; /* the key */
	enum {
		UNKNOWN,
		ON_CPU,
		ASLEEP,
		PREEMPTED
	} place;
	int64_t since_ns;
	bool has_stack;
	struct perf_stack stack;
};

struct wait_group {
	uint32_t thread; /* these three are the key */
	uint16_t length_class;
	uint16_t is_preempted;
	int64_t first_ns, last_ns;
	int64_t total_ns, kept_ns;
	uint64_t count, kept_count;
};

struct kept_wait {
	int64_t since_ns, span_ns;
	uint32_t group;
	struct perf_stack stack;
};

void off_cpu_waits_init(struct off_cpu_waits *waits)
{
	*waits = (struct off_cpu_waits){
		.threads = table_of(sizeof(struct thread_state_row), sizeof(uint32_t),
				    THREADS_MAX_ROWS),
		.groups = table_of(sizeof(struct wait_group), offsetof(struct wait_group, first_ns),
				   GROUPS_MAX_ROWS),
		.kept = table_of(sizeof(struct kept_wait), 0, OFF_CPU_MAX_STACKS)};
}

void off_cpu_waits_deinit(struct off_cpu_waits *waits)
{
	table_deinit(&waits->threads);
	table_deinit(&waits->groups);
	table_deinit(&waits->kept);
}

static struct thread_state_row *state_of(struct off_cpu_waits *waits, uint32_t thread)
{
	return table_row(&waits->threads, table_intern(&waits->threads, &(struct thread_state_row){
										.thread = thread}));
}

static bool is_off_cpu(const struct thread_state_row *state)
{
	return state->place == ASLEEP || state->place == PREEMPTED;
}

static void end_wait(struct off_cpu_waits *waits, const struct thread_state_row *state,
		     int64_t time_ns)
{
	int64_t span_ns = MAX(time_ns - state->since_ns, 1);
	struct wait_group key = {.thread = state->thread,
				 .is_preempted = state->place == PREEMPTED,
				 .first_ns = state->since_ns};

	/* How long a preempted thread waits does not depend on its stack. */
	for (int64_t left = span_ns / FIRST_GROUP_MAX_NS; left && !key.is_preempted;
	     left /= GROUP_FACTOR)
		key.length_class++;
	struct kept_wait kept = {state->since_ns, span_ns, table_intern(&waits->groups, &key),
				 state->stack};
	struct wait_group *group = table_row(&waits->groups, kept.group);
	if (!group)
		return;
	group->last_ns = state->since_ns + span_ns;
	group->total_ns += span_ns;
	group->count++;
	if (state->has_stack && table_append(&waits->kept, &kept) != TABLE_NONE) {
		group->kept_ns += span_ns;
		group->kept_count++;
	}
}

void off_cpu_waits_switch_out(struct off_cpu_waits *waits, uint32_t thread, int64_t time_ns,
			      bool is_preempted)
{
	struct thread_state_row *state = state_of(waits, thread);
	if (!state)
		return;
	waits->on_cpu_ns += state->place == ON_CPU ? time_ns - state->since_ns : 0;
	state->has_stack &= !is_off_cpu(state);
	state->place = is_preempted ? PREEMPTED : ASLEEP;
	state->since_ns = time_ns;
}

void off_cpu_waits_switch_in(struct off_cpu_waits *waits, uint32_t thread, int64_t time_ns)
{
	struct thread_state_row *state = state_of(waits, thread);
	if (!state)
		return;
	if (is_off_cpu(state))
		end_wait(waits, state, time_ns);
	*state = (struct thread_state_row){.thread = thread, .place = ON_CPU, .since_ns = time_ns};
}

void off_cpu_waits_set_stack(struct off_cpu_waits *waits, uint32_t thread, struct perf_stack stack)
{
	struct thread_state_row *state = state_of(waits, thread);
	if (!state)
		return;
	state->has_stack = true;
	state->stack = stack;
}

void off_cpu_waits_forget_open(struct off_cpu_waits *waits)
{
	struct thread_state_row *state;
	for (uint32_t i = 0; (state = table_row(&waits->threads, i)); i++)
		*state = (struct thread_state_row){.thread = state->thread};
}

bool off_cpu_waits_get_open(const struct off_cpu_waits *waits, uint32_t index,
			    struct open_wait *wait)
{
	const struct thread_state_row *state = table_row(&waits->threads, index);
	*wait = (struct open_wait){state->thread, state->since_ns, state->place == PREEMPTED,
				   state->has_stack};
	return is_off_cpu(state);
}

static struct sample sample_of(const struct wait_group *group, int64_t time_ns, int64_t span_ns,
			       int64_t weight, uint64_t count)
{
	return (struct sample){.time_ns = time_ns,
			       .span_ns = span_ns,
			       .weight = weight,
			       .count = (uint32_t)MIN(count, UINT32_MAX),
			       .profile = PROFILE_OFF_CPU,
			       .state = group->is_preempted ? STATE_RUNNABLE : STATE_NATIVE_WAIT};
}

void off_cpu_waits_finish(struct off_cpu_waits *waits, int64_t end_ns,
			  void (*add)(void *context, struct sample *sample, uint32_t thread,
				      const struct perf_stack *stack),
			  void *context)
{
	const struct thread_state_row *state;
	for (uint32_t i = 0; (state = table_row(&waits->threads, i)); i++)
		if (is_off_cpu(state) && state->since_ns < end_ns)
			end_wait(waits, state, end_ns);
	off_cpu_waits_forget_open(waits);

	/* Each takes its share of what is left, so that rounding loses nothing. */
	const struct kept_wait *kept;
	for (uint32_t i = 0; (kept = table_row(&waits->kept, i)); i++) {
		struct wait_group *group = table_row(&waits->groups, kept->group);
		int64_t weight =
			(int64_t)((__int128)group->total_ns * kept->span_ns / group->kept_ns);
		uint64_t count = group->count / group->kept_count;
		group->total_ns -= weight;
		group->kept_ns -= kept->span_ns;
		group->count -= count;
		group->kept_count--;
		struct sample sample =
			sample_of(group, kept->since_ns, kept->span_ns, weight, count);
		add(context, &sample, group->thread, &kept->stack);
	}
	const struct wait_group *group;
	for (uint32_t i = 0; (group = table_row(&waits->groups, i)); i++) {
		struct sample rest =
			sample_of(group, group->first_ns, group->last_ns - group->first_ns,
				  group->total_ns, group->count);
		if (group->count)
			add(context, &rest, group->thread, NULL);
	}
}

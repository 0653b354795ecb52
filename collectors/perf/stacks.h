/*
 * Turns the samples of perf events into stacks of the model. The user's frames are found at once.
 * The kernel's are kept as addresses until its symbols have been read.
 */
#ifndef JDIAG_COLLECTORS_PERF_STACKS_H
#define JDIAG_COLLECTORS_PERF_STACKS_H

#include "collectors/session/session.h"
#include "proc/kernel_symbols.h"
#include "proc/perf/records.h"

#define PERF_KERNEL_NODES_MAX (1U << 20)

struct perf_stack {
	stack_id user;
	uint32_t kernel; /* the row of the leaf in `nodes`, or TABLE_NONE */
};

struct perf_stacks {
	struct capture_session *session;
	struct table nodes; /* the kernel's stacks, as a prefix tree of addresses */
	struct kernel_symbols symbols;
	bool omits_kernel;
	struct buffer copy;
};

void perf_stacks_init(struct perf_stacks *stacks, struct capture_session *session);
void perf_stacks_deinit(struct perf_stacks *stacks);

/*
 * Leaves the walk in the session's stack reader. `java_thread` is the address of the thread's
 * JavaThread, or 0. A carrier that `goes_to_sleep` gets the stack of a waiting one.
 */
struct perf_stack perf_stacks_walk(struct perf_stacks *stacks, const struct perf_record *sample,
				   uint64_t java_thread, bool goes_to_sleep);

/*
 * Reads the kernel's symbols if any stack needs them, until the monotonic clock reaches
 * `until_ns`. Returns whether perf_stacks_resolve may be called for the stacks so far.
 */
bool perf_stacks_prepare(struct perf_stacks *stacks, int64_t until_ns);

/* Unless the symbols have been read already, all stacks then lack their kernel frames. */
void perf_stacks_give_up_symbols(struct perf_stacks *stacks);

stack_id perf_stacks_resolve(struct perf_stacks *stacks, struct perf_stack stack);

#endif

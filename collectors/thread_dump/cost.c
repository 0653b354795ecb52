#include "collectors/thread_dump/cost.h"

#include <inttypes.h>
#include <sys/param.h>

/* Measured on JDK 8, 17 and 25; the text is kept in a buffer that doubles as it grows. */
#define PAUSE_NS_PER_THREAD 10000
#define PAUSE_NS_PER_FRAME 600
#define BYTES_PER_FRAME 170

/* To find the owners of java.util.concurrent locks, the JVM walks its heap. */
#define PAUSE_NS_PER_HEAP_MIB 500000

/* The least that a compiled frame takes; inlined methods take none. */
#define STACK_BYTES_PER_FRAME 32
#define ASSUMED_FRAMES 100
#define PRINTED_FRAMES_MAX 1024 /* MaxJavaStackTraceDepth */

#define SMALL_PAUSE_NS (10 * NS_PER_MS)
#define SMALL_BYTES (4 << 20)

static int64_t count_frames(struct capture_session *session, struct dump_cost *cost)
{
	struct thread_reader *reader = &session->reader;
	bool has_polls = target_flag(&session->target, "UseCountedLoopSafepoints") == TRISTATE_YES;
	thread_reader_refresh(reader);
	cost->threads = reader->java_threads.count;
	int64_t frames = 0;
	const struct listed_thread *listed;
	for (uint32_t i = 0; (listed = table_row(&reader->java_threads, i)); i++) {
		struct vm_thread thread;
		if (!vm_thread_read(&reader->objects, listed->address, &thread))
			continue;
		if (thread.state == VM_STATE_IN_JAVA) {
			cost->may_wait_for_loop = !has_polls;
			frames += ASSUMED_FRAMES;
		} else if (thread.anchor.sp) {
			frames += (int64_t)MIN((thread.stack_base - thread.anchor.sp) /
						       STACK_BYTES_PER_FRAME,
					       PRINTED_FRAMES_MAX);
		}
	}
	return frames;
}

struct dump_cost dump_cost_estimate(struct capture_session *session)
{
	struct target *target = &session->target;
	struct dump_cost cost = {.threads = target->stat.threads};
	cost.is_upper_bound = !session->reader.is_open && !session->request->forces_attach;
	int64_t frames = session->reader.is_open
				 ? count_frames(session, &cost)
				 : cost.threads * (cost.is_upper_bound ? PRINTED_FRAMES_MAX
								       : ASSUMED_FRAMES);
	cost.pause_ns = cost.threads * PAUSE_NS_PER_THREAD + frames * PAUSE_NS_PER_FRAME;
	cost.bytes = frames * BYTES_PER_FRAME;
	if (session->request->dump_locks) {
		int64_t heap_bytes =
			MIN(target_heap_used_bytes(target), target->stat.resident_bytes);
		cost.pause_ns += (heap_bytes >> 20) * PAUSE_NS_PER_HEAP_MIB;
	}
	return cost;
}

int dump_cost_check_small(const struct dump_cost *cost, struct error *why)
{
	const char *next = "to ask the JVM anyway, use --attach";
	if (cost->pause_ns > SMALL_PAUSE_NS || cost->bytes > SMALL_BYTES)
		return error_set(why, ERROR_LIMIT, next,
				 "the JVM would have paused for about %" PRId64
				 " ms to dump its %" PRId64 " threads",
				 cost->pause_ns / NS_PER_MS, cost->threads);
	if (cost->may_wait_for_loop)
		return error_set(why, ERROR_LIMIT, next,
				 "this JVM's counted loops have no safepoint polls, so a running "
				 "thread could have made the pause long");
	return 0;
}

int dump_cost_check_budget(const struct dump_cost *cost, struct capture_session *session,
			   struct error *why)
{
	const char *use_attach = "to ask the JVM anyway, use `jdiag threaddump --attach`";
	const char *might = cost->is_upper_bound ? "could" : "would",
		   *about = cost->is_upper_bound ? "up to" : "about";
	if (cost->pause_ns > session->request->pause_budget_ns)
		return error_set(why, ERROR_LIMIT,
				 cost->is_upper_bound ? use_attach
						      : "raise budgets.pause in the policy",
				 "the JVM %s have paused for %s %" PRId64
				 " ms, which is more than the pause budget",
				 might, about, cost->pause_ns / NS_PER_MS);
	if (cost->bytes > cgroup_headroom_bytes(&session->target.cgroup) / 2)
		return error_set(why, ERROR_MEMORY,
				 cost->is_upper_bound ? use_attach
						      : "raise the container's memory limit",
				 "the JVM %s have needed %s %" PRId64
				 " KiB for the dump, and is too close to its memory limit",
				 might, about, cost->bytes >> 10);
	return 0;
}

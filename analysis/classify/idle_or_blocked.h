/*
 * Decides from one stack whether a thread is idle, running or blocked, and what it waits for. The
 * thread's name and Java state are not enough: an idle worker and a blocked one are both WAITING.
 */
#ifndef JDIAG_ANALYSIS_CLASSIFY_IDLE_OR_BLOCKED_H
#define JDIAG_ANALYSIS_CLASSIFY_IDLE_OR_BLOCKED_H

#include "analysis/classify/classifier.h"

#define WORK_CATEGORY_ROLES                                                                        \
	(ROLE_REGEX | ROLE_SERIALISATION | ROLE_LOGGING | ROLE_EXCEPTIONS | ROLE_CRYPTO |          \
	 ROLE_COMPRESSION)

enum activity_kind {
	ACTIVITY_NO_JAVA_FRAMES,
	ACTIVITY_IDLE, /* it certainly waits for work */
	ACTIVITY_RUNNING,
	ACTIVITY_VM_BLOCKED, /* by the JVM: at a safepoint, or until a class is initialised */
	ACTIVITY_LOCK,
	ACTIVITY_POOL,
	ACTIVITY_PERMIT,
	ACTIVITY_FUTURE,
	ACTIVITY_TAKE,
	ACTIVITY_PUT,
	ACTIVITY_CONDITION,
	ACTIVITY_SLEEP,
	ACTIVITY_NETWORK,
	ACTIVITY_FILE,
	ACTIVITY_NATIVE, /* blocked in a native method that jdiag does not know */
	ACTIVITY_PINNED, /* a carrier blocked by its virtual thread; in a dump, it may be running */
	ACTIVITY_KIND_COUNT,
};

/* If a stack matches several, the last one applies. */
enum thread_context {
	CONTEXT_NONE,
	CONTEXT_TASK, /* a thread pool's task, which may be an endless loop */
	CONTEXT_REQUEST,
	CONTEXT_EVENT_LOOP,
};

struct stack_info {
	enum activity_kind kind;
	enum thread_context context;
	stack_id site; /* the call site: the innermost application frame, or else Java frame */
	role_set inner_roles;	/* the roles of the frames from the leaf to the site */
	role_set work_category; /* the one of WORK_CATEGORY_ROLES that describes them, or 0 */
	uint32_t depth; /* frames outside the JDK and known libraries, without ROLE_PLUMBING */
};

/* In a thread dump, a RUNNABLE thread may be blocked in native code. In a sample, it runs. */
struct stack_info classify_stack(const struct classifier *classifier, stack_id stack,
				 enum thread_state state, bool is_from_dump);

static inline bool activity_is_waiting(enum activity_kind kind)
{
	return kind >= ACTIVITY_LOCK;
}

static inline bool stack_is_database_wait(const struct stack_info *info)
{
	return info->kind == ACTIVITY_NETWORK && info->inner_roles & ROLE_DATABASE;
}

#endif

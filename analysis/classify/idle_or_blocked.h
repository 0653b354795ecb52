/* What a thread is doing, going by one stack. Its name and its Java state say too little. */
#ifndef JDIAG_ANALYSIS_CLASSIFY_IDLE_OR_BLOCKED_H
#define JDIAG_ANALYSIS_CLASSIFY_IDLE_OR_BLOCKED_H

#include "analysis/classify/classifier.h"

#define WORK_CATEGORY_ROLES                                                                        \
	(ROLE_REGEX | ROLE_SERIALISATION | ROLE_LOGGING | ROLE_EXCEPTIONS | ROLE_CRYPTO |          \
	 ROLE_COMPRESSION)

enum activity_kind {
	ACTIVITY_NO_JAVA_FRAMES, /* it has no Java frames */
	ACTIVITY_IDLE,		 /* it waits for work, for certain */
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
	ACTIVITY_NATIVE, /* asleep in a native method that jdiag does not know */
	ACTIVITY_PINNED, /* a carrier whose virtual thread waits on it; in a dump, it may also run
			  */
	ACTIVITY_KIND_COUNT,
};

/* Each outranks those before it. */
enum thread_context {
	CONTEXT_NONE,
	CONTEXT_TASK, /* of a pool; which may be a loop that never ends */
	CONTEXT_REQUEST,
	CONTEXT_EVENT_LOOP,
};

struct stack_info {
	enum activity_kind kind;
	enum thread_context context;
	stack_id site;		/* the nearest application frame; failing that, the best there is */
	uint32_t inner_roles;	/* the roles of the frames from the leaf to the site */
	uint32_t work_category; /* the one of WORK_CATEGORY_ROLES that describes those, or 0 */
	uint32_t depth; /* frames outside the JDK and known libraries that are more than plumbing */
};

/* `is_from_dump`: RUNNABLE then says nothing about whether the thread was asleep in native code. */
struct stack_info classify_stack(const struct classifier *classifier, stack_id stack,
				 enum thread_state state, bool is_from_dump);

static inline bool activity_is_waiting(enum activity_kind kind)
{
	return kind >= ACTIVITY_LOCK;
}

#endif

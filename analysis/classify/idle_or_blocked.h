/* What a thread is doing, going by one stack. Its name and its Java state say too little. */
#ifndef JDIAG_ANALYSIS_CLASSIFY_IDLE_OR_BLOCKED_H
#define JDIAG_ANALYSIS_CLASSIFY_IDLE_OR_BLOCKED_H

#include "analysis/classify/classifier.h"

#define ROLES_OF_WORK                                                                              \
	(ROLE_REGEX | ROLE_SERIALISATION | ROLE_LOGGING | ROLE_EXCEPTIONS | ROLE_CRYPTO |          \
	 ROLE_COMPRESSION)

enum doing {
	DOING_NOTHING, /* it has no Java frames */
	DOING_IDLE,    /* it waits for work, for certain */
	DOING_RUN,
	DOING_HELD, /* by the JVM: at a safepoint, or until a class is initialised */
	DOING_LOCK,
	DOING_POOL,
	DOING_PERMIT,
	DOING_FUTURE,
	DOING_TAKE,
	DOING_PUT,
	DOING_CONDITION,
	DOING_SLEEP,
	DOING_NETWORK,
	DOING_FILE,
	DOING_NATIVE, /* asleep in a native method that jdiag does not know */
	DOING_PINNED, /* a carrier whose virtual thread waits on it; in a dump, it may also run */
	DOING_COUNT,
};

/* Each outranks those before it. */
enum setting {
	SETTING_PLAIN,
	SETTING_TASK, /* of a pool; which may be a loop that never ends */
	SETTING_REQUEST,
	SETTING_EVENT_LOOP,
};

struct stance {
	enum doing doing;
	enum setting setting;
	stack_id site;	/* the nearest application frame; failing that, the best there is */
	uint32_t below; /* the roles of the frames from the leaf to the site */
	uint32_t topic; /* the one of ROLES_OF_WORK that describes those, or 0 */
	uint32_t depth; /* frames outside the JDK and known libraries that are more than plumbing */
};

/* `is_from_dump`: RUNNABLE then says nothing about whether the thread was asleep in native code. */
struct stance stance_of(const struct cast *cast, stack_id stack, enum thread_state state,
			bool is_from_dump);

static inline bool doing_is_waiting(enum doing doing)
{
	return doing >= DOING_LOCK;
}

#endif

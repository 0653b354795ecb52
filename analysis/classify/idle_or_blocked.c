#include "analysis/classify/idle_or_blocked.h"

static const struct {
	uint32_t role;
	enum activity_kind kind;
} ways_to_wait[] = {
	{ROLE_NETWORK, ACTIVITY_NETWORK}, {ROLE_LISTEN | ROLE_SELECT, ACTIVITY_IDLE},
	{ROLE_FILE, ACTIVITY_FILE},	  {ROLE_FUTURE, ACTIVITY_FUTURE},
	{ROLE_TAKE, ACTIVITY_TAKE},	  {ROLE_PUT, ACTIVITY_PUT},
	{ROLE_PERMIT, ACTIVITY_PERMIT},	  {ROLE_LOCK, ACTIVITY_LOCK},
	{ROLE_SLEEP, ACTIVITY_SLEEP},	  {ROLE_CONDITION, ACTIVITY_CONDITION},
};

/* What the frames from the leaf to the site say. */
struct clues {
	enum activity_kind way; /* the outermost way to wait, which the inner ones only serve */
	bool leaf_waits;
	bool is_idle;
};

static enum activity_kind way_of(uint32_t roles)
{
	for (size_t i = 0; i < COUNT_OF(ways_to_wait); i++)
		if (roles & ways_to_wait[i].role)
			return ways_to_wait[i].kind;
	return ACTIVITY_NO_JAVA_FRAMES;
}

/* A pool's own code is not where to look, even if the application has written it. */
static stack_id find_site(const struct classifier *classifier, stack_id stack)
{
	for (enum code_origin least = ORIGIN_APPLICATION; least >= ORIGIN_JDK; least--) {
		stack_id first = stack_nearest(classifier, stack, least), site = first;
		while (site && least >= ORIGIN_UNKNOWN_LIBRARY &&
		       (stack_method_info(classifier, site)->is_helper ||
			stack_method_info(classifier, site)->roles & ROLE_POOL))
			site = stack_nearest(classifier, stack_caller(classifier, site), least);
		if (first)
			return site ? site : first;
	}
	return 0;
}

/* Logging that serialises is logging; but an exception is one wherever it is thrown. */
static uint32_t choose_topic(uint32_t inner, uint32_t roles)
{
	uint32_t outer = roles & WORK_CATEGORY_ROLES;
	if (!outer || (inner == ROLE_EXCEPTIONS && !(outer & ROLE_LOGGING)))
		return inner;
	return outer & -outer;
}

static struct clues read_inner_frames(const struct classifier *classifier, stack_id stack,
				      struct stack_info *info)
{
	struct clues clues = {0};
	stack_id leaf = stack_nearest(classifier, stack, ORIGIN_JDK);
	stack_id last =
		stack_method_info(classifier, info->site)->code_origin >= ORIGIN_UNKNOWN_LIBRARY
			? info->site
			: 0;
	for (bool is_in_work = false; stack; stack = stack_caller(classifier, stack)) {
		const struct method_info *method_info = stack_method_info(classifier, stack);
		enum activity_kind way = way_of(method_info->roles);
		if (stack == leaf)
			clues.leaf_waits =
				way == ACTIVITY_CONDITION || way == ACTIVITY_SLEEP ||
				stack_frame(classifier, stack)->line == LINE_NATIVE_METHOD;
		is_in_work |= method_info->roles & ROLE_REQUEST;
		clues.is_idle |= !is_in_work && method_info->roles & ROLE_IDLE;
		clues.way = way && !is_in_work ? way : clues.way;
		info->inner_roles |= method_info->roles;
		info->work_category = choose_topic(info->work_category, method_info->roles);
		if (stack == last)
			break;
	}
	return clues;
}

/* Returns their roles. */
static uint32_t read_all_frames(const struct classifier *classifier, stack_id stack,
				struct stack_info *info)
{
	uint32_t roles = 0;
	for (; stack; stack = stack_caller(classifier, stack)) {
		const struct method_info *method_info = stack_method_info(classifier, stack);
		roles |= method_info->roles;
		info->depth += method_info->code_origin >= ORIGIN_UNKNOWN_LIBRARY &&
			       !method_info->is_lambda && !method_info->is_helper &&
			       !(method_info->roles & ROLE_PLUMBING);
	}
	if (roles & ROLE_EVENT_LOOP)
		info->context = CONTEXT_EVENT_LOOP;
	else if (roles & ROLE_REQUEST)
		info->context = CONTEXT_REQUEST;
	else if (roles & ROLE_TASK)
		info->context = CONTEXT_TASK;
	return roles;
}

static enum activity_kind name_the_wait(const struct stack_info *info, enum activity_kind way)
{
	bool is_call = info->inner_roles & (ROLE_DATABASE | ROLE_REMOTE);
	if (way == ACTIVITY_NETWORK || way == ACTIVITY_FILE)
		return way;
	if (way == ACTIVITY_IDLE) /* a selector, which a client can use to wait for one answer */
		return is_call || info->context == CONTEXT_REQUEST ? ACTIVITY_NETWORK
								   : ACTIVITY_IDLE;
	if (info->inner_roles & ROLE_POOL)
		return ACTIVITY_POOL;
	return is_call && way != ACTIVITY_LOCK && way != ACTIVITY_SLEEP ? ACTIVITY_NETWORK : way;
}

struct stack_info classify_stack(const struct classifier *classifier, stack_id stack,
				 enum thread_state state, bool is_from_dump)
{
	struct stack_info info = {.site = find_site(classifier, stack)};
	if (!info.site)
		return info;
	struct clues clues = read_inner_frames(classifier, stack, &info);
	uint32_t roles = read_all_frames(classifier, stack, &info);

	/* JFR's stacks end at the call that does the I/O, short of the native method. */
	clues.leaf_waits |=
		state == STATE_NATIVE_WAIT &&
		stack_method_info(classifier, stack)->roles & (ROLE_NETWORK | ROLE_FILE);
	bool seems_to_wait = clues.leaf_waits && (clues.way || clues.is_idle);
	bool runs = state == STATE_RUNNABLE && !is_from_dump;
	uint32_t leaf_roles =
		stack_method_info(classifier, stack_nearest(classifier, stack, ORIGIN_JDK))->roles;
	bool carries = clues.leaf_waits ? state == STATE_NATIVE_WAIT && roles & ROLE_PINNED
					: leaf_roles & ROLE_PINNED;
	if (carries && !runs)
		info.kind = ACTIVITY_PINNED;
	else if (clues.is_idle &&
		 (seems_to_wait || (state != STATE_RUNNABLE && state != STATE_UNKNOWN)))
		info.kind = ACTIVITY_IDLE;
	else if (state == STATE_BLOCKED)
		info.kind = ACTIVITY_LOCK;
	else if (state == STATE_WAITING || state == STATE_TIMED_WAITING)
		info.kind = name_the_wait(&info, clues.way ? clues.way : ACTIVITY_CONDITION);
	else if (seems_to_wait && (!runs || clues.way == ACTIVITY_IDLE))
		info.kind = name_the_wait(&info, clues.way);
	else if (state == STATE_NATIVE_WAIT)
		info.kind = clues.leaf_waits && !info.work_category &&
					    !(info.inner_roles & ROLE_FORCES_GC)
				    ? ACTIVITY_NATIVE
				    : ACTIVITY_VM_BLOCKED;
	else
		info.kind = ACTIVITY_RUNNING;
	return info;
}

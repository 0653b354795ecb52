#include "analysis/classify/idle_or_blocked.h"

static const struct {
	role_set role;
	enum activity_kind kind;
} wait_roles[] = {
	{ROLE_NETWORK, ACTIVITY_NETWORK}, {ROLE_LISTEN | ROLE_SELECT, ACTIVITY_IDLE},
	{ROLE_FILE, ACTIVITY_FILE},	  {ROLE_FUTURE, ACTIVITY_FUTURE},
	{ROLE_TAKE, ACTIVITY_TAKE},	  {ROLE_PUT, ACTIVITY_PUT},
	{ROLE_PERMIT, ACTIVITY_PERMIT},	  {ROLE_LOCK, ACTIVITY_LOCK},
	{ROLE_SLEEP, ACTIVITY_SLEEP},	  {ROLE_CONDITION, ACTIVITY_CONDITION},
};

/* What the frames from the leaf to the site say. */
struct wait_frames {
	enum activity_kind wait; /* the outermost kind of wait; inner ones only implement it */
	bool leaf_waits;
	bool is_idle;
};

static enum activity_kind wait_of_roles(role_set roles)
{
	for (size_t i = 0; i < COUNT_OF(wait_roles); i++)
		if (roles & wait_roles[i].role)
			return wait_roles[i].kind;
	return ACTIVITY_NO_JAVA_FRAMES;
}

/* A pool's own code is skipped, even if it is the application's: its caller is the cause. */
static stack_id find_site(const struct classifier *classifier, stack_id stack)
{
	for (enum code_origin least = ORIGIN_APPLICATION; least >= ORIGIN_JDK; least--) {
		stack_id first = stack_nearest(classifier, stack, least), site = first;
		while (site && least >= ORIGIN_UNKNOWN_LIBRARY &&
		       (stack_method_info(classifier, site)->is_sleep_wrapper ||
			stack_method_info(classifier, site)->roles & ROLE_POOL))
			site = stack_nearest(classifier, stack_caller(classifier, site), least);
		if (first)
			return site ? site : first;
	}
	return 0;
}

/*
 * The outer category wins, but throwing an exception counts as such everywhere except in logging.
 */
static role_set choose_work_category(role_set inner, role_set roles)
{
	role_set outer = roles & WORK_CATEGORY_ROLES;
	if (!outer || (inner == ROLE_EXCEPTIONS && !(outer & ROLE_LOGGING)))
		return inner;
	return outer & -outer;
}

static struct wait_frames read_inner_frames(const struct classifier *classifier, stack_id stack,
					    struct stack_info *info)
{
	struct wait_frames inner = {0};
	stack_id leaf = stack_nearest(classifier, stack, ORIGIN_JDK);
	stack_id last =
		stack_method_info(classifier, info->site)->code_origin >= ORIGIN_UNKNOWN_LIBRARY
			? info->site
			: 0;
	for (bool is_in_work = false; stack; stack = stack_caller(classifier, stack)) {
		const struct method_info *method_info = stack_method_info(classifier, stack);
		enum activity_kind wait = wait_of_roles(method_info->roles);
		if (stack == leaf)
			inner.leaf_waits =
				wait == ACTIVITY_CONDITION || wait == ACTIVITY_SLEEP ||
				stack_frame(classifier, stack)->line == LINE_NATIVE_METHOD;
		is_in_work |= method_info->roles & ROLE_REQUEST;
		inner.is_idle |= !is_in_work && method_info->roles & ROLE_IDLE;
		inner.wait = wait && !is_in_work ? wait : inner.wait;
		info->inner_roles |= method_info->roles;
		info->work_category = choose_work_category(info->work_category, method_info->roles);
		if (stack == last)
			break;
	}
	return inner;
}

/* Sets the depth and the context, and returns the roles of all frames. */
static role_set read_all_frames(const struct classifier *classifier, stack_id stack,
				struct stack_info *info)
{
	role_set roles = 0;
	for (; stack; stack = stack_caller(classifier, stack)) {
		const struct method_info *method_info = stack_method_info(classifier, stack);
		roles |= method_info->roles;
		info->depth += method_info->code_origin >= ORIGIN_UNKNOWN_LIBRARY &&
			       !method_info->is_lambda && !method_info->is_sleep_wrapper &&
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

static enum activity_kind classify_wait(const struct stack_info *info, enum activity_kind wait)
{
	bool is_call = info->inner_roles & (ROLE_DATABASE | ROLE_REMOTE);
	if (wait == ACTIVITY_NETWORK || wait == ACTIVITY_FILE)
		return wait;
	if (wait == ACTIVITY_IDLE) /* a selector, which a client can use to wait for one answer */
		return is_call || info->context == CONTEXT_REQUEST ? ACTIVITY_NETWORK
								   : ACTIVITY_IDLE;
	if (info->inner_roles & ROLE_POOL)
		return ACTIVITY_POOL;
	return is_call && wait != ACTIVITY_LOCK && wait != ACTIVITY_SLEEP ? ACTIVITY_NETWORK : wait;
}

struct stack_info classify_stack(const struct classifier *classifier, stack_id stack,
				 enum thread_state state, bool is_from_dump)
{
	stack = model_user_stack(classifier->model, stack);
	struct stack_info info = {.site = find_site(classifier, stack)};
	if (!info.site)
		return info;
	struct wait_frames inner = read_inner_frames(classifier, stack, &info);
	role_set roles = read_all_frames(classifier, stack, &info);

	/* JFR's stacks end at the call that does the I/O, before the native method. */
	inner.leaf_waits |=
		state == STATE_NATIVE_WAIT &&
		stack_method_info(classifier, stack)->roles & (ROLE_NETWORK | ROLE_FILE);
	bool seems_to_wait = inner.leaf_waits && (inner.wait || inner.is_idle);
	bool runs = state == STATE_RUNNABLE && !is_from_dump;
	role_set leaf_roles =
		stack_method_info(classifier, stack_nearest(classifier, stack, ORIGIN_JDK))->roles;
	bool is_pinned_carrier = inner.leaf_waits
					 ? state == STATE_NATIVE_WAIT && roles & ROLE_PINNED
					 : leaf_roles & ROLE_PINNED;
	if (is_pinned_carrier && !runs)
		info.kind = ACTIVITY_PINNED;
	else if (inner.is_idle &&
		 (seems_to_wait || (state != STATE_RUNNABLE && state != STATE_UNKNOWN)))
		info.kind = ACTIVITY_IDLE;
	else if (state == STATE_BLOCKED)
		info.kind = ACTIVITY_LOCK;
	else if (state == STATE_WAITING || state == STATE_TIMED_WAITING)
		info.kind = classify_wait(&info, inner.wait ? inner.wait : ACTIVITY_CONDITION);
	else if (seems_to_wait && (!runs || inner.wait == ACTIVITY_IDLE))
		info.kind = classify_wait(&info, inner.wait);
	else if (state == STATE_NATIVE_WAIT)
		info.kind = inner.leaf_waits && !info.work_category &&
					    !(info.inner_roles & ROLE_FORCES_GC)
				    ? ACTIVITY_NATIVE
				    : ACTIVITY_VM_BLOCKED;
	else
		info.kind = ACTIVITY_RUNNING;
	return info;
}

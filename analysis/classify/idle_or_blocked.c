#include "analysis/classify/idle_or_blocked.h"

static const struct {
	uint32_t role;
	enum doing doing;
} ways_to_wait[] = {
	{ROLE_NETWORK, DOING_NETWORK}, {ROLE_LISTEN | ROLE_SELECT, DOING_IDLE},
	{ROLE_FILE, DOING_FILE},       {ROLE_FUTURE, DOING_FUTURE},
	{ROLE_TAKE, DOING_TAKE},       {ROLE_PUT, DOING_PUT},
	{ROLE_PERMIT, DOING_PERMIT},   {ROLE_LOCK, DOING_LOCK},
	{ROLE_SLEEP, DOING_SLEEP},     {ROLE_CONDITION, DOING_CONDITION},
};

/* What the frames from the leaf to the site say. */
struct clues {
	enum doing way; /* the outermost way to wait, which the inner ones only serve */
	bool leaf_waits;
	bool is_idle;
};

static enum doing way_of(uint32_t roles)
{
	for (size_t i = 0; i < COUNT_OF(ways_to_wait); i++)
		if (roles & ways_to_wait[i].role)
			return ways_to_wait[i].doing;
	return DOING_NOTHING;
}

/* A pool's own code is not where to look, even if the application has written it. */
static stack_id find_site(const struct cast *cast, stack_id stack)
{
	for (enum maker least = MAKER_APPLICATION; least >= MAKER_JDK; least--) {
		stack_id first = cast_nearest(cast, stack, least), site = first;
		while (site && least >= MAKER_STRANGER &&
		       (cast_traits(cast, site)->is_helper ||
			cast_traits(cast, site)->roles & ROLE_POOL))
			site = cast_nearest(cast, cast_caller(cast, site), least);
		if (first)
			return site ? site : first;
	}
	return 0;
}

/* Logging that serialises is logging; but an exception is one wherever it is thrown. */
static uint32_t choose_topic(uint32_t inner, uint32_t roles)
{
	uint32_t outer = roles & ROLES_OF_WORK;
	if (!outer || (inner == ROLE_EXCEPTIONS && !(outer & ROLE_LOGGING)))
		return inner;
	return outer & -outer;
}

static struct clues read_inner_frames(const struct cast *cast, stack_id stack,
				      struct stance *stance)
{
	struct clues clues = {0};
	stack_id leaf = cast_nearest(cast, stack, MAKER_JDK);
	stack_id last = cast_traits(cast, stance->site)->maker >= MAKER_STRANGER ? stance->site : 0;
	for (bool is_in_work = false; stack; stack = cast_caller(cast, stack)) {
		const struct traits *traits = cast_traits(cast, stack);
		enum doing way = way_of(traits->roles);
		if (stack == leaf)
			clues.leaf_waits = way == DOING_CONDITION || way == DOING_SLEEP ||
					   cast_frame(cast, stack)->line == LINE_NATIVE_METHOD;
		is_in_work |= traits->roles & ROLE_REQUEST;
		clues.is_idle |= !is_in_work && traits->roles & ROLE_IDLE;
		clues.way = way && !is_in_work ? way : clues.way;
		stance->below |= traits->roles;
		stance->topic = choose_topic(stance->topic, traits->roles);
		if (stack == last)
			break;
	}
	return clues;
}

/* Returns their roles. */
static uint32_t read_all_frames(const struct cast *cast, stack_id stack, struct stance *stance)
{
	uint32_t roles = 0;
	for (; stack; stack = cast_caller(cast, stack)) {
		const struct traits *traits = cast_traits(cast, stack);
		roles |= traits->roles;
		stance->depth += traits->maker >= MAKER_STRANGER && !traits->is_lambda &&
				 !traits->is_helper && !(traits->roles & ROLE_PLUMBING);
	}
	if (roles & ROLE_EVENT_LOOP)
		stance->setting = SETTING_EVENT_LOOP;
	else if (roles & ROLE_REQUEST)
		stance->setting = SETTING_REQUEST;
	else if (roles & ROLE_TASK)
		stance->setting = SETTING_TASK;
	return roles;
}

static enum doing name_the_wait(const struct stance *stance, enum doing way)
{
	bool is_call = stance->below & (ROLE_DATABASE | ROLE_REMOTE);
	if (way == DOING_NETWORK || way == DOING_FILE)
		return way;
	if (way == DOING_IDLE) /* a selector, which a client can use to wait for one answer */
		return is_call || stance->setting == SETTING_REQUEST ? DOING_NETWORK : DOING_IDLE;
	if (stance->below & ROLE_POOL)
		return DOING_POOL;
	return is_call && way != DOING_LOCK && way != DOING_SLEEP ? DOING_NETWORK : way;
}

struct stance stance_of(const struct cast *cast, stack_id stack, enum thread_state state,
			bool is_from_dump)
{
	struct stance stance = {.site = find_site(cast, stack)};
	if (!stance.site)
		return stance;
	struct clues clues = read_inner_frames(cast, stack, &stance);
	uint32_t roles = read_all_frames(cast, stack, &stance);

	/* JFR's stacks end at the call that does the I/O, short of the native method. */
	clues.leaf_waits |= state == STATE_NATIVE_WAIT &&
			    cast_traits(cast, stack)->roles & (ROLE_NETWORK | ROLE_FILE);
	bool seems_to_wait = clues.leaf_waits && (clues.way || clues.is_idle);
	bool runs = state == STATE_RUNNABLE && !is_from_dump;
	uint32_t leaf_roles = cast_traits(cast, cast_nearest(cast, stack, MAKER_JDK))->roles;
	bool carries = clues.leaf_waits ? state == STATE_NATIVE_WAIT && roles & ROLE_PINNED
					: leaf_roles & ROLE_PINNED;
	if (carries && !runs)
		stance.doing = DOING_PINNED;
	else if (clues.is_idle &&
		 (seems_to_wait || (state != STATE_RUNNABLE && state != STATE_UNKNOWN)))
		stance.doing = DOING_IDLE;
	else if (state == STATE_BLOCKED)
		stance.doing = DOING_LOCK;
	else if (state == STATE_WAITING || state == STATE_TIMED_WAITING)
		stance.doing = name_the_wait(&stance, clues.way ? clues.way : DOING_CONDITION);
	else if (seems_to_wait && (!runs || clues.way == DOING_IDLE))
		stance.doing = name_the_wait(&stance, clues.way);
	else if (state == STATE_NATIVE_WAIT)
		stance.doing = clues.leaf_waits && !stance.topic && !(stance.below & ROLE_FORCES_GC)
				       ? DOING_NATIVE
				       : DOING_HELD;
	else
		stance.doing = DOING_RUN;
	return stance;
}

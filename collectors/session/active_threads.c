#include "collectors/session/active_threads.h"

#include "core/clock.h"
#include "core/model/model.h"

#define FIRST_ROUND_TIMEOUT_NS (500 * NS_PER_MS)

/* The last readings of a capture are taken just after its sampling has ended. */
#define GRACE_NS (100 * NS_PER_MS)

void active_threads_init(struct active_threads *active)
{
	*active = (struct active_threads){
		.tids = table_of(sizeof(uint32_t), sizeof(uint32_t), THREADS_MAX_ROWS)};
}

void active_threads_deinit(struct active_threads *active)
{
	table_deinit(&active->tids);
}

void active_threads_add(struct active_threads *active, uint32_t tid)
{
	if (table_intern(&active->tids, &tid) == TABLE_NONE)
		active->until_ns = 0;
}

bool active_threads_are_pending(const struct active_threads *active, int64_t time_ns)
{
	return !active->has_first_round && time_ns < active->until_ns &&
	       time_ns < active->from_ns + FIRST_ROUND_TIMEOUT_NS;
}

const struct table *active_threads_at(const struct active_threads *active, int64_t time_ns)
{
	return active->has_first_round && active->until_ns && time_ns < active->until_ns + GRACE_NS
		       ? &active->tids
		       : NULL;
}

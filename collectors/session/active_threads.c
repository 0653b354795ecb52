#include "collectors/session/active_threads.h"

#include "core/clock.h"
#include "core/model/model.h"

#define FIRST_ROUND_PATIENCE_NS (500 * NS_PER_MS)

/* The last readings of a capture are taken just after its sampling has ended. */
#define GRACE_NS (100 * NS_PER_MS)

void movers_init(struct movers *movers)
{
	*movers = (struct movers){
		.tids = table_of(sizeof(uint32_t), sizeof(uint32_t), THREADS_MAX_ROWS)};
}

void movers_deinit(struct movers *movers)
{
	table_deinit(&movers->tids);
}

void movers_add(struct movers *movers, uint32_t tid)
{
	if (table_intern(&movers->tids, &tid) == TABLE_NONE)
		movers->until_ns = 0;
}

bool movers_are_coming(const struct movers *movers, int64_t time_ns)
{
	return !movers->has_first_round && time_ns < movers->until_ns &&
	       time_ns < movers->from_ns + FIRST_ROUND_PATIENCE_NS;
}

const struct table *movers_at(const struct movers *movers, int64_t time_ns)
{
	return movers->has_first_round && movers->until_ns && time_ns < movers->until_ns + GRACE_NS
		       ? &movers->tids
		       : NULL;
}

#include "analysis/ranking/wait_sites.h"

const struct method *wait_site_method(const struct thread_analysis *analysis,
				      const struct wait_site *site)
{
	const struct methods *methods = &analysis->classifier.methods;
	return methods_get(methods, methods->of_frame[site->frame]);
}

const char *wait_site_kind_name(const struct wait_site *site)
{
	static const char *const names[ACTIVITY_KIND_COUNT] = {
		[ACTIVITY_IDLE] = "idle",     [ACTIVITY_LOCK] = "lock",
		[ACTIVITY_POOL] = "pool",     [ACTIVITY_PERMIT] = "permit",
		[ACTIVITY_FUTURE] = "future", [ACTIVITY_TAKE] = "take",
		[ACTIVITY_PUT] = "put",	      [ACTIVITY_CONDITION] = "condition",
		[ACTIVITY_SLEEP] = "sleep",   [ACTIVITY_NETWORK] = "network",
		[ACTIVITY_FILE] = "file",     [ACTIVITY_NATIVE] = "native",
		[ACTIVITY_PINNED] = "pinned",
	};
	return names[site->kind];
}

/* Of equal sites, the one that was seen first stays first, in a live and in a stored capture. */
static bool ranks_higher(const struct wait_site *site, const struct wait_site *other)
{
	return site->is_idle != other->is_idle ? other->is_idle : site->threads > other->threads;
}

struct ranked_wait_sites ranking_wait_sites(const struct thread_analysis *analysis, bool with_idle)
{
	struct ranked_wait_sites ranked = {0};
	const struct wait_site *site;
	for (uint32_t i = 0; (site = table_row(&analysis->wait_sites, i)); i++) {
		uint32_t rank = ranked.count;
		while (rank && ranks_higher(site, ranked.rows[rank - 1]))
			rank--;
		if (rank == RANKED_WAIT_SITES_MAX || (site->is_idle && !with_idle))
			continue;
		ranked.count += ranked.count < RANKED_WAIT_SITES_MAX;
		for (uint32_t at = ranked.count - 1; at > rank; at--)
			ranked.rows[at] = ranked.rows[at - 1];
		ranked.rows[rank] = site;
	}
	return ranked;
}

/*
 * Finds thread dumps in imported UTF-8 text. They can be of any dialect, can be cut off, and can
 * have log lines around and inside them. It is not an error if there are none.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_SEARCH_H
#define JDIAG_FORMATS_THREADDUMP_SEARCH_H

#include "core/model/model.h"
#include "core/span.h"

/* Statistics that accumulate over all searches. */
struct search_stats {
	uint64_t other_lines;		/* before, between and after the dumps */
	uint32_t excerpts;		/* dumps that are not cut off, but may lack threads */
	uint32_t dumps_without_threads; /* dumps that are cut off before their first thread */
	bool has_dump_times; /* set by the caller if all the dumps have their times already */
};

/*
 * Logs also quote single threads. So without `any_thread`, only a HotSpot header can start a dump
 * that has no banner.
 */
int search_text(struct span text, bool any_thread, struct model *model, struct search_stats *stats,
		struct error *err);

/* Whether the text has a key that is specific to the JSON of Thread.dump_to_file or Actuator. */
bool search_may_be_json(struct span text);

/* Fails at a limit, or if a dump is damaged before the first thread of the text. */
int search_json(struct span text, struct model *model, struct search_stats *stats,
		struct error *err);

/* After the last search: orders the dumps, gives them times, and adds facts and outcomes. */
void search_finish(struct model *model, const struct search_stats *stats);

#endif

/*
 * Finds the thread dumps in UTF-8 text that was made elsewhere. They may be of any dialect, be cut
 * off, and have a log around them and between their lines. Finding none is no failure.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_SEARCH_H
#define JDIAG_FORMATS_THREADDUMP_SEARCH_H

#include "core/model/model.h"
#include "core/span.h"

/* What searches have come across besides dumps. Each adds to it. */
struct search_stats {
	uint64_t other_lines;		/* before, between and after the dumps */
	uint32_t excerpts;		/* dumps that may lack threads, though none is broken off */
	uint32_t dumps_without_threads; /* dumps that are cut off before their first thread */
	bool has_dump_times; /* set by the caller if all the dumps have their times already */
};

/*
 * Logs quote single threads too, so without `any_thread` only HotSpot's own headers can begin a
 * dump that has no banner.
 */
int search_text(struct span text, bool any_thread, struct model *model, struct search_stats *stats,
		struct error *err);

/* Whether the text has a key that only the JSON of Thread.dump_to_file or of Actuator would. */
bool search_suspects_json(struct span text);

/* Fails at a limit, or if a dump is damaged before the first thread of the text. */
int search_json(struct span text, struct model *model, struct search_stats *stats,
		struct error *err);

/* After the last search: orders the dumps, gives them times, and adds facts and outcomes. */
void search_finish(struct model *model, const struct search_stats *stats);

#endif

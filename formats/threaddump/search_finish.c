/* Orders the dumps that were found, gives them times, and reports any damage. */
#include <stdio.h>

#include "core/clock.h"
#include "formats/threaddump/banner.h"
#include "formats/threaddump/search.h"

#define COLLECTOR "dumps"
#define MESSAGE_BYTES 200
#define MAX_DUMPS_NAMED 8 /* in outcomes of their own */

#define DAY_SECONDS (NS_PER_DAY / NS_PER_SECOND)
/* A clock that was never set counts from 1970. Its intervals are still good. */
#define FIRST_REAL_SECONDS (DAY_SECONDS * 365 * 25)

static int compare_dumps(const void *first, const void *second)
{
	const struct dump *a = first, *b = second;
	if (a->local_seconds != b->local_seconds)
		return a->local_seconds < b->local_seconds ? -1 : 1;
	return (a->first_thread > b->first_thread) - (a->first_thread < b->first_thread);
}

static int compare_times(const void *first, const void *second)
{
	const struct dump *a = first, *b = second;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return compare_dumps(a, b);
}

/* Times are whole seconds, because HotSpot's format has no finer time stamp. */
static bool set_times(struct model *model)
{
	struct dump *dumps = model->dumps.dumps.rows;
	uint32_t count = model_dump_count(model);
	int64_t first = INT64_MAX, last = 0;
	bool in_order = true;
	for (uint32_t i = 0; i < count; i++) {
		int64_t seconds = dumps[i].local_seconds;
		in_order &= seconds >= last;
		first = seconds < first ? seconds : first;
		last = seconds > last ? seconds : last;
	}
	/*
	 * A shell sorts dump-10 before dump-2, so dumps are reordered, unless they are over a day
	 * apart.
	 */
	if (!first || (!in_order && last - first > DAY_SECONDS) ||
	    (first < FIRST_REAL_SECONDS && last >= FIRST_REAL_SECONDS))
		return false;

	qsort(dumps, count, sizeof *dumps, compare_dumps);
	for (uint32_t i = 0; i < count; i++)
		dumps[i].time_ns = (dumps[i].local_seconds - first) * NS_PER_SECOND;
	if (model->duration_ns < dumps[count - 1].time_ns)
		model->duration_ns = dumps[count - 1].time_ns;
	/* a profile's start time has a zone, so it is preferred */
	if (first >= FIRST_REAL_SECONDS && !model->started_unix_ns)
		model->started_unix_ns = first * NS_PER_SECOND;
	return true;
}

static void set_java_version(struct model *model)
{
	AUTO_BUFFER struct buffer known = {0}, version = {0};
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		buffer_truncate(&version, 0);
		banner_append_java_version(span_of(model_text(model, model_dump(model, i)->vm)),
					   &version);
		if (!known.length) {
			buffer_append(&known, version.data, version.length);
		} else if (version.length &&
			   strcmp(buffer_text(&known), buffer_text(&version)) != 0) {
			model_add_outcome(model, COLLECTOR, OUTCOME_OK,
					  "the thread dumps are from different versions of Java, "
					  "so they are from different JVMs",
					  "give the thread dumps of one JVM at a time");
			return;
		}
	}
	model_set_text(model, FACT_JAVA_VERSION, buffer_text(&known));
}

static bool has_no_parsed_frames(const struct model *model, const struct dump *dump)
{
	for (uint32_t i = 0; i < dump->thread_count; i++)
		if (model_dump_thread(model, dump, i)->stack)
			return false;
	return dump->withheld_lines > dump->thread_count;
}

static void report_damage(struct model *model)
{
	uint32_t count = model_dump_count(model), named = 0;
	for (uint32_t i = 0; i < count && named < MAX_DUMPS_NAMED; i++) {
		const struct dump *dump = model_dump(model, i);
		char which[32] = "the dump", message[MESSAGE_BYTES];
		if (count > 1)
			snprintf(which, sizeof which, "dump %u of %u", i + 1, count);
		if (dump->flags & DUMP_CUT_OFF)
			snprintf(message, sizeof message,
				 "%s is cut off or damaged after %u thread%s", which,
				 dump->thread_count, dump->thread_count == 1 ? "" : "s");
		else if (has_no_parsed_frames(model, dump))
			snprintf(message, sizeof message, "%s has no frame that could be read",
				 which);
		else
			continue;
		model_add_outcome(model, COLLECTOR, OUTCOME_PARTIAL, message,
				  "get the complete thread dump, as the JVM wrote it");
		named++;
	}
}

void search_finish(struct model *model, const struct search_stats *stats)
{
	uint32_t count = model_dump_count(model);
	if (!count)
		return;
	if (stats->has_dump_times)
		qsort(model->dumps.dumps.rows, count, sizeof(struct dump), compare_times);
	else if (!set_times(model) && count > 1)
		model_add_outcome(model, COLLECTOR, OUTCOME_OK,
				  "the times between the thread dumps are not known, so they are "
				  "read in the order given",
				  NULL);
	set_java_version(model);
	report_damage(model);
	if (stats->dumps_without_threads)
		model_add_outcome(model, COLLECTOR, OUTCOME_PARTIAL,
				  "another thread dump is cut off before its first thread",
				  "get the complete thread dump, as the JVM wrote it");
	if (stats->excerpts)
		model_add_outcome(model, COLLECTOR, OUTCOME_OK,
				  "a thread dump seems to be an excerpt, so threads may be missing",
				  NULL);
}

#include "watch/history.h"

#include <stdio.h>
#include <string.h>

#include "collectors/collect.h"
#include "core/clock.h"

#define PROFILE_POINTS 16 /* of a series, for each segment: all would be half of the artifact */
#define HOLE_WORTH_TELLING_NS (2 * NS_PER_SECOND)

static void drop_oldest(struct history *history)
{
	raw_capture_deinit(&history->segments[0]->raw);
	free(history->segments[0]);
	history->count--;
	memmove((void *)history->segments, (const void *)(history->segments + 1),
		history->count * sizeof(struct segment *));
}

void history_add(struct history *history, struct raw_capture *raw, int64_t now_ns, bool is_pending)
{
	struct segment *segment = malloc(sizeof *segment);
	if (!segment)
		return;
	if (history->count == HISTORY_MAX_SEGMENTS)
		drop_oldest(history);
	*segment = (struct segment){*raw, now_ns, is_pending};
	history->segments[history->count++] = segment;
	raw_capture_init(raw);
}

void history_trim(struct history *history, int64_t until_ns)
{
	while (history->count && !history->segments[0]->is_pending &&
	       history->segments[0]->ended_ns <= until_ns)
		drop_oldest(history);
}

void history_deinit(struct history *history)
{
	while (history->count)
		drop_oldest(history);
}

/* The end matters most, so it is the start that moves. */
static void close_holes(struct model *model, const struct model *last)
{
	int64_t hole_ns = last->started_unix_ns + last->duration_ns - model->started_unix_ns -
			  model->duration_ns;
	model->started_unix_ns += hole_ns;
	if (model_fact(model, FACT_UPTIME_NS))
		model_set_number(model, FACT_UPTIME_NS,
				 model_fact_number(model, FACT_UPTIME_NS, 0) + hole_ns);
	char message[128];
	snprintf(message, sizeof message,
		 "%.0f s were not sampled and are left out, so what came before them seems later",
		 (double)hole_ns / NS_PER_SECOND);
	if (hole_ns >= HOLE_WORTH_TELLING_NS)
		model_add_outcome(model, "watch", OUTCOME_OK, message, NULL);
}

static int merge(const struct history *history, size_t first, int64_t since_ns, uint32_t max_points,
		 struct raw_capture *raw, struct error *err)
{
	if (first == history->count)
		return 0;
	AUTO_MERGER struct merger merger = {.is_one_jvm = true, .max_points = max_points};
	for (size_t i = first; i < history->count; i++) {
		const struct segment *segment = history->segments[i];
		const struct model *model = &segment->raw.model;
		int64_t began_ns = segment->ended_ns - model->duration_ns;
		if (merger_add(&merger, &raw->model, model,
			       since_ns > began_ns ? since_ns - began_ns : 0, err) < 0)
			return -1;
	}
	close_holes(&raw->model, &history->segments[history->count - 1]->raw.model);
	model_assign_id(&raw->model);
	return (int)merger.count;
}

int history_merge_since(const struct history *history, int64_t since_ns, struct raw_capture *raw,
			struct error *err)
{
	size_t first = 0;
	while (first < history->count && history->segments[first]->ended_ns <= since_ns)
		first++;
	return merge(history, first, since_ns, 0, raw, err);
}

int history_merge_pending(struct history *history, struct raw_capture *raw, struct error *err)
{
	size_t first = history->count;
	for (; first && history->segments[first - 1]->is_pending; first--)
		history->segments[first - 1]->is_pending = false;
	return merge(history, first, INT64_MIN, PROFILE_POINTS, raw, err);
}

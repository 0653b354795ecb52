#include "watch/history.h"

#include <stdio.h>
#include <string.h>

#include "core/clock.h"
#include "core/format.h"
#include "core/model/limits.h"

/* Per metric and segment. With every point, metrics would be half of a scheduled profile's size. */
#define PROFILE_MAX_POINTS 16
#define MIN_REPORTED_GAP_NS (2 * NS_PER_SECOND)

static void drop_oldest(struct history *history)
{
	raw_capture_deinit(&history->segments[0]->raw);
	free(history->segments[0]);
	history->count--;
	memmove((void *)history->segments, (const void *)(history->segments + 1),
		history->count * sizeof(struct segment *));
}

void history_add(struct history *history, struct raw_capture *raw, int64_t ended_ns,
		 bool is_pending)
{
	struct segment *segment = malloc(sizeof *segment);
	if (!segment)
		return;
	if (history->count == HISTORY_MAX_SEGMENTS)
		drop_oldest(history);
	*segment = (struct segment){*raw, ended_ns, is_pending};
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

const struct segment *history_newest(const struct history *history)
{
	return history->count ? history->segments[history->count - 1] : NULL;
}

/*
 * Merging removes the gaps between segments, so the start and the end cannot both keep their true
 * times. The end matters more, so the start is moved later.
 */
static void align_to_end(struct model *model, const struct model *last)
{
	int64_t gap_ns = last->started_unix_ns + last->duration_ns - model->started_unix_ns -
			 model->duration_ns;
	model->started_unix_ns += gap_ns;
	if (model_fact(model, FACT_UPTIME_NS))
		model_set_number(model, FACT_UPTIME_NS,
				 model_fact_number(model, FACT_UPTIME_NS, 0) + gap_ns);
	double gap_s = (double)gap_ns / NS_PER_SECOND;
	char message[128];
	snprintf(message, sizeof message,
		 "%.0f s were not sampled; timestamps before the gap are up to %.0f s too late",
		 gap_s, gap_s);
	if (gap_ns >= MIN_REPORTED_GAP_NS)
		model_add_outcome(model, "watch", OUTCOME_OK, message, NULL);
}

static void report_losses(const struct merger *merger, struct model *model)
{
	if (merger->loss)
		model_add_outcome(model, "merge", OUTCOME_OK, merge_loss_text(merger->loss), NULL);
	char message[128];
	snprintf(message, sizeof message, "%s did not fit in memory",
		 format_plural(merger->dumps_skipped, "thread dump").text);
	if (merger->dumps_skipped)
		model_add_outcome(model, "merge", OUTCOME_OK, message, NULL);
	model_report_limits(model, OUTCOME_OK,
			    "watch with fewer profiles or with longer intervals");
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
		int64_t started_ns = segment->ended_ns - model->duration_ns;
		if (merger_add(&merger, &raw->model, model,
			       since_ns > started_ns ? since_ns - started_ns : 0, err) < 0)
			return -1;
	}
	align_to_end(&raw->model, &history_newest(history)->raw.model);
	report_losses(&merger, &raw->model);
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
	return merge(history, first, INT64_MIN, PROFILE_MAX_POINTS, raw, err);
}

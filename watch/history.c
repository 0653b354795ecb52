#include "watch/history.h"

#include <stdio.h>
#include <string.h>

#include "collectors/collect.h"
#include "core/clock.h"

#define PROFILE_POINTS 16 /* of a series, for each segment: all would be half of the artifact */
#define HOLE_WORTH_TELLING_NS (2 * NS_PER_SECOND)

static void drop_oldest(struct window *window)
{
	raw_capture_deinit(&window->segments[0]->raw);
	free(window->segments[0]);
	window->count--;
	memmove((void *)window->segments, (const void *)(window->segments + 1),
		window->count * sizeof(struct segment *));
}

void window_add(struct window *window, struct raw_capture *raw, int64_t now_ns, bool is_owed)
{
	struct segment *segment = malloc(sizeof *segment);
	if (!segment)
		return;
	if (window->count == WINDOW_MAX_SEGMENTS)
		drop_oldest(window);
	*segment = (struct segment){*raw, now_ns, is_owed};
	window->segments[window->count++] = segment;
	raw_capture_init(raw);
}

void window_forget(struct window *window, int64_t until_ns)
{
	while (window->count && !window->segments[0]->is_owed &&
	       window->segments[0]->ended_ns <= until_ns)
		drop_oldest(window);
}

void window_deinit(struct window *window)
{
	while (window->count)
		drop_oldest(window);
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

static int merge(const struct window *window, size_t first, int64_t since_ns, uint32_t most_points,
		 struct raw_capture *raw, struct error *err)
{
	if (first == window->count)
		return 0;
	AUTO_MERGER struct merger merger = {.is_one_jvm = true, .most_points = most_points};
	for (size_t i = first; i < window->count; i++) {
		const struct segment *segment = window->segments[i];
		const struct model *model = &segment->raw.model;
		int64_t began_ns = segment->ended_ns - model->duration_ns;
		if (merger_add(&merger, &raw->model, model,
			       since_ns > began_ns ? since_ns - began_ns : 0, err) < 0)
			return -1;
	}
	close_holes(&raw->model, &window->segments[window->count - 1]->raw.model);
	collect_assign_id(&raw->model);
	return (int)merger.count;
}

int window_merge_since(const struct window *window, int64_t since_ns, struct raw_capture *raw,
		       struct error *err)
{
	size_t first = 0;
	while (first < window->count && window->segments[first]->ended_ns <= since_ns)
		first++;
	return merge(window, first, since_ns, 0, raw, err);
}

int window_merge_owed(struct window *window, struct raw_capture *raw, struct error *err)
{
	size_t first = window->count;
	for (; first && window->segments[first - 1]->is_owed; first--)
		window->segments[first - 1]->is_owed = false;
	return merge(window, first, INT64_MIN, PROFILE_POINTS, raw, err);
}

#include "input/merge.h"

#include <stdio.h>
#include <sys/param.h>

#include "analysis/verdict/result.h"
#include "core/format.h"
#include "input/artifacts.h"
#include "retention/tags.h"

#define COLLECTOR "merge"
#define MAX_FILES_WITH_ALL_POINTS 20 /* with more files, time series are downsampled */
#define POINTS_PER_SERIES 4000

struct merge_state {
	const struct input_config *config;
	struct input *input;
	struct merger merger;
	struct capture *first; /* kept as it is until there is a second */
	size_t incomplete, duplicates, walks;
};

static void merge_state_deinit(struct merge_state *state)
{
	merger_deinit(&state->merger);
	capture_cleanup(&state->first);
}

static int add_to_fleet(struct merge_state *state, const struct input_artifact *artifact,
			struct error *err)
{
	struct view_filter filter = VIEW_WHOLE;
	filter.thread = state->config->thread_pattern;
	AUTO_ANALYSIS_RESULT struct analysis_result result = {0};
	if (analysis_result_init(&result, *artifact->capture, &filter, state->config->roles, err) <
	    0)
		return -1;
	const char *replica = tags_get(artifact->tags, "replica");
	return fleet_add(&state->input->fleet, &result.verdict,
			 replica ? replica : tags_get(artifact->tags, "pod"), err);
}

static int add_artifact(void *context, const struct input_artifact *artifact, struct error *err)
{
	struct merge_state *state = context;
	struct input *input = state->input;
	if (!input->expires_unix_ns || artifact->label->expires_unix_ns < input->expires_unix_ns)
		input->expires_unix_ns = artifact->label->expires_unix_ns;
	state->incomplete += !model_is_complete(capture_model(*artifact->capture));
	if (state->config->roles && add_to_fleet(state, artifact, err) < 0)
		return -1;
	state->duplicates += artifact->is_duplicate;
	if (artifact->is_duplicate)
		return 0;
	state->walks += capture_model(*artifact->capture)->profiles[PROFILE_RETAINED].taken;
	if (!state->first && !input->capture) {
		if (artifact->file_count > MAX_FILES_WITH_ALL_POINTS)
			state->merger.max_points =
				(uint32_t)MAX(POINTS_PER_SERIES / artifact->file_count, 2);
		state->first = *artifact->capture;
		*artifact->capture = NULL;
		return 0;
	}
	if (state->first && capture_merge(&state->merger, &input->capture, state->first, err) < 0)
		return -1;
	capture_destroy(state->first);
	state->first = NULL;
	return capture_merge(&state->merger, &input->capture, *artifact->capture, err);
}

/* Adds "COUNT NOUNs REST", unless the count is 0. */
static void add_counted_outcome(struct capture *capture, enum outcome_status status, size_t count,
				const char *noun, const char *rest)
{
	char message[160];
	snprintf(message, sizeof message, "%s %s", format_plural(count, noun).text, rest);
	if (count)
		capture_add_outcome(capture, COLLECTOR, status, message, NULL);
}

static void add_outcomes(const struct merge_state *state, const struct artifact_counts *counts,
			 struct capture *capture)
{
	add_counted_outcome(capture, OUTCOME_PARTIAL, counts->unreadable, "file",
			    "could not be opened");
	add_counted_outcome(capture, OUTCOME_OK, counts->expired, "artifact",
			    "had expired; expired artifacts are skipped");
	add_counted_outcome(capture, OUTCOME_OK, counts->visited > 1 ? state->incomplete : 0,
			    "artifact", "had less than was asked for");
	add_counted_outcome(capture, OUTCOME_OK, state->duplicates, "incident",
			    "overlapped the scheduled profiles; samples were not counted twice");
	add_counted_outcome(capture, OUTCOME_OK, state->merger.dumps_skipped, "thread dump",
			    "did not fit in memory; the findings still use all thread dumps");
	add_counted_outcome(capture, OUTCOME_OK, state->walks > 1 ? state->walks : 0, "artifact",
			    "had a heap walk; only the last is shown, and jdiag diff compares two");
	if (state->merger.loss)
		capture_add_outcome(capture, COLLECTOR, OUTCOME_OK,
				    merge_loss_text(state->merger.loss),
				    "totals are exact; for more detail, choose fewer artifacts");
	if (state->merger.count)
		capture_report_limits(capture, "choose fewer artifacts");
}

int input_merge_artifacts(const struct input_config *config, struct input *input, struct error *err)
{
	__attribute__((cleanup(merge_state_deinit))) struct merge_state state = {config,
										 .input = input};
	struct artifact_counts counts;
	fleet_init(&input->fleet);
	if (artifacts_for_each(config, add_artifact, &state, &counts, err) < 0)
		return -1;
	if (state.first)
		input->capture = state.first;
	state.first = NULL;
	add_outcomes(&state, &counts, input->capture);
	return 0;
}

void input_deinit(struct input *input)
{
	capture_cleanup(&input->capture);
	fleet_deinit(&input->fleet);
}

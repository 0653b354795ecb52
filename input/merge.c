#include "input/merge.h"

#include <stdio.h>
#include <sys/param.h>

#include "cli/analyse.h"
#include "input/artifacts.h"
#include "retention/tags.h"

#define COLLECTOR "merge"
#define WHOLE_SERIES_FILES 20 /* up to so many, no point is left out */
#define POINTS_PER_SERIES 4000

struct job {
	const struct options *options;
	const struct roles *roles;
	struct input *loaded;
	struct merger merger;
	struct capture *first; /* it waits for a second */
	size_t incomplete, repeats;
};

static void job_deinit(struct job *job)
{
	merger_deinit(&job->merger);
	capture_cleanup(&job->first);
}

static int judge(struct job *job, const struct visit *visit, struct error *err)
{
	struct view_filter filter = VIEW_WHOLE;
	filter.thread = job->options->thread;
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	if (analysis_result_init(&analysed, *visit->capture, &filter, job->roles, err) < 0)
		return -1;
	const char *replica = tags_get(visit->tags, "replica");
	return fleet_add(&job->loaded->fleet, &analysed.verdict,
			 replica ? replica : tags_get(visit->tags, "pod"), err);
}

static int add(void *context, const struct visit *visit, struct error *err)
{
	struct job *job = context;
	struct input *loaded = job->loaded;
	if (!loaded->expires_unix_ns || visit->label->expires_unix_ns < loaded->expires_unix_ns)
		loaded->expires_unix_ns = visit->label->expires_unix_ns;
	job->incomplete += !model_is_complete(capture_model(*visit->capture));
	if (job->roles && judge(job, visit, err) < 0)
		return -1;
	job->repeats += visit->is_repeat;
	if (visit->is_repeat)
		return 0;
	if (!job->first && !loaded->capture) {
		if (visit->candidates > WHOLE_SERIES_FILES)
			job->merger.max_points =
				(uint32_t)MAX(POINTS_PER_SERIES / visit->candidates, 2);
		job->first = *visit->capture;
		*visit->capture = NULL;
		return 0;
	}
	if (job->first && capture_merge(&job->merger, &loaded->capture, job->first, err) < 0)
		return -1;
	capture_destroy(job->first);
	job->first = NULL;
	return capture_merge(&job->merger, &loaded->capture, *visit->capture, err);
}

static void remark(struct capture *capture, enum outcome_status status, size_t count,
		   const char *noun, const char *rest)
{
	char message[160];
	snprintf(message, sizeof message, "%s %s", format_plural(count, noun).text, rest);
	if (count)
		capture_add_outcome(capture, COLLECTOR, status, message, NULL);
}

static void tell_losses(const struct job *job, const struct tour *tour, struct capture *capture)
{
	static const char *const losses[] = {
		[MERGE_LOST_EXACT_TIMES] = "like samples were added up, so their times are rough",
		[MERGE_LOST_TIMES] = "like samples were added up, so they have no times",
		[MERGE_LOST_THREADS] =
			"like samples were added up, so they have no times and no threads",
	};
	remark(capture, OUTCOME_PARTIAL, tour->unreadable, "file", "could not be opened");
	remark(capture, OUTCOME_OK, tour->expired, "artifact",
	       "had expired, and so had no part in this");
	remark(capture, OUTCOME_OK, tour->visited > 1 ? job->incomplete : 0, "artifact",
	       "had less than was asked for");
	remark(capture, OUTCOME_OK, job->repeats, "incident",
	       "gave findings but no samples, as the profiles have that time too");
	remark(capture, OUTCOME_OK, job->merger.dumps_skipped, "thread dump",
	       "did not fit, and count only for the findings");
	if (job->merger.loss)
		capture_add_outcome(capture, COLLECTOR, OUTCOME_OK, losses[job->merger.loss],
				    "totals are exact; for more detail, choose fewer artifacts");
	if (model_overflow(capture_model(capture)))
		capture_add_outcome(capture, COLLECTOR, OUTCOME_PARTIAL,
				    "the sum outgrew its tables, and the rest was left out",
				    "choose fewer artifacts");
}

int merging_load(struct invocation *invocation, const struct input_request *request,
		 struct input_file *first_file, struct input *loaded, struct error *err)
{
	__attribute__((cleanup(job_deinit))) struct job job = {invocation->options, request->roles,
							       .loaded = loaded};
	struct tour tour = {request->operands, request->selectors, first_file, .visit = add,
			    .context = &job};
	fleet_init(&loaded->fleet);
	if (artifacts_tour(invocation, &tour, err) < 0)
		return -1;
	if (job.first)
		loaded->capture = job.first;
	job.first = NULL;
	tell_losses(&job, &tour, loaded->capture);
	return 0;
}

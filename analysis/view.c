#include "analysis/view.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

static bool covers(const struct view_filter *filter, int64_t time_ns)
{
	return (!filter->from_ns || time_ns >= filter->from_ns) && time_ns < filter->to_ns;
}

static int choose_threads(struct view *view, struct error *err)
{
	const char *glob = view->filter.thread;
	uint32_t count = model_thread_count(&view->model);
	view->chosen_threads = calloc(count, sizeof *view->chosen_threads);
	if (!view->chosen_threads)
		return error_no_memory(err);
	for (thread_id id = 0; id < count; id++) {
		const char *name = model_text(&view->model, model_thread(&view->model, id)->name);
		/* A name pasted as it is matches too, though it may hold brackets. */
		view->chosen_threads[id] =
			!glob || strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
	}
	return 0;
}

static int choose_samples(struct view *view, struct error *err)
{
	const struct model *whole = capture_model(view->capture);
	for (uint32_t i = 0; i < whole->samples.count; i++) {
		struct sample sample = *model_sample(whole, i);
		if (view->model.profiles[sample.profile].taken &&
		    view_has_thread(view, sample.thread) &&
		    sample_clip(&sample, view->filter.from_ns, view->filter.to_ns) &&
		    table_append(&view->chosen_samples, &sample) == TABLE_NONE)
			return error_no_memory(err);
	}
	view->model.samples = view->chosen_samples;
	return 0;
}

int view_init(struct view *view, const struct capture *capture, const struct view_filter *filter,
	      struct error *err)
{
	*view = (struct view){
		.capture = capture,
		.filter = *filter,
		.model = *capture_model(capture),
		.chosen_samples = table_of(sizeof(struct sample), 0, SAMPLES_MAX_ROWS),
	};
	bool one_profile = filter->profile != PROFILE_COUNT;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (one_profile && kind != filter->profile)
			view->model.profiles[kind].taken = false;

	if (choose_threads(view, err) < 0)
		return -1;
	if ((one_profile || view_is_narrowed(view)) && choose_samples(view, err) < 0)
		return -1;
	return model_profile_totals(&view->model, view->totals, err);
}

int view_drop_samples(struct view *view, bool (*test)(const struct sample *, const void *context),
		      const void *context, struct error *err)
{
	struct table kept = table_of(sizeof(struct sample), 0, SAMPLES_MAX_ROWS);
	for (uint32_t i = 0; i < view->model.samples.count; i++)
		if (!test(model_sample(&view->model, i), context))
			table_append(&kept, model_sample(&view->model, i));
	table_deinit(&view->chosen_samples);
	view->model.samples = view->chosen_samples = kept;
	return kept.overflow ? error_no_memory(err)
			     : model_profile_totals(&view->model, view->totals, err);
}

static bool is_of_last_walk(const struct sample *sample, const void *context)
{
	(void)context;
	return sample->profile == PROFILE_RETAINED || sample->profile == PROFILE_RESOURCES;
}

int view_rewind_to_first_walk(struct view *view, struct error *err)
{
	if (view_drop_samples(view, is_of_last_walk, NULL, err) < 0)
		return -1;
	struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&view->chosen_samples, i)); i++)
		if (profile_is_of_first_walk(sample->profile))
			sample->profile = (uint8_t)profile_of_walk(sample->profile, false);
	struct profile *profiles = view->model.profiles;
	profiles[PROFILE_RETAINED] = profiles[PROFILE_RETAINED_BEFORE];
	profiles[PROFILE_RESOURCES] = profiles[PROFILE_RESOURCES_BEFORE];
	return model_profile_totals(&view->model, view->totals, err);
}

void view_deinit(struct view *view)
{
	table_deinit(&view->chosen_samples);
	free(view->chosen_threads);
	*view = (struct view){0};
}

bool view_is_narrowed(const struct view *view)
{
	return view->filter.thread || view_is_timed(view);
}

bool view_is_timed(const struct view *view)
{
	return view->filter.from_ns || view->filter.to_ns != INT64_MAX;
}

bool view_has_thread(const struct view *view, thread_id thread)
{
	return view->chosen_threads[thread];
}

bool view_has_any_thread(const struct view *view)
{
	bool any = !view->filter.thread;
	for (thread_id id = 1; !any && id < model_thread_count(&view->model); id++)
		any = view_has_thread(view, id);
	return any;
}

bool view_is_past_the_end(const struct view *view)
{
	return view->filter.from_ns && view->filter.from_ns >= view->model.duration_ns &&
	       !view_last_dump(view);
}

static bool falls_in_a_gap(const struct view *view)
{
	if (!view_is_timed(view) || view->model.samples.count || view_last_dump(view))
		return false;
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&view->model.points, i)); i++)
		if (covers(&view->filter, point->time_ns))
			return false;
	return true;
}

bool view_is_empty(const struct view *view)
{
	return !view_has_any_thread(view) || view_is_past_the_end(view) || falls_in_a_gap(view);
}

bool view_has_dump(const struct view *view, const struct dump *dump)
{
	return covers(&view->filter, dump->time_ns);
}

const struct dump *view_last_dump(const struct view *view)
{
	for (uint32_t i = model_dump_count(&view->model); i--;)
		if (view_has_dump(view, model_dump(&view->model, i)))
			return model_dump(&view->model, i);
	return NULL;
}

int64_t view_duration_ns(const struct view *view, enum profile_kind kind)
{
	int64_t end_ns = MIN(view->model.profiles[kind].duration_ns, view->filter.to_ns);
	return end_ns > view->filter.from_ns ? end_ns - view->filter.from_ns : 0;
}

struct dump_thread_counts view_count_dump_threads(const struct view *view, const struct dump *dump)
{
	struct dump_thread_counts counts = {0};
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(&view->model, dump, i);
		if (view_has_thread(view, thread->thread)) {
			counts.threads++;
			counts.states[thread->state]++;
		}
	}
	return counts;
}

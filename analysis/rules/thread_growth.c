/* The rule for thread leaks: threads with similar names keep being started and do not end. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

/* Threads whose names differ only in numbers and pseudonyms. */
struct name_group {
	string_id pattern;
	int64_t growth[2]; /* in each half of the time */
	int64_t started;
	string_id task;
};

struct thread_counts {
	struct rule_context *ctx;
	struct strings patterns;
	struct table groups;
	double seconds;
};

static string_id pattern_of(struct thread_counts *counts, thread_id thread)
{
	const struct model *model = counts->ctx->model;
	const char *name = model_text(model, model_thread(model, thread)->name);
	const char *pseudonym = strstr(name, PSEUDONYM_PREFIX);
	const char *number = name + thread_pool_name_length(name);
	AUTO_BUFFER struct buffer text = {0};
	while (*name) {
		size_t digits = strspn(name, "0123456789");
		if (name == pseudonym && name == number) {
			buffer_append_byte(&text, 'N');
			break;
		}
		if (name == pseudonym) {
			buffer_append_byte(&text, '*');
			for (name += strlen(PSEUDONYM_PREFIX); isalpha((unsigned char)*name);)
				name++;
			pseudonym = strstr(name, PSEUDONYM_PREFIX);
		} else if (digits) {
			buffer_append_byte(&text, 'N');
			name += digits;
			if (*name == ' ')
				break; /* free text follows */
		} else {
			buffer_append_byte(&text, (uint8_t)*name++);
		}
	}
	return strings_intern(&counts->patterns, STRING_THREAD_NAME, buffer_text(&text),
			      text.length);
}

static struct name_group *count_change(struct thread_counts *counts, thread_id thread,
				       bool is_second_half, int change)
{
	struct name_group fresh = {.pattern = pattern_of(counts, thread)};
	struct name_group *group =
		table_row(&counts->groups, table_intern(&counts->groups, &fresh));
	if (group)
		group->growth[is_second_half] += change;
	return group;
}

static void count_events(struct thread_counts *counts)
{
	const struct view *view = counts->ctx->analysis->view;
	int64_t duration_ns = view_duration_ns(view, PROFILE_THREADS);
	counts->seconds = (double)duration_ns / 1e9;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(counts->ctx->analysis, i)); i++) {
		bool starts = sample->state == STATE_NEW;
		struct name_group *group =
			sample->profile == PROFILE_THREADS
				? count_change(counts, sample->thread,
					       sample->time_ns >
						       view->filter.from_ns + duration_ns / 2,
					       starts ? 1 : -1)
				: NULL;
		if (group && starts) {
			group->started++;
			group->task = sample->subject ? sample->subject : group->task;
		}
	}
}

static void count_dump(struct thread_counts *counts, const struct dump *dump, bool is_second_half,
		       int change)
{
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(counts->ctx->model, dump, i);
		if (!(thread->flags & DUMP_THREAD_VIRTUAL) &&
		    view_has_thread(counts->ctx->analysis->view, thread->thread))
			count_change(counts, thread->thread, is_second_half, change);
	}
}

static void count_dumps(struct thread_counts *counts)
{
	const struct thread_analysis *analysis = counts->ctx->analysis;
	uint32_t first = 0;
	while (!view_has_dump(analysis->view, model_dump(analysis->model, first)))
		first++;
	const struct dump *dumps[] = {model_dump(analysis->model, first),
				      model_dump(analysis->model, first + analysis->dumps / 2),
				      model_dump(analysis->model, first + analysis->dumps - 1)};
	for (int half = 0; half < 2; half++) {
		count_dump(counts, dumps[half], half, -1);
		count_dump(counts, dumps[half + 1], half, 1);
	}
	counts->seconds = ((double)dumps[2]->time_ns - (double)dumps[0]->time_ns) / 1e9;
}

static int64_t growth_of(const struct name_group *group)
{
	return group->growth[0] + group->growth[1];
}

static bool grows(const struct thread_counts *counts, const struct name_group *group)
{
	double growth = (double)growth_of(group);
	bool has_halves = group->started || counts->ctx->analysis->dumps > 2;
	return growth >= GROWTH_MIN_THREADS &&
	       growth >= (double)group->started * GROWTH_NOT_ENDED_SHARE &&
	       (!has_halves ||
		(double)MIN(group->growth[0], group->growth[1]) >= growth * GROWTH_EACH_HALF_SHARE);
}

static struct activity_set activities_of(struct thread_counts *counts,
					 const struct name_group *group)
{
	const struct thread_analysis *analysis = counts->ctx->analysis;
	struct activity_set set = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++)
		if (pattern_of(counts, analysis_thread(analysis, activity->thread_index)->thread) ==
		    group->pattern)
			activity_set_add(&set, activity);
	return set;
}

static bool are_in_use(const struct activity_set *threads)
{
	double in_use = 0;
	const struct activity *member;
	for (uint32_t i = 0; (member = activity_set_member(threads, i)); i++)
		in_use +=
			member->group != TABLE_NONE && member->seen_waits > 1 ? member->threads : 0;
	return in_use > threads->threads * GROWTH_IN_USE_SHARE;
}

/* JVMTI does not say which code starts a thread, but a sample of any profile may show it. */
static const struct weighted_stack *find_starter(struct rule_context *ctx,
						 struct site_profile *profile, const char *class)
{
	const struct sample *sample;
	FOR_EACH_PRIMARY_PROFILE (source)
		for (uint32_t i = 0; (sample = analysis_sample(ctx->analysis, i)); i++)
			if (sample->profile == source)
				site_profile_add(profile, sample->stack, 0, 1, 1);
	const struct weighted_stack
		*best = site_profile_total(profile, filter_inner_role, ROLE_STARTS_THREAD).heaviest,
		*other;
	if (best && stack_method_info(ctx->classifier, best->info.site)->code_origin >=
			    ORIGIN_UNKNOWN_LIBRARY)
		return best;

	/* Otherwise take any method of the class that defines the threads' task. */
	for (uint32_t i = 0; *class && (other = table_row(&profile->stacks, i)); i++) {
		string_id in = stack_method_info(ctx->classifier, other->info.site)->class;
		if (strcmp(strings_get(&ctx->classifier->classes, in)->text, class) == 0)
			return other;
	}
	return best;
}

static void report_growth(struct thread_counts *counts, const struct name_group *group)
{
	struct rule_context *ctx = counts->ctx;
	AUTO_ACTIVITY_SET struct activity_set threads = activities_of(counts, group);
	if (are_in_use(&threads))
		return;
	double rate = counts->seconds > 0 ? (double)growth_of(group) / counts->seconds : 0;
	const char *pattern = strings_get(&counts->patterns, group->pattern)->text;
	struct candidate *candidate = rule_report(
		ctx, rate >= GROWTH_CRITICAL_PER_SECOND ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		rate > 0 ? rule_format(ctx, "Threads \"%s\" grow by %.*f a second", pattern,
				       rate < 9.95, rate)
			 : rule_format(ctx, "Threads \"%s\" grow in number", pattern),
		"Share one pool or timer, or shut each down after use.");

	/* A pool also grows when another fault blocks its threads. */
	candidate_depend_on(candidate, &threads);
	struct finding *finding = &candidate->finding;
	finding->numbers.count = (uint64_t)growth_of(group);
	add_evidence(ctx, finding, "%s more at the end than at the start%s",
		     format_plural(finding->numbers.count, "thread").text,
		     group->started ? rule_format(ctx, "; %s were started",
						  format_count((uint64_t)group->started).text)
				    : "");

	const char *task = model_text(ctx->model, group->task);
	task = methods_is_in_jdk(task) ? "" : task;
	const char *class =
		rule_format(ctx, "%.*s", (int)outer_class_length(task, strlen(task)), task);
	struct site_profile profile = site_profile_of(ctx->classifier);
	const struct weighted_stack *starter = find_starter(ctx, &profile, class);
	if (starter && starter->info.inner_roles & ROLE_STARTS_THREAD)
		add_evidence(ctx, finding, "Threads are started at %s",
			     describe_stack(ctx, finding, starter->stack, starter->info.site));
	if (*class)
		add_evidence(ctx, finding, "Their task or their factory is in %s", class);
	if (starter)
		add_causes(ctx, finding, starter->info.site);
	if (*class && !finding->cause_count)
		finding->causes[finding->cause_count++] = class;
	site_profile_deinit(&profile);
}

static void find_thread_growth(struct rule_context *ctx)
{
	struct thread_counts counts = {ctx,
				       .groups = table_of(sizeof(struct name_group),
							  sizeof(string_id), ANALYSIS_MAX_ROWS)};
	strings_init(&counts.patterns);
	if (ctx->model->profiles[PROFILE_THREADS].taken)
		count_events(&counts);
	else if (ctx->analysis->dumps > 1)
		count_dumps(&counts);

	const struct name_group *worst = NULL, *group;
	for (uint32_t i = 0; (group = table_row(&counts.groups, i)); i++)
		if (grows(&counts, group) && (!worst || growth_of(group) > growth_of(worst)))
			worst = group;
	if (worst)
		report_growth(&counts, worst);
	table_deinit(&counts.groups);
	strings_deinit(&counts.patterns);
}

const struct verdict_rule rule_thread_growth = {
	.kind = "thread-growth",
	.profile = PROFILE_THREADS,
	.check = "thread growth",
	.unavailable_reason = needs_thread_counts,
	.apply = find_thread_growth,
};

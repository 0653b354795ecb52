/* Threads of one kind that keep being started and do not end. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define LEAST_GROWTH 12
#define LEAST_GROWTH_IN_A_HALF 0.2 /* of the whole; a pool that fills at once is no leak */
#define LEAST_UNENDED 0.5	   /* of those started */
#define IN_USE_SHARE 0.2
#define CRITICAL_PER_SECOND 50

/* Threads whose names differ only in numbers and pseudonyms. */
struct kind {
	string_id pattern;
	int64_t growth[2]; /* in each half of the time */
	int64_t started;
	string_id task;
};

struct census {
	struct rule_context *ctx;
	struct strings patterns;
	struct table kinds;
	double seconds;
};

static string_id pattern_of(struct census *census, thread_id thread)
{
	const struct model *model = census->ctx->model;
	const char *name = model_text(model, model_thread(model, thread)->name);
	const char *hidden = strstr(name, PSEUDONYM_PREFIX);
	const char *number = name + thread_pool_name_length(name);
	AUTO_BUFFER struct buffer text = {0};
	while (*name) {
		size_t digits = strspn(name, "0123456789");
		if (name == hidden && name == number) {
			buffer_append_byte(&text, 'N');
			break;
		}
		if (name == hidden) {
			buffer_append_byte(&text, '*');
			for (name += strlen(PSEUDONYM_PREFIX); isalpha((unsigned char)*name);)
				name++;
			hidden = strstr(name, PSEUDONYM_PREFIX);
		} else if (digits) {
			buffer_append_byte(&text, 'N');
			name += digits;
			if (*name == ' ')
				break; /* free text follows */
		} else {
			buffer_append_byte(&text, (uint8_t)*name++);
		}
	}
	return strings_intern(&census->patterns, STRING_THREAD_NAME, buffer_text(&text),
			      text.length);
}

static struct kind *count(struct census *census, thread_id thread, bool is_late, int change)
{
	struct kind fresh = {.pattern = pattern_of(census, thread)};
	struct kind *kind = table_row(&census->kinds, table_intern(&census->kinds, &fresh));
	if (kind)
		kind->growth[is_late] += change;
	return kind;
}

static void count_events(struct census *census)
{
	const struct view *view = census->ctx->analysis->view;
	int64_t duration_ns = view_duration_ns(view, PROFILE_THREADS);
	census->seconds = (double)duration_ns / 1e9;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(census->ctx->analysis, i)); i++) {
		bool starts = sample->state == STATE_NEW;
		struct kind *kind =
			sample->profile == PROFILE_THREADS
				? count(census, sample->thread,
					sample->time_ns > view->filter.from_ns + duration_ns / 2,
					starts ? 1 : -1)
				: NULL;
		if (kind && starts) {
			kind->started++;
			kind->task = sample->subject ? sample->subject : kind->task;
		}
	}
}

static void count_dump(struct census *census, const struct dump *dump, bool is_late, int change)
{
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(census->ctx->model, dump, i);
		if (!(thread->flags & DUMP_THREAD_VIRTUAL) &&
		    view_has_thread(census->ctx->analysis->view, thread->thread))
			count(census, thread->thread, is_late, change);
	}
}

static void count_dumps(struct census *census)
{
	const struct thread_analysis *analysis = census->ctx->analysis;
	uint32_t first = 0;
	while (!view_has_dump(analysis->view, model_dump(analysis->model, first)))
		first++;
	const struct dump *dumps[] = {model_dump(analysis->model, first),
				      model_dump(analysis->model, first + analysis->dumps / 2),
				      model_dump(analysis->model, first + analysis->dumps - 1)};
	for (int half = 0; half < 2; half++) {
		count_dump(census, dumps[half], half, -1);
		count_dump(census, dumps[half + 1], half, 1);
	}
	census->seconds = ((double)dumps[2]->time_ns - (double)dumps[0]->time_ns) / 1e9;
}

static int64_t growth_of(const struct kind *kind)
{
	return kind->growth[0] + kind->growth[1];
}

static bool grows(const struct census *census, const struct kind *kind)
{
	double growth = (double)growth_of(kind);
	bool has_halves = kind->started || census->ctx->analysis->dumps > 2;
	return growth >= LEAST_GROWTH && growth >= (double)kind->started * LEAST_UNENDED &&
	       (!has_halves ||
		(double)MIN(kind->growth[0], kind->growth[1]) >= growth * LEAST_GROWTH_IN_A_HALF);
}

/* A pool that grows because its threads are stuck is a symptom; one that uses them is no leak. */
static bool is_symptom(struct census *census, const struct kind *kind)
{
	const struct thread_analysis *analysis = census->ctx->analysis;
	double explained = 0, in_use = 0, all = 0;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		if (pattern_of(census, analysis_thread(analysis, activity->thread_index)->thread) !=
		    kind->pattern)
			continue;
		all += activity->threads;
		explained += activity->is_explained ? activity->threads : 0;
		in_use += activity->group != TABLE_NONE && activity->waits > 1 ? activity->threads
									       : 0;
	}
	return explained > all / 2 || in_use > all * IN_USE_SHARE;
}

/* JVMTI does not say who starts a thread, but a sample of any kind may have caught the caller. */
static const struct weighted_stack *find_starter(struct rule_context *ctx,
						 struct site_profile *profile, const char *class)
{
	const struct sample *sample;
	FOR_EACH_PRIMARY_PROFILE (kind)
		for (uint32_t i = 0; (sample = analysis_sample(ctx->analysis, i)); i++)
			if (sample->profile == kind)
				site_profile_add(profile, sample->stack, 0, 1, 1);
	const struct weighted_stack
		*best = site_profile_total(profile, filter_inner_role, ROLE_STARTS_THREAD).heaviest,
		*other;
	if (best && stack_method_info(ctx->classifier, best->info.site)->code_origin >=
			    ORIGIN_UNKNOWN_LIBRARY)
		return best;

	/* Or it has caught a method of the class that has the threads' task. */
	for (uint32_t i = 0; *class && (other = table_row(&profile->stacks, i)); i++) {
		string_id in = stack_method_info(ctx->classifier, other->info.site)->class;
		if (strcmp(strings_get(&ctx->classifier->classes, in)->text, class) == 0)
			return other;
	}
	return best;
}

static void report(struct census *census, const struct kind *kind)
{
	struct rule_context *ctx = census->ctx;
	double rate = census->seconds > 0 ? (double)growth_of(kind) / census->seconds : 0;
	const char *pattern = strings_get(&census->patterns, kind->pattern)->text;
	struct finding *finding =
		inquiry_report(ctx, KIND_THREAD_GROWTH,
			       rate >= CRITICAL_PER_SECOND ? SEVERITY_CRITICAL : SEVERITY_WARNING,
			       rate > 0 ? say(ctx, "Threads \"%s\" grow by %.*f a second", pattern,
					      rate < 9.95, rate)
					: say(ctx, "Threads \"%s\" grow in number", pattern),
			       "Share one pool or timer, or shut each down after use.");
	give_evidence(ctx, finding, "%s more at the end than at the start%s",
		      format_plural((uint64_t)growth_of(kind), "thread").text,
		      kind->started ? say(ctx, "; %s were started",
					  format_count((uint64_t)kind->started).text)
				    : "");

	const char *task = model_text(ctx->model, kind->task);
	task = methods_is_in_jdk(task) ? "" : task;
	const char *class = say(ctx, "%.*s", (int)outer_class_length(task, strlen(task)), task);
	struct site_profile profile = site_profile_of(ctx->classifier);
	const struct weighted_stack *starter = find_starter(ctx, &profile, class);
	if (starter && starter->info.inner_roles & ROLE_STARTS_THREAD)
		give_evidence(ctx, finding, "Threads are started at %s",
			      say_trail(ctx, starter->stack, starter->info.site));
	if (*class)
		give_evidence(ctx, finding, "Their task or their factory is in %s", class);
	if (starter)
		name_causes(ctx, finding, starter->info.site);
	if (*class && !finding->cause_count)
		finding->causes[finding->cause_count++] = class;
	site_profile_deinit(&profile);
}

void rule_thread_growth(struct rule_context *ctx)
{
	struct census census = {
		ctx, .kinds = table_of(sizeof(struct kind), sizeof(string_id), ANALYSIS_MAX_ROWS)};
	strings_init(&census.patterns);
	if (ctx->model->profiles[PROFILE_THREADS].taken)
		count_events(&census);
	else if (ctx->analysis->dumps > 1)
		count_dumps(&census);

	const struct kind *worst = NULL, *kind;
	for (uint32_t i = 0; (kind = table_row(&census.kinds, i)); i++)
		if (grows(&census, kind) && (!worst || growth_of(kind) > growth_of(worst)))
			worst = kind;
	if (worst && !is_symptom(&census, worst))
		report(&census, worst);
	table_deinit(&census.kinds);
	strings_deinit(&census.patterns);
}

#include "analysis/rules/describe.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "core/text.h"

#define SHOWN_APPLICATION_FRAMES 3

const char *rule_format(struct rule_context *ctx, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = finding_vformat(ctx->texts, format, arguments);
	va_end(arguments);
	return text;
}

void add_evidence(struct rule_context *ctx, struct finding *finding, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	finding_append_evidence(finding, finding_vformat(ctx->texts, format, arguments));
	va_end(arguments);
}

/* A lambda is named after the method that contains it: "lambda$save$0" becomes "save". */
static const char *source_method_name(struct rule_context *ctx, const char *name)
{
	const char *dot = strrchr(name, '.'), *last = strrchr(name, '$');
	if (!dot || !text_starts_with(dot, ".lambda$"))
		return rule_format(ctx, "%s", name);
	const char *inner = dot + strlen(".lambda$");
	if (last <= inner || text_starts_with(inner, "null$"))
		return rule_format(ctx, "%s", name);
	if (text_starts_with(inner, "new$") || text_starts_with(inner, "static$"))
		return rule_format(ctx, "%.*s.%s", (int)(dot - name), name,
				   *inner == 'n' ? "<init>" : "<clinit>");
	return rule_format(ctx, "%.*s.%.*s", (int)(dot - name), name, (int)(last - inner), inner);
}

static void add_method_as_cause(struct rule_context *ctx, struct finding *finding, method_id method)
{
	if (ctx->classifier->method_info[method].code_origin < ORIGIN_UNKNOWN_LIBRARY ||
	    finding->cause_count == FINDING_MAX_CAUSES)
		return;
	const char *name =
		source_method_name(ctx, methods_get(&ctx->classifier->methods, method)->name);
	for (size_t i = 0; i < finding->cause_count; i++)
		if (finding->causes[i] == name) /* the texts are interned */
			return;
	finding->causes[finding->cause_count++] = name;
}

void add_cause(struct rule_context *ctx, struct finding *finding, stack_id frame)
{
	finding_add_site(finding, stack_method(ctx->classifier, frame));
	add_method_as_cause(ctx, finding, stack_method(ctx->classifier, frame));
}

void add_causes(struct rule_context *ctx, struct finding *finding, stack_id frame)
{
	const struct classifier *classifier = ctx->classifier;
	enum code_origin origin = stack_method_info(classifier, frame)->code_origin;
	finding_add_site(finding, stack_method(classifier, frame));
	for (; frame && finding->cause_count < FINDING_MAX_CAUSES;
	     frame = stack_nearest(classifier, stack_caller(classifier, frame), origin))
		add_method_as_cause(ctx, finding, stack_method(classifier, frame));
}

void add_set_evidence(struct rule_context *ctx, struct finding *finding,
		      const struct activity_set *set)
{
	const struct stack_state *heaviest = activity_set_heaviest(set);
	add_evidence(ctx, finding, "%s at %s; %s", describe_thread_count(ctx, set->threads),
		     describe_stack(ctx, finding, heaviest->stack, heaviest->info.site),
		     describe_waits(ctx, set));
	struct site_list sites = activity_set_sites(set);
	for (size_t i = 0; i < sites.count && i < COUNT_OF(sites.heaviest); i++) {
		finding_add_site(finding, sites.heaviest[i]);
		add_method_as_cause(ctx, finding, sites.heaviest[i]);
	}
	add_causes(ctx, finding, heaviest->info.site);
}

void add_saturation_evidence(struct rule_context *ctx, struct finding *finding,
			     const struct activity_set *set)
{
	const struct thread_pool *pool = activity_set_pool(set);
	if (!pool || !pool_is_saturated(pool) ||
	    (pool->backlog < 1 && (pool->size < 2 || set->in_requests <= 0)))
		return;
	struct formatted tasks = format_plural((uint64_t)(pool->backlog + 0.5), "task");
	add_evidence(ctx, finding, "The pool %s has %s and none is free%s",
		     describe_pool(ctx, pool), format_plural(pool->size, "thread").text,
		     pool->backlog < 1 ? "" : rule_format(ctx, "; its queue holds %s", tasks.text));
}

const char *describe_other_sites(struct rule_context *ctx, const struct activity_set *set)
{
	uint32_t count = activity_set_sites(set).count;
	return count > 1 ? rule_format(ctx, " and %s", format_plural(count - 1, "more method").text)
			 : "";
}

const char *describe_sites(struct rule_context *ctx, const struct activity_set *set)
{
	return rule_format(ctx, "%s%s", describe_method(ctx, activity_set_heaviest(set)->info.site),
			   describe_other_sites(ctx, set));
}

const char *describe_method(const struct rule_context *ctx, stack_id frame)
{
	return methods_get(&ctx->classifier->methods, stack_method(ctx->classifier, frame))
		->short_name;
}

/* "Inner.run" for "Outer$Inner.run", since the file name shows the outer class. */
static const char *without_outer_class(const char *name)
{
	const char *dot = strrchr(name, '.');
	for (const char *at = name; dot && at < dot; at++)
		if (*at == '$' && isupper((unsigned char)at[1]))
			name = at + 1;
	return name;
}

static const char *method_and_line(struct rule_context *ctx, stack_id frame)
{
	const struct frame *row = stack_frame(ctx->classifier, frame);
	const char *method = describe_method(ctx, frame);
	if (row->line <= 0)
		return method;
	if (!row->file)
		return rule_format(ctx, "%s (line %d)", method, row->line);
	return rule_format(ctx, "%s (%s:%d)", without_outer_class(method),
			   model_text(ctx->model, row->file), row->line);
}

const char *describe_frame(struct rule_context *ctx, struct finding *finding, stack_id frame)
{
	finding_add_site(finding, stack_method(ctx->classifier, frame));
	return method_and_line(ctx, frame);
}

const char *describe_class(const struct rule_context *ctx, string_id class)
{
	const char *name = model_text(ctx->model, class), *dot;
	while (islower((unsigned char)*name) && (dot = strchr(name, '.')))
		name = dot + 1;
	return name;
}

/* The most informative frame that `entry` calls: a pool's method, or else the innermost one. */
static stack_id find_informative_frame(const struct classifier *classifier, stack_id stack,
				       stack_id entry)
{
	stack_id leaf = stack_nearest(classifier, stack, ORIGIN_JDK);
	for (stack_id at = leaf; at && at != entry; at = stack_caller(classifier, at))
		if (stack_method_info(classifier, at)->roles & ROLE_POOL)
			return at;
	return stack_method_info(classifier, leaf)->roles & (ROLE_CONDITION | ROLE_SLEEP) ? entry
											  : leaf;
}

/* At most two of the JDK's and libraries' frames between the leaf and the application's frame. */
static void append_library_frames(const struct rule_context *ctx, stack_id stack,
				  stack_id application, struct buffer *text)
{
	const struct classifier *classifier = ctx->classifier;
	stack_id entry = 0;
	for (stack_id at = stack; at != application; at = stack_caller(classifier, at))
		entry = stack_method_info(classifier, at)->code_origin ? at : entry;
	if (!entry)
		return;
	stack_id inner = find_informative_frame(classifier, stack, entry);
	if (inner && stack_method(classifier, inner) != stack_method(classifier, entry))
		buffer_printf(text, "%s < %s", describe_method(ctx, inner),
			      stack_caller(classifier, inner) == entry ? "" : ".. < ");
	buffer_printf(text, "%s < ", describe_method(ctx, entry));
}

const char *describe_stack(struct rule_context *ctx, struct finding *finding, stack_id stack,
			   stack_id site)
{
	if (!site)
		return "a stack that could not be read";
	const struct classifier *classifier = ctx->classifier;
	enum code_origin origin = stack_method_info(classifier, site)->code_origin;
	stack_id at = stack_nearest(classifier, stack, origin);
	AUTO_BUFFER struct buffer text = {0};
	append_library_frames(ctx, stack, at, &text);
	bool is_past_site = false;
	for (int shown = 0; at && (shown < SHOWN_APPLICATION_FRAMES || !is_past_site);) {
		method_id method = stack_method(classifier, at);
		is_past_site |= at == site;
		if (shown < SHOWN_APPLICATION_FRAMES || at == site)
			buffer_printf(&text, "%s%s", shown++ ? " < " : "",
				      stack_method_info(classifier, at)->is_sleep_wrapper
					      ? describe_method(ctx, at)
					      : method_and_line(ctx, at));
		while (at && stack_method(classifier, at) == method) /* skips recursion too */
			at = stack_nearest(classifier, stack_caller(classifier, at), origin);
	}
	finding_add_site(finding, stack_method(classifier, site));
	return rule_format(ctx, "%s", buffer_text(&text));
}

const char *describe_share(struct rule_context *ctx, double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	return rule_format(ctx, percent < 9.5 ? "%.1f%%" : "%.0f%%", percent > 100 ? 100 : percent);
}

const char *describe_thread_count(struct rule_context *ctx, double threads)
{
	if (!ctx->analysis->is_scaled)
		return rule_format(ctx, "%s of the work",
				   describe_share(ctx, threads, ctx->analysis->working));
	uint64_t whole = (uint64_t)(threads + 0.5);
	if (threads >= 4.5 ||
	    (whole && threads - (double)whole < 0.05 && (double)whole - threads < 0.05))
		return rule_format(ctx, "%s", format_plural(whole, "thread").text);
	return rule_format(ctx, "%.*f threads", threads < 0.095 ? 2 : 1, threads);
}

const char *describe_samples(struct rule_context *ctx, uint64_t samples, bool is_from_dump)
{
	if (!is_from_dump)
		return rule_format(ctx, "%s", format_plural(samples, "sample").text);
	return rule_format(ctx, "%s in %s", format_plural(samples, "stack").text,
			   ctx->analysis->dumps > 1 ? "thread dumps" : "the thread dump");
}

const char *describe_pool(struct rule_context *ctx, const struct thread_pool *pool)
{
	return rule_format(ctx, "\"%sN\"",
			   strings_get(&ctx->analysis->pool_names, pool->name)->text);
}

const char *describe_thread_names(struct rule_context *ctx, const struct activity_set *set)
{
	double share;
	const char *name =
		analysis_thread_name(ctx->analysis, activity_set_top_thread(set, &share));
	if (!*name)
		return set->by_thread.count > 1 ? "several threads" : "a thread";
	if (share >= SINGLE_THREAD_SHARE)
		return rule_format(ctx, "\"%s\"", name);
	return rule_format(ctx, "%s such as \"%s\"",
			   format_plural(set->by_thread.count, "thread").text, name);
}

static const char *describe_lengths(struct rule_context *ctx, const struct wait_times *waits)
{
	const char *ready =
		waits->ready_ns < waits->total_ns * SHOWN_READY_SHARE
			? ""
			: rule_format(ctx, ", %s of it without a core",
				      format_time(waits->ready_ns / (double)waits->count).text);
	return rule_format(ctx, "%s%s a wait%s, longest %s",
			   wait_times_are_bound(waits) ? "at most " : "",
			   format_time(wait_times_mean_ns(waits)).text, ready,
			   format_time(wait_times_longest_ns(waits)).text);
}

const char *describe_waits(struct rule_context *ctx, const struct activity_set *set)
{
	const struct wait_times *waits = &set->waits;
	const char *samples =
		describe_samples(ctx, set->samples, activity_set_heaviest(set)->is_from_dump);
	bool is_stuck = set->stuck > set->waiting / 2;
	if (!waits->count)
		return is_stuck ? rule_format(ctx, "no progress (%s)", samples) : samples;
	if (!is_stuck && set->slow < set->waiting / 2)
		return samples;

	/* It is usual that a wait has begun a moment before. */
	const char *before = waits->before_ns < NS_PER_SECOND ||
					     (!is_stuck && (double)waits->before_ns <=
								   wait_times_longest_ns(waits))
				     ? ""
				     : rule_format(ctx, "; one had already waited for %s",
						   format_age(waits->before_ns).text);
	if (is_stuck)
		return rule_format(ctx, "no progress in %s (%s)%s",
				   format_time((double)ctx->analysis->duration_ns).text, samples,
				   before);
	return rule_format(ctx, "%s (%s)%s", describe_lengths(ctx, waits), samples, before);
}

const char *describe_activity(const struct stack_info *info)
{
	static const char *const texts[ACTIVITY_KIND_COUNT] = {
		[ACTIVITY_NO_JAVA_FRAMES] = "Outside Java code",
		[ACTIVITY_IDLE] = "Idle",
		[ACTIVITY_RUNNING] = "Computing",
		[ACTIVITY_VM_BLOCKED] = "Blocked by the JVM",
		[ACTIVITY_LOCK] = "Waiting for a lock",
		[ACTIVITY_POOL] = "Waiting for a pool",
		[ACTIVITY_PERMIT] = "Waiting for a permit",
		[ACTIVITY_FUTURE] = "Waiting for a result",
		[ACTIVITY_TAKE] = "Waiting on a queue",
		[ACTIVITY_PUT] = "Waiting for room in a queue",
		[ACTIVITY_CONDITION] = "Waiting for a notification",
		[ACTIVITY_SLEEP] = "Sleeping",
		[ACTIVITY_NETWORK] = "Waiting for the network",
		[ACTIVITY_FILE] = "Waiting for a file",
		[ACTIVITY_NATIVE] = "Waiting in native code",
		[ACTIVITY_PINNED] = "Carrying a virtual thread",
	};
	return stack_is_database_wait(info) ? "Waiting for the database" : texts[info->kind];
}

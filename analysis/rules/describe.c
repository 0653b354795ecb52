#include "analysis/rules/describe.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "core/text.h"

#define TRAIL_OWN_FRAMES 3

const char *say(struct rule_context *ctx, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = finding_vformat(&ctx->verdict->texts, format, arguments);
	va_end(arguments);
	return text;
}

static void mark_site(struct finding *finding, method_id site)
{
	for (size_t i = 0; i < finding->site_count; i++)
		if (finding->sites[i] == site)
			return;
	if (site && finding->site_count < FINDING_MAX_SITES)
		finding->sites[finding->site_count++] = site;
}

void give_evidence(struct rule_context *ctx, struct finding *finding, const char *format, ...)
{
	mark_site(finding, ctx->last_place);
	ctx->last_place = 0;
	va_list arguments;
	va_start(arguments, format);
	if (finding->evidence_count < FINDING_MAX_EVIDENCE)
		finding->evidence[finding->evidence_count++] =
			finding_vformat(&ctx->verdict->texts, format, arguments);
	va_end(arguments);
}

static const struct method *method_at(const struct rule_context *ctx, stack_id frame)
{
	return methods_get(&ctx->classifier->methods, stack_method(ctx->classifier, frame));
}

/* The body of a lambda is to be read in the method that has it: "lambda$save$0" is in "save". */
static const char *say_source_method(struct rule_context *ctx, const char *name)
{
	const char *dot = strrchr(name, '.'), *last = strrchr(name, '$');
	if (!dot || !text_starts_with(dot, ".lambda$"))
		return say(ctx, "%s", name);
	const char *inner = dot + strlen(".lambda$");
	if (last <= inner || text_starts_with(inner, "null$"))
		return say(ctx, "%s", name);
	if (text_starts_with(inner, "new$") || text_starts_with(inner, "static$"))
		return say(ctx, "%.*s.%s", (int)(dot - name), name,
			   *inner == 'n' ? "<init>" : "<clinit>");
	return say(ctx, "%.*s.%.*s", (int)(dot - name), name, (int)(last - inner), inner);
}

static void name_method(struct rule_context *ctx, struct finding *finding, method_id method)
{
	if (ctx->classifier->method_info[method].code_origin < ORIGIN_UNKNOWN_LIBRARY ||
	    finding->cause_count == FINDING_MAX_CAUSES)
		return;
	const char *name =
		say_source_method(ctx, methods_get(&ctx->classifier->methods, method)->name);
	for (size_t i = 0; i < finding->cause_count; i++)
		if (finding->causes[i] == name)
			return;
	finding->causes[finding->cause_count++] = name;
}

void name_cause(struct rule_context *ctx, struct finding *finding, stack_id frame)
{
	mark_site(finding, stack_method(ctx->classifier, frame));
	name_method(ctx, finding, stack_method(ctx->classifier, frame));
}

void name_causes(struct rule_context *ctx, struct finding *finding, stack_id frame)
{
	enum code_origin code_origin = stack_method_info(ctx->classifier, frame)->code_origin;
	mark_site(finding, stack_method(ctx->classifier, frame));
	for (; frame && finding->cause_count < FINDING_MAX_CAUSES;
	     frame = stack_nearest(ctx->classifier, stack_caller(ctx->classifier, frame),
				   code_origin))
		name_method(ctx, finding, stack_method(ctx->classifier, frame));
}

void name_sites(struct rule_context *ctx, struct finding *finding, const struct activity_set *set)
{
	struct site_list site_list = activity_set_sites(set);
	for (size_t i = 0; i < site_list.count && i < COUNT_OF(site_list.heaviest); i++) {
		mark_site(finding, site_list.heaviest[i]);
		name_method(ctx, finding, site_list.heaviest[i]);
	}
	name_causes(ctx, finding, activity_set_heaviest(set)->info.site);
}

const char *say_others(struct rule_context *ctx, const struct activity_set *set)
{
	uint32_t count = activity_set_sites(set).count;
	return count > 1 ? say(ctx, " and %s", format_plural(count - 1, "more method").text) : "";
}

const char *say_sites(struct rule_context *ctx, const struct activity_set *set)
{
	return say(ctx, "%s%s", say_method(ctx, activity_set_heaviest(set)->info.site),
		   say_others(ctx, set));
}

const char *say_method(const struct rule_context *ctx, stack_id frame)
{
	return method_at(ctx, frame)->short_name;
}

/* Beside its file, "Outer$Inner.run" can do without "Outer$". */
static const char *say_inner_method(const struct rule_context *ctx, stack_id frame)
{
	const char *name = say_method(ctx, frame), *dot = strrchr(name, '.');
	for (const char *at = name; dot && at < dot; at++)
		if (*at == '$' && isupper((unsigned char)at[1]))
			name = at + 1;
	return name;
}

const char *say_place(struct rule_context *ctx, stack_id frame)
{
	const struct frame *row = stack_frame(ctx->classifier, frame);
	ctx->last_place = stack_method(ctx->classifier, frame);
	if (row->line <= 0)
		return say(ctx, "%s", say_method(ctx, frame));
	if (!row->file)
		return say(ctx, "%s (line %d)", say_method(ctx, frame), row->line);
	return say(ctx, "%s (%s:%d)", say_inner_method(ctx, frame),
		   model_text(ctx->model, row->file), row->line);
}

const char *say_class(const struct rule_context *ctx, string_id class)
{
	const char *name = model_text(ctx->model, class), *dot;
	while (islower((unsigned char)*name) && (dot = strchr(name, '.')))
		name = dot + 1;
	return name;
}

/* The frame that says most of those that `entry` calls: the pool, or else the innermost. */
static stack_id find_telling_frame(const struct classifier *classifier, stack_id stack,
				   stack_id entry)
{
	stack_id leaf = stack_nearest(classifier, stack, ORIGIN_JDK);
	for (stack_id at = leaf; at && at != entry; at = stack_caller(classifier, at))
		if (stack_method_info(classifier, at)->roles & ROLE_POOL)
			return at;
	return stack_method_info(classifier, leaf)->roles & (ROLE_CONDITION | ROLE_SLEEP) ? entry
											  : leaf;
}

const char *say_trail(struct rule_context *ctx, stack_id stack, stack_id site)
{
	const struct classifier *classifier = ctx->classifier;
	enum code_origin code_origin = stack_method_info(classifier, site)->code_origin;
	stack_id own = stack_nearest(classifier, stack, code_origin), entry = 0;
	if (!site)
		return "a place that could not be read";
	for (stack_id at = stack; at != own; at = stack_caller(classifier, at))
		entry = stack_method_info(classifier, at)->code_origin ? at : entry;

	AUTO_BUFFER struct buffer text = {0};
	stack_id telling = entry ? find_telling_frame(classifier, stack, entry) : 0;
	if (telling && stack_method(classifier, telling) != stack_method(classifier, entry))
		buffer_printf(&text, "%s < %s", say_method(ctx, telling),
			      stack_caller(classifier, telling) == entry ? "" : ".. < ");
	if (entry)
		buffer_printf(&text, "%s < ", say_method(ctx, entry));
	bool is_past_site = false;
	for (int shown = 0; own && (shown < TRAIL_OWN_FRAMES || !is_past_site);) {
		stack_id callee = own;
		is_past_site |= own == site;
		if (shown < TRAIL_OWN_FRAMES || own == site)
			buffer_printf(&text, "%s%s", shown++ ? " < " : "",
				      stack_method_info(classifier, own)->is_helper
					      ? say_method(ctx, own)
					      : say_place(ctx, own));
		while (own && stack_method(classifier, own) ==
				      stack_method(classifier, callee)) /* recursion */
			own = stack_nearest(classifier, stack_caller(classifier, own), code_origin);
	}
	ctx->last_place = stack_method(classifier, site);
	return say(ctx, "%s", buffer_text(&text));
}

const char *say_share(struct rule_context *ctx, double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	return say(ctx, percent < 9.5 ? "%.1f%%" : "%.0f%%", percent > 100 ? 100 : percent);
}

const char *say_threads(struct rule_context *ctx, double threads)
{
	if (!ctx->analysis->is_scaled)
		return say(ctx, "%s of the work", say_share(ctx, threads, ctx->analysis->working));
	uint64_t whole = (uint64_t)(threads + 0.5);
	if (threads >= 4.5 ||
	    (whole && threads - (double)whole < 0.05 && (double)whole - threads < 0.05))
		return say(ctx, "%s", format_plural(whole, "thread").text);
	return say(ctx, "%.*f threads", threads < 0.095 ? 2 : 1, threads);
}

const char *say_pool(struct rule_context *ctx, const struct thread_pool *pool)
{
	return say(ctx, "\"%sN\"", strings_get(&ctx->analysis->pool_names, pool->name)->text);
}

const char *say_who(struct rule_context *ctx, const struct activity_set *set)
{
	double share;
	const char *name =
		analysis_thread_name(ctx->analysis, activity_set_top_thread(set, &share));
	if (!*name)
		return set->thread_infos.count > 1 ? "several threads" : "a thread";
	if (share >= 0.8)
		return say(ctx, "\"%s\"", name);
	return say(ctx, "%s such as \"%s\"", format_plural(set->thread_infos.count, "thread").text,
		   name);
}

const char *say_waits(struct rule_context *ctx, const struct activity_set *set)
{
	const struct thread_analysis *analysis = ctx->analysis;
	struct formatted samples = format_plural(
		set->samples, activity_set_heaviest(set)->is_from_dump ? "sighting" : "sample");
	if (set->stuck > set->waiting / 2 && set->waits)
		return say(ctx, "no progress in %s (%s)",
			   format_time((double)analysis->duration_ns).text, samples.text);
	if (set->stuck > set->waiting / 2)
		return say(ctx, "there in every dump (%s)", samples.text);
	if (!set->waits || set->slow < set->waiting / 2)
		return say(ctx, "%s", samples.text);
	return say(ctx, "%s a wait, longest %s (%s)",
		   format_time(set->waited_ns / (double)set->waits).text,
		   format_time((double)set->longest_ns).text, samples.text);
}

void mention_saturation(struct rule_context *ctx, struct finding *finding,
			const struct activity_set *set)
{
	const struct thread_pool *pool = activity_set_pool(set);
	if (!pool || !pool_is_saturated(pool) ||
	    (pool->backlog < 1 && (pool->size < 2 || set->in_requests <= 0)))
		return;
	give_evidence(ctx, finding, "The pool %s has %s and none is free%s", say_pool(ctx, pool),
		      format_plural(pool->size, "thread").text,
		      pool->backlog < 1
			      ? ""
			      : say(ctx, "; its queue holds %s",
				    format_plural((uint64_t)(pool->backlog + 0.5), "task").text));
}

#include "analysis/rules/describe.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "core/text.h"

#define TRAIL_OWN_FRAMES 3

const char *say(struct inquiry *inquiry, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = finding_say_list(&inquiry->verdict->texts, format, arguments);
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

void give_evidence(struct inquiry *inquiry, struct finding *finding, const char *format, ...)
{
	mark_site(finding, inquiry->last_place);
	inquiry->last_place = 0;
	va_list arguments;
	va_start(arguments, format);
	if (finding->evidence_count < FINDING_MAX_EVIDENCE)
		finding->evidence[finding->evidence_count++] =
			finding_say_list(&inquiry->verdict->texts, format, arguments);
	va_end(arguments);
}

static const struct method *method_at(const struct inquiry *inquiry, stack_id frame)
{
	return methods_get(&inquiry->cast->methods, cast_method(inquiry->cast, frame));
}

/* The body of a lambda is to be read in the method that has it: "lambda$save$0" is in "save". */
static const char *say_source_method(struct inquiry *inquiry, const char *name)
{
	const char *dot = strrchr(name, '.'), *last = strrchr(name, '$');
	if (!dot || !text_starts_with(dot, ".lambda$"))
		return say(inquiry, "%s", name);
	const char *inner = dot + strlen(".lambda$");
	if (last <= inner || text_starts_with(inner, "null$"))
		return say(inquiry, "%s", name);
	if (text_starts_with(inner, "new$") || text_starts_with(inner, "static$"))
		return say(inquiry, "%.*s.%s", (int)(dot - name), name,
			   *inner == 'n' ? "<init>" : "<clinit>");
	return say(inquiry, "%.*s.%.*s", (int)(dot - name), name, (int)(last - inner), inner);
}

static void name_method(struct inquiry *inquiry, struct finding *finding, method_id method)
{
	if (inquiry->cast->traits[method].maker < MAKER_STRANGER ||
	    finding->cause_count == FINDING_MAX_CAUSES)
		return;
	const char *name =
		say_source_method(inquiry, methods_get(&inquiry->cast->methods, method)->name);
	for (size_t i = 0; i < finding->cause_count; i++)
		if (finding->causes[i] == name)
			return;
	finding->causes[finding->cause_count++] = name;
}

void name_cause(struct inquiry *inquiry, struct finding *finding, stack_id frame)
{
	mark_site(finding, cast_method(inquiry->cast, frame));
	name_method(inquiry, finding, cast_method(inquiry->cast, frame));
}

void name_causes(struct inquiry *inquiry, struct finding *finding, stack_id frame)
{
	enum maker maker = cast_traits(inquiry->cast, frame)->maker;
	mark_site(finding, cast_method(inquiry->cast, frame));
	for (; frame && finding->cause_count < FINDING_MAX_CAUSES;
	     frame = cast_nearest(inquiry->cast, cast_caller(inquiry->cast, frame), maker))
		name_method(inquiry, finding, cast_method(inquiry->cast, frame));
}

void name_sites(struct inquiry *inquiry, struct finding *finding, const struct party *party)
{
	struct spread spread = party_spread(party);
	for (size_t i = 0; i < spread.count && i < COUNT_OF(spread.heaviest); i++) {
		mark_site(finding, spread.heaviest[i]);
		name_method(inquiry, finding, spread.heaviest[i]);
	}
	name_causes(inquiry, finding, party_typical(party)->stance.site);
}

const char *say_others(struct inquiry *inquiry, const struct party *party)
{
	uint32_t count = party_spread(party).count;
	return count > 1 ? say(inquiry, " and %s", format_plural(count - 1, "more method").text)
			 : "";
}

const char *say_sites(struct inquiry *inquiry, const struct party *party)
{
	return say(inquiry, "%s%s", say_method(inquiry, party_typical(party)->stance.site),
		   say_others(inquiry, party));
}

const char *say_method(const struct inquiry *inquiry, stack_id frame)
{
	return method_at(inquiry, frame)->short_name;
}

/* Beside its file, "Outer$Inner.run" can do without "Outer$". */
static const char *say_inner_method(const struct inquiry *inquiry, stack_id frame)
{
	const char *name = say_method(inquiry, frame), *dot = strrchr(name, '.');
	for (const char *at = name; dot && at < dot; at++)
		if (*at == '$' && isupper((unsigned char)at[1]))
			name = at + 1;
	return name;
}

const char *say_place(struct inquiry *inquiry, stack_id frame)
{
	const struct frame *row = cast_frame(inquiry->cast, frame);
	inquiry->last_place = cast_method(inquiry->cast, frame);
	if (row->line <= 0)
		return say(inquiry, "%s", say_method(inquiry, frame));
	if (!row->file)
		return say(inquiry, "%s (line %d)", say_method(inquiry, frame), row->line);
	return say(inquiry, "%s (%s:%d)", say_inner_method(inquiry, frame),
		   model_text(inquiry->model, row->file), row->line);
}

const char *say_class(const struct inquiry *inquiry, string_id class)
{
	const char *name = model_text(inquiry->model, class), *dot;
	while (islower((unsigned char)*name) && (dot = strchr(name, '.')))
		name = dot + 1;
	return name;
}

/* The frame that says most of those that `entry` calls: the pool, or else the innermost. */
static stack_id find_telling_frame(const struct cast *cast, stack_id stack, stack_id entry)
{
	stack_id leaf = cast_nearest(cast, stack, MAKER_JDK);
	for (stack_id at = leaf; at && at != entry; at = cast_caller(cast, at))
		if (cast_traits(cast, at)->roles & ROLE_POOL)
			return at;
	return cast_traits(cast, leaf)->roles & (ROLE_CONDITION | ROLE_SLEEP) ? entry : leaf;
}

const char *say_trail(struct inquiry *inquiry, stack_id stack, stack_id site)
{
	const struct cast *cast = inquiry->cast;
	enum maker maker = cast_traits(cast, site)->maker;
	stack_id own = cast_nearest(cast, stack, maker), entry = 0;
	if (!site)
		return "a place that could not be read";
	for (stack_id at = stack; at != own; at = cast_caller(cast, at))
		entry = cast_traits(cast, at)->maker ? at : entry;

	AUTO_BUFFER struct buffer text = {0};
	stack_id telling = entry ? find_telling_frame(cast, stack, entry) : 0;
	if (telling && cast_method(cast, telling) != cast_method(cast, entry))
		buffer_printf(&text, "%s < %s", say_method(inquiry, telling),
			      cast_caller(cast, telling) == entry ? "" : ".. < ");
	if (entry)
		buffer_printf(&text, "%s < ", say_method(inquiry, entry));
	bool is_past_site = false;
	for (int shown = 0; own && (shown < TRAIL_OWN_FRAMES || !is_past_site);) {
		stack_id callee = own;
		is_past_site |= own == site;
		if (shown < TRAIL_OWN_FRAMES || own == site)
			buffer_printf(&text, "%s%s", shown++ ? " < " : "",
				      cast_traits(cast, own)->is_helper ? say_method(inquiry, own)
									: say_place(inquiry, own));
		while (own && cast_method(cast, own) == cast_method(cast, callee)) /* recursion */
			own = cast_nearest(cast, cast_caller(cast, own), maker);
	}
	inquiry->last_place = cast_method(cast, site);
	return say(inquiry, "%s", buffer_text(&text));
}

const char *say_share(struct inquiry *inquiry, double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	return say(inquiry, percent < 9.5 ? "%.1f%%" : "%.0f%%", percent > 100 ? 100 : percent);
}

const char *say_threads(struct inquiry *inquiry, double threads)
{
	if (!inquiry->study->is_scaled)
		return say(inquiry, "%s of the work",
			   say_share(inquiry, threads, inquiry->study->working));
	uint64_t whole = (uint64_t)(threads + 0.5);
	if (threads >= 4.5 ||
	    (whole && threads - (double)whole < 0.05 && (double)whole - threads < 0.05))
		return say(inquiry, "%s", format_plural(whole, "thread").text);
	return say(inquiry, "%.*f threads", threads < 0.095 ? 2 : 1, threads);
}

const char *say_pool(struct inquiry *inquiry, const struct pool *pool)
{
	return say(inquiry, "\"%sN\"", strings_get(&inquiry->study->pool_names, pool->name)->text);
}

const char *say_who(struct inquiry *inquiry, const struct party *party)
{
	double share;
	const char *name = study_name(inquiry->study, party_chief(party, &share));
	if (!*name)
		return party->people.count > 1 ? "several threads" : "a thread";
	if (share >= 0.8)
		return say(inquiry, "\"%s\"", name);
	return say(inquiry, "%s such as \"%s\"", format_plural(party->people.count, "thread").text,
		   name);
}

const char *say_waits(struct inquiry *inquiry, const struct party *party)
{
	const struct study *study = inquiry->study;
	struct formatted samples = format_plural(
		party->samples, party_typical(party)->is_from_dump ? "sighting" : "sample");
	if (party->still > party->waiting / 2 && party->waits)
		return say(inquiry, "no progress in %s (%s)",
			   format_time((double)study->duration_ns).text, samples.text);
	if (party->still > party->waiting / 2)
		return say(inquiry, "there in every dump (%s)", samples.text);
	if (!party->waits || party->slow < party->waiting / 2)
		return say(inquiry, "%s", samples.text);
	return say(inquiry, "%s a wait, longest %s (%s)",
		   format_time(party->waited_ns / (double)party->waits).text,
		   format_time((double)party->longest_ns).text, samples.text);
}

void mention_saturation(struct inquiry *inquiry, struct finding *finding, const struct party *party)
{
	const struct pool *pool = party_pool(party);
	if (!pool || !pool_is_saturated(pool) ||
	    (pool->backlog < 1 && (pool->size < 2 || party->in_requests <= 0)))
		return;
	give_evidence(inquiry, finding, "The pool %s has %s and none is free%s",
		      say_pool(inquiry, pool), format_plural(pool->size, "thread").text,
		      pool->backlog < 1
			      ? ""
			      : say(inquiry, "; its queue holds %s",
				    format_plural((uint64_t)(pool->backlog + 0.5), "task").text));
}

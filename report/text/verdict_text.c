#include "report/text/verdict_text.h"

#include <stdio.h>
#include <string.h>

#include "core/format.h"
#include "report/text/facts_text.h"
#include "report/text/fleet_text.h"
#include "report/text/paragraph.h"

#define FULL_FINDINGS 3
#define LISTED_FINDINGS 8

static const char *const regimes[] = {
	[LOAD_UNKNOWN] = "Load",
	[LOAD_IDLE] = "Idle",
	[LOAD_LIGHT] = "Lightly loaded",
	[LOAD_COMPUTING] = "Computing",
	[LOAD_WAITING] = "Waiting, not computing",
	[LOAD_COLLECTING] = "Collecting garbage",
	[LOAD_THROTTLED] = "Throttled",
	[LOAD_STALLED] = "Stalled",
};

const char *verdict_text_severity(enum severity severity)
{
	static const char *const labels[] = {"note", "WARNING", "CRITICAL"};
	return labels[severity];
}

static void add_load(const struct jvm_metrics *load, struct buffer *text)
{
	if (load->cores >= 0 && load->available_cores > 0)
		buffer_printf(text, ", CPU %.1f of %g core%s", load->cores, load->available_cores,
			      load->available_cores == 1 ? "" : "s");
	else if (load->cores >= 0)
		buffer_printf(text, ", CPU %.1f cores", load->cores);
	if (load->allocation_rate >= 0)
		buffer_printf(text, ", allocation %s/s", format_bytes(load->allocation_rate).text);
	if (load->gc_share >= 0)
		buffer_printf(text, ", GC %s", format_percent(load->gc_share, 1).text);
	if (load->throttled_share > 0)
		buffer_printf(text, ", throttled in %s of periods",
			      format_percent(load->throttled_share, 1).text);
	else if (load->throttled_share == 0)
		buffer_append_text(text, ", not throttled");
}

void verdict_text_append_load(const struct verdict *verdict, struct buffer *out)
{
	AUTO_BUFFER struct buffer load = {0};
	add_load(&verdict->analysis.metrics, &load);
	if (!load.length && !verdict->load_state)
		return;
	struct paragraph line =
		paragraph_begin(out, "%s%s", regimes[verdict->load_state], load.length ? ": " : "");
	paragraph_add_words(&line, buffer_text(&load) + (load.length ? strlen(", ") : 0));
	paragraph_end(&line);
}

void verdict_text_append_headline(const struct verdict *verdict, struct buffer *out)
{
	if (verdict->fleet)
		fleet_text_append_headline(verdict, out);
	else
		facts_text_append_headline(&verdict->analysis, out);
}

void verdict_text_append_trigger(const struct verdict *verdict, struct buffer *out)
{
	const struct model *model = verdict->analysis.model;
	if (!model_fact(model, FACT_TRIGGER_AT_NS))
		return;
	const char *condition = model_fact_text(model, FACT_TRIGGER_CONDITION);
	struct paragraph line = paragraph_begin(out, "Trigger: ");
	paragraph_add(&line, "%s,", *condition ? condition : model_fact_text(model, FACT_TRIGGER));
	paragraph_add(&line, "at %s.",
		      format_time((double)model_fact_number(model, FACT_TRIGGER_AT_NS, 0)).text);
	if (verdict->is_focused)
		paragraph_add(
			&line, "The findings are of the time from %s on.",
			format_time((double)model_fact_number(model, FACT_TRIGGER_SINCE_NS, 0))
				.text);
	paragraph_end(&line);
}

/* The share stands at the right margin, if the title leaves room. */
static void append_heading(const struct finding *finding, size_t number, struct buffer *out)
{
	struct paragraph line = paragraph_begin(out, "%zu. %-9s ", number,
						verdict_text_severity(finding->severity));
	paragraph_add_words(&line, finding->title);
	if (finding->share_of) {
		char margin[16] = "", share[64];
		if (finding->margin >= 0.005)
			snprintf(margin, sizeof margin, " +-%.0f", finding->margin * 100);
		snprintf(share, sizeof share, "%.0f%%%s of %s", finding->share * 100, margin,
			 finding->share_of);
		paragraph_add_at_right(&line, share);
	}
	paragraph_end(&line);
}

/* A line breaks between the frames of a stack, and not within one. */
static void append_evidence(const char *text, struct buffer *out)
{
	struct paragraph line = paragraph_begin(out, "   ");
	line.indent += 4;
	for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
		size_t length = strcspn(text, " ");
		if (length == 1 && *text == '<' && text[1])
			length += 1 + strcspn(text + 2, " ");
		if (text[length] && text[length + 1] == '(' && memchr(text, '.', length))
			length += 1 + strcspn(text + length + 1, " ");
		paragraph_add(&line, "%.*s", (int)length, text);
		text += length;
	}
	paragraph_end(&line);
}

static void append_body(const struct finding *finding, struct buffer *out)
{
	for (size_t i = 0; i < finding->evidence_count; i++)
		append_evidence(finding->evidence[i], out);
	if (!*finding->next)
		return;
	struct paragraph line = paragraph_begin(out, "   Next: ");
	paragraph_add_words(&line, finding->next);
	paragraph_end(&line);
}

static void append_not_found(const struct verdict *verdict, struct buffer *out)
{
	size_t left = 0;
	for (size_t i = 0; i < verdict->check_count; i++)
		left += !verdict->checks[i].unavailable_reason && !verdict->checks[i].has_found;
	if (!left)
		return;
	struct paragraph line = paragraph_begin(out, "Checked, not seen: ");
	for (size_t i = 0; i < verdict->check_count; i++)
		if (!verdict->checks[i].unavailable_reason && !verdict->checks[i].has_found)
			paragraph_add(&line, "%s%s", verdict->checks[i].name, --left ? "," : "");
	paragraph_end(&line);
}

static bool have_same_skip_reason(const struct check *a, const struct check *b)
{
	return a->unavailable_reason && b->unavailable_reason &&
	       strcmp(a->unavailable_reason, b->unavailable_reason) == 0;
}

/* "leak, allocation churn (no allocation samples); ..." */
static void append_unchecked(const struct verdict *verdict, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = {0};
	const struct check *checks = verdict->checks;
	for (size_t i = 0; i < verdict->check_count; i++) {
		size_t first = 0;
		while (first < i && !have_same_skip_reason(&checks[first], &checks[i]))
			first++;
		if (!checks[i].unavailable_reason || first < i)
			continue;
		for (size_t k = i; k < verdict->check_count; k++)
			if (have_same_skip_reason(&checks[i], &checks[k]))
				buffer_printf(&text, "%s%s",
					      k > i	    ? ", "
					      : text.length ? "; "
							    : "",
					      checks[k].name);
		buffer_printf(&text, " (%s)", checks[i].unavailable_reason);
	}
	if (!text.length)
		return;
	struct paragraph line = paragraph_begin(out, "Could not check:   ");
	paragraph_add_words(&line, buffer_text(&text));
	paragraph_end(&line);
}

void verdict_text_append_checks(const struct verdict *verdict, struct buffer *out)
{
	if (view_is_empty(verdict->analysis.view))
		return;
	append_not_found(verdict, out);
	append_unchecked(verdict, out);
}

const char *verdict_text_no_warning(const struct verdict *verdict)
{
	return view_is_empty(verdict->analysis.view) ? "Nothing to judge: the view is empty"
						     : "No fault found";
}

void verdict_text_append_findings(const struct verdict *verdict, bool all, struct buffer *out)
{
	if (verdict_severity(verdict) == SEVERITY_NOTE)
		buffer_printf(out, "\n%s.\n", verdict_text_no_warning(verdict));
	for (size_t i = 0; i < verdict->finding_count && (all || i < LISTED_FINDINGS); i++) {
		if (all || i <= FULL_FINDINGS)
			buffer_append_byte(out, '\n');
		append_heading(&verdict->findings[i], i + 1, out);
		if (all || i < FULL_FINDINGS)
			append_body(&verdict->findings[i], out);
	}
	if (!all && verdict->finding_count > FULL_FINDINGS)
		buffer_printf(out, "   jdiag report --details shows all %zu in full.\n",
			      verdict->finding_count);
	buffer_append_byte(out, '\n');
	verdict_text_append_checks(verdict, out);
}

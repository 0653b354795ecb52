#include "report/text/verdict_text.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "core/format.h"
#include "report/text/facts_text.h"
#include "report/text/fleet_text.h"
#include "report/text/paragraph.h"

#define FULL_FINDINGS 3
#define LISTED_FINDINGS 8

static const char *const load_labels[] = {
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

struct formatted verdict_text_share(const struct finding *finding)
{
	struct formatted result = {""};
	if (!finding->share_of)
		return result;
	double share = 100 * finding->share, margin = 100 * finding->margin;
	if (margin < 0.5)
		snprintf(result.text, sizeof result.text, "%.0f%% of %s", share, finding->share_of);
	else
		snprintf(result.text, sizeof result.text, "%.0f%% (%.0f-%.0f%%) of %s", share,
			 MAX(share - margin, 0), MIN(share + margin, MAX(share, 100)),
			 finding->share_of);
	return result;
}

static void append_metrics(const struct jvm_metrics *metrics, struct buffer *text)
{
	if (metrics->cores >= 0 && metrics->available_cores > 0)
		buffer_printf(text, ", CPU %.1f of %g core%s", metrics->cores,
			      metrics->available_cores, metrics->available_cores == 1 ? "" : "s");
	else if (metrics->cores >= 0)
		buffer_printf(text, ", CPU %.1f cores", metrics->cores);
	if (metrics->allocation_rate >= 0)
		buffer_printf(text, ", allocation %s/s",
			      format_bytes(metrics->allocation_rate).text);
	if (metrics->gc_share >= 0)
		buffer_printf(text, ", GC %s", format_percent(metrics->gc_share, 1).text);
	if (metrics->throttled_share > 0)
		buffer_printf(text, ", throttled in %s of periods",
			      format_percent(metrics->throttled_share, 1).text);
	else if (metrics->throttled_share == 0)
		buffer_append_text(text, ", not throttled");
}

void verdict_text_append_load(const struct verdict *verdict, struct buffer *out)
{
	AUTO_BUFFER struct buffer metrics = {0};
	append_metrics(&verdict->analysis.metrics, &metrics);
	if (!metrics.length && !verdict->load_state)
		return;
	struct paragraph line = paragraph_begin(out, "%s%s", load_labels[verdict->load_state],
						metrics.length ? ": " : "");
	paragraph_add_words(&line, buffer_text(&metrics) + (metrics.length ? strlen(", ") : 0));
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
			&line, "The findings cover the time from %s to the end.",
			format_time((double)model_fact_number(model, FACT_TRIGGER_SINCE_NS, 0))
				.text);
	paragraph_end(&line);
}

/* The share is right-aligned, on the next line if the title is too long. */
static void append_heading(const struct finding *finding, size_t number, struct buffer *out)
{
	struct paragraph line = paragraph_begin(out, "%zu. %-9s ", number,
						verdict_text_severity(finding->severity));
	paragraph_add_words(&line, finding->title);
	if (finding->share_of)
		paragraph_add_at_right(&line, verdict_text_share(finding).text);
	paragraph_end(&line);
}

/* Breaks lines between the frames of a stack, never inside a frame. */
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
	struct paragraph line = paragraph_begin(out, "Found no sign of:  ");
	for (size_t i = 0; i < verdict->check_count; i++)
		if (!verdict->checks[i].unavailable_reason && !verdict->checks[i].has_found)
			paragraph_add(&line, "%s%s", verdict->checks[i].name, --left ? "," : "");
	paragraph_end(&line);
}

static bool have_same_reason(const struct check *a, const struct check *b)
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
		while (first < i && !have_same_reason(&checks[first], &checks[i]))
			first++;
		if (!checks[i].unavailable_reason || first < i)
			continue;
		for (size_t k = i; k < verdict->check_count; k++)
			if (have_same_reason(&checks[i], &checks[k]))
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
	return view_is_empty(verdict->analysis.view)
		       ? "Nothing to analyse: no data matches the filter"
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

#include "report/text/diff_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "report/text/facts_text.h"
#include "report/text/paragraph.h"
#include "report/text/text.h"
#include "report/text/verdict_text.h"

#define LISTED_METHODS 6 /* in each direction */

static const char *const sides[] = {"Before:", "After:"};

struct formatted diff_text_level(double level, enum level_unit unit)
{
	struct formatted result;
	int places = level >= 9.95 || level <= 0 || level == floor(level) ? 0
		     : level >= 0.0995					  ? 2
									  : 3;
	if (unit == UNIT_SHARE)
		return format_percent(level, 1);
	if (unit == UNIT_BYTES || unit == UNIT_COUNT)
		return unit == UNIT_BYTES ? format_bytes(level) : format_count((uint64_t)level);
	if (unit == UNIT_BYTE_RATE)
		snprintf(result.text, sizeof result.text, "%.32s/s", format_bytes(level).text);
	else
		snprintf(result.text, sizeof result.text, "%.*f %s%s", places, level,
			 unit == UNIT_CORES ? "core" : "thread", level == 1 ? "" : "s");
	return result;
}

struct formatted diff_text_ratio(const double levels[SIDE_COUNT])
{
	double before = levels[SIDE_BEFORE], after = levels[SIDE_AFTER];
	struct formatted result;
	if (before <= 0 || after <= 0)
		snprintf(result.text, sizeof result.text, "%s",
			 after > 0    ? "new"
			 : before > 0 ? "gone"
				      : "");
	else if (after >= 2 * before)
		snprintf(result.text, sizeof result.text, "x%.*f", after < 9.95 * before,
			 after / before);
	else
		snprintf(result.text, sizeof result.text, "%+.0f%%",
			 MAX(100 * (after / before - 1), -99));
	return result;
}

const char *diff_text_conclusion(const struct diff *diff)
{
	if (diff->severity)
		return diff->severity == SEVERITY_CRITICAL ? "Much worse than before"
							   : "Worse than before";
	return diff->changes.count ? "No regression found" : "No change beyond sampling noise";
}

void diff_text_append_context(const struct diff *diff, const struct method_change *change,
			      struct buffer *out)
{
	if (change->resource)
		buffer_printf(out, "%ss", change->resource);
	if (change->resource && (change->resource_bytes[0] || change->resource_bytes[1]))
		buffer_printf(out, " (%s -> %s)",
			      format_bytes((double)change->resource_bytes[SIDE_BEFORE]).text,
			      format_bytes((double)change->resource_bytes[SIDE_AFTER]).text);
	if (change->retainer)
		buffer_printf(out, "%s %s", change->resource ? " kept by" : "Kept by",
			      change->retainer);
	if (change->is_in_vm)
		buffer_append_text(out, "In the JVM's own threads");
	else if (change->caller)
		buffer_printf(out, "Called by %s",
			      call_tree_method(&diff->tree, change->caller)->short_name);
	if (change->main_callee)
		buffer_printf(out, "%s in %s",
			      change->is_in_vm || change->caller ? "; mostly" : "Mostly",
			      call_tree_method(&diff->tree, change->main_callee)->short_name);
	if (change->is_remainder)
		buffer_printf(out, "%sot counting the other listed changes",
			      out->length ? "; n" : "N");
}

/* Joins lines that are already escaped into one paragraph. */
static void append_joined(const char *lead, struct buffer *lines, struct buffer *out)
{
	for (size_t i = 0; i < lines->length; i++)
		lines->data[i] = lines->data[i] == '\n' ? ' ' : lines->data[i];
	struct paragraph line = paragraph_begin(out, "%-9s", lead);
	paragraph_add_words(&line, buffer_text(lines));
	paragraph_end(&line);
}

void diff_text_append_sides(const struct diff *diff, struct buffer *out)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		AUTO_BUFFER struct buffer headline = {0};
		facts_text_append_headline(&diff->verdicts[side]->analysis, &headline);
		append_joined(sides[side], &headline, out);
	}
	const struct view *view = diff->verdicts[SIDE_AFTER]->analysis.view;
	if (view_is_narrowed(view))
		facts_text_append_filter(&view->filter, out);
}

static void append_pair(const struct diff *diff, size_t index, struct buffer *out)
{
	const struct profile_pair *pair = &diff->pairs[index];
	struct paragraph line = paragraph_begin(out, "Compared: %-5s ", profile_pair_name(pair));
	paragraph_add(&line, "%s%s %s before, %s after%s",
		      pair->has_guessed_samples ? "about " : "",
		      format_count(pair->samples[SIDE_BEFORE]).text,
		      pair->profile == PROFILE_PAIR_OF_DUMPS ? "thread stacks"
		      : profile_pair_is_of_walks(pair)	     ? "objects"
							     : "samples",
		      format_count(pair->samples[SIDE_AFTER]).text,
		      pair->unit == UNIT_SHARE ? ", as shares (no duration is known)" : "");
	if (pair->profile == PROFILE_CPU && diff->detectable[index] > 0)
		paragraph_add(&line, "(enough to detect %s in a method with 10%% of the CPU time)",
			      diff_text_ratio((double[]){1, 1 + diff->detectable[index]}).text);
	paragraph_end(&line);
}

void diff_text_append_quality(const struct diff *diff, struct buffer *out)
{
	for (size_t i = 0; i < diff->pair_count; i++)
		append_pair(diff, i, out);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (diff->skip_reasons[kind])
			buffer_printf(out, "Skipped:  %-5s (%s)\n", profile_name(kind),
				      diff->skip_reasons[kind]);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (!model_is_complete(diff->verdicts[side]->analysis.model))
			buffer_printf(
				out,
				"PARTIAL:  %s is incomplete; jdiag report shows what is missing\n",
				side == SIDE_BEFORE ? "BEFORE" : "AFTER");
}

static bool are_together(const struct method_change *a, const struct method_change *b)
{
	return a->method == b->method && a->retainer == b->retainer && a->resource == b->resource &&
	       method_change_is_rise(a) == method_change_is_rise(b);
}

/* One method, with its changes in every profile. */
static void append_method(const struct diff *diff, const struct method_change *first, size_t number,
			  struct buffer *out)
{
	const struct method_change *end =
		(const struct method_change *)diff->changes.rows + diff->changes.count;
	enum severity severity = SEVERITY_NOTE;
	for (const struct method_change *change = first; change < end; change++)
		severity = are_together(change, first) ? MAX(severity, change->severity) : severity;
	struct paragraph line =
		paragraph_begin(out, "%zu. %-9s ", number, verdict_text_severity(severity));
	paragraph_add(&line, "%s", call_tree_method(&diff->tree, first->method)->short_name);
	paragraph_end(&line);

	for (const struct method_change *change = first; change < end; change++) {
		enum level_unit unit = change->pair->unit;
		const char *name = profile_pair_name(change->pair);
		if (!are_together(change, first))
			continue;
		buffer_printf(out, "   %-6s%*s -> %-13s %-6s +-%-13s %s of the profile\n", name,
			      19 - (int)MAX(strlen(name), 6),
			      diff_text_level(change->levels[SIDE_BEFORE], unit).text,
			      diff_text_level(change->levels[SIDE_AFTER], unit).text,
			      diff_text_ratio(change->levels).text,
			      diff_text_level(change->margin, unit).text,
			      format_percent(change->share, 1).text);
	}
	AUTO_BUFFER struct buffer context = {0};
	diff_text_append_context(diff, first, &context);
	if (!context.length)
		return;
	line = paragraph_begin(out, "   ");
	paragraph_add_words(&line, buffer_text(&context));
	paragraph_end(&line);
}

static void append_changes(const struct diff *diff, bool rising, bool all, struct buffer *out)
{
	const struct method_change *changes = diff->changes.rows;
	size_t count = 0;
	for (uint32_t i = 0; i < diff->changes.count; i++) {
		uint32_t first = 0;
		while (!are_together(&changes[first], &changes[i]))
			first++;
		if (first < i || method_change_is_rise(&changes[i]) != rising)
			continue;
		if (!count++)
			buffer_append_text(out, rising ? "\nMORE EXPENSIVE\n" : "\nCHEAPER\n");
		if (all || count <= LISTED_METHODS)
			append_method(diff, &changes[i], count, out);
	}
	if (!all && count > LISTED_METHODS)
		buffer_printf(out, "   --details shows all %zu.\n", count);
}

static void append_findings(const struct diff *diff, struct buffer *out)
{
	buffer_append_text(out, diff->finding_count ? "\nFINDINGS\n" : "");
	for (size_t i = 0; i < diff->finding_count; i++) {
		const struct finding_change *change = &diff->findings[i];
		struct paragraph line =
			paragraph_begin(out, "   %-6s%-9s ", finding_status_name(change->status),
					verdict_text_severity(change->finding->severity));
		paragraph_add_words(&line, change->finding->title);
		if (change->status <= FINDING_STATUS_WORSE && !change->severity)
			paragraph_add(&line, "(may be sampling noise)");
		paragraph_end(&line);
	}
}

static void append_metrics(const struct diff *diff, struct buffer *out)
{
	buffer_append_text(out, diff->metric_count ? "\nTHE JVM AS A WHOLE\n" : "");
	for (size_t i = 0; i < diff->metric_count; i++) {
		const struct metric_change *metric = &diff->metrics[i];
		buffer_printf(out, "   %-12s%13s -> %-*s", metric->label,
			      diff_text_level(metric->levels[SIDE_BEFORE], metric->unit).text,
			      metric->has_changed ? 14 : 0,
			      diff_text_level(metric->levels[SIDE_AFTER], metric->unit).text);
		if (metric->has_changed)
			buffer_printf(out, "%-*s%s", metric->severity ? 7 : 0,
				      diff_text_ratio(metric->levels).text,
				      metric->severity ? verdict_text_severity(metric->severity)
						       : "");
		buffer_append_byte(out, '\n');
	}
}

int report_append_diff_text(const struct diff *diff, bool all, struct buffer *out,
			    struct error *err)
{
	diff_text_append_sides(diff, out);
	buffer_printf(out, "\n%s.\n", diff_text_conclusion(diff));
	append_changes(diff, true, all, out);
	append_findings(diff, out);
	append_changes(diff, false, all, out);
	append_metrics(diff, out);
	buffer_append_byte(out, '\n');
	diff_text_append_quality(diff, out);
	return buffer_check(out, err);
}

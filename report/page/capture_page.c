/* The part of a capture's HTML report that needs no JavaScript: the verdict and the facts. */
#include <inttypes.h>
#include <string.h>

#include "core/format.h"
#include "core/text.h"
#include "report/page/capture_data.h"
#include "report/page/html.h"
#include "report/page/memory_section.h"
#include "report/page/waits_section.h"
#include "report/text/facts_text.h"
#include "report/text/fleet_text.h"
#include "report/text/verdict_text.h"

static void append_finding(const struct finding *finding, size_t index, struct buffer *out)
{

	html_begin_card(out, finding->severity, finding->title, verdict_text_share(finding).text);
	for (size_t i = 0; i < finding->evidence_count; i++)
		html_append_element(out, "p class=\"evidence\"", finding->evidence[i]);
	if (*finding->next)
		html_append_element(out, "p class=\"next\"", finding->next);
	html_end_card(out, finding->site_count ? (int64_t)index : -1);
}

static void append_verdict(const struct verdict *verdict, struct buffer *out)
{
	const struct thread_analysis *analysis = &verdict->analysis;
	AUTO_BUFFER struct buffer lines = {0};
	buffer_append_text(out, "<section id=\"verdict\">\n");
	verdict_text_append_headline(verdict, &lines);
	for (size_t i = 0; i + 1 < lines.length; i++)
		lines.data[i] = lines.data[i] == '\n' ? ' ' : lines.data[i];
	html_append_lines(out, "h1", &lines);
	verdict_text_append_load(verdict, &lines);
	verdict_text_append_trigger(verdict, &lines);
	facts_text_append_condition(analysis->model, &lines);
	if (view_is_narrowed(analysis->view))
		facts_text_append_filter(&analysis->view->filter, &lines);
	html_append_lines(out, "p class=\"lead\"", &lines);

	if (verdict_severity(verdict) == SEVERITY_NOTE)
		buffer_printf(out, "<h2 class=\"conclusion\">%s</h2>\n",
			      verdict_text_no_warning(verdict));
	for (size_t i = 0; i < verdict->finding_count; i++)
		append_finding(&verdict->findings[i], i, out);
	verdict_text_append_checks(verdict, &lines);
	html_append_lines(out, "p class=\"quiet\"", &lines);
	if (verdict->fleet)
		fleet_text_append_tables(verdict->fleet, true, &lines);
	if (lines.length)
		html_append_preformatted(out, buffer_text(&lines));
	buffer_append_text(out, "</section>\n");
}

/* A key's suffix, such as "_ns", gives the unit and is not shown. */
static void append_fact(const struct model *model, const struct fact *fact, struct buffer *out)
{
	const struct fact_definition *definition = fact_definition(fact->id);
	const char *key = definition->key;
	bool in_ns = text_ends_with(key, "_ns"), in_bytes = text_ends_with(key, "_bytes");
	buffer_append_text(out, "<dt>");
	for (const char *end = in_ns || in_bytes ? strrchr(key, '_') : strchr(key, 0); key < end;
	     key++)
		buffer_append_byte(out, *key == '_' ? ' ' : (uint8_t)*key);
	buffer_append_text(out, "</dt>");
	if (definition->type == FACT_BOOLEAN)
		html_append_element(out, "dd", fact->number ? "yes" : "no");
	else if (definition->type != FACT_NUMBER)
		html_append_element(out, "dd", model_text(model, fact->text));
	else if (in_ns || in_bytes)
		html_append_element(
			out, "dd", (in_ns ? format_time : format_bytes)((double)fact->number).text);
	else
		buffer_printf(out, "<dd>%" PRId64 "</dd>\n", fact->number);
}

static void append_target(const struct model *model, struct buffer *out)
{
	if (!model->facts.count)
		return;
	buffer_append_text(out, "<details><summary>All facts</summary><dl>\n");
	const struct fact *fact;
	for (uint32_t i = 0; (fact = table_row(&model->facts, i)); i++) {
		if (i && fact[-1].id == fact->id)
			html_append_element(out, "dd", model_text(model, fact->text));
		else if (strcmp(fact_definition(fact->id)->section, "cost") != 0)
			append_fact(model, fact, out);
	}
	buffer_append_text(out, "</dl></details>\n");
}

static void append_quality(const struct view *view, struct buffer *out)
{
	const char *head = "<table><tr><th>Profile<th>Samples<th>Lost<th>Broken stacks<th>Engine\n";
	FOR_EACH_PRIMARY_PROFILE (kind) {
		const struct profile *profile = &view->model.profiles[kind];
		const struct profile_totals *totals = &view->totals[kind];
		if (!profile->taken)
			continue;
		buffer_printf(out, "%s<tr><td>%s<td>%s<td>%s", head, profile_name(kind),
			      format_count(totals->samples).text, format_count(profile->lost).text);
		html_append_element(
			out, "td",
			format_percent((double)totals->broken, (double)totals->samples).text);
		html_append_element(out, "td", model_text(&view->model, profile->engine));
		if (totals->shortened || view->model.thinned[kind]) {
			buffer_printf(out,
				      "<tr><td><td colspan=4>%s thinned out, and %s with a "
				      "shortened stack\n",
				      format_count(view->model.thinned[kind]).text,
				      format_count(totals->shortened).text);
		}
		head = "";
	}
	buffer_append_text(out, *head ? "<p>No samples were taken.</p>\n" : "</table>\n");
}

static void append_facts(const struct thread_analysis *analysis, const struct page_style *style,
			 struct buffer *out)
{
	AUTO_BUFFER struct buffer lines = {0};
	buffer_append_text(out, "<section id=\"facts\">\n<div><h2>The capture</h2>\n");
	facts_text_append_capture(analysis, &lines);
	facts_text_append_cost(analysis->model, &lines);
	facts_text_append_allocation_note(&analysis->metrics, &lines);
	facts_text_append_outcomes(analysis->model, &lines);
	buffer_append_text(&lines,
			   analysis->model->level == LEVEL_FILE ? "Imported from a file.\n" : "");
	html_append_lines(out, "p", &lines);
	append_target(analysis->model, out);
	buffer_append_text(out, "</div>\n<div><h2>Sample quality</h2>\n");
	append_quality(analysis->view, out);
	buffer_append_text(out, "</div>\n<div><h2>Redaction and expiry</h2>\n");
	html_append_redaction_and_expiry(out, capture_redaction(analysis->view->capture),
					 style->expires_unix_ns);
	buffer_append_text(out, "</div>\n</section>\n");
}

int report_append_page(const struct verdict *verdict, const struct page_style *style,
		       struct buffer *out, struct error *err)
{
	AUTO_BUFFER struct buffer summary = {0};
	append_verdict(verdict, &summary);
	if (memory_section_append(verdict, &summary, err) < 0)
		return -1;
	waits_section_append(&verdict->analysis, &summary);
	append_facts(&verdict->analysis, style, &summary);
	AUTO_PAGE_TABLES struct page_tables tables;
	page_tables_init(&tables);
	if (capture_data_fill(&tables, verdict, style, err) < 0)
		return -1;
	return html_append_page(verdict_severity(verdict) ? verdict->findings[0].title
							  : verdict_text_no_warning(verdict),
				&summary, &tables, out, err);
}

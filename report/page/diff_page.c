/*
 * The HTML report of a diff: the changes, and both sides' stacks for the differential flame graph.
 */
#include <math.h>
#include <sys/param.h>

#include "report/page/html.h"
#include "report/page/page.h"
#include "report/text/diff_text.h"

/* Columns hold integers, so levels are stored in units of 1/PARTS of their profile. */
#define PARTS 1e12

static uint32_t method_of(struct page_tables *tables, const struct diff *diff, uint32_t method)
{
	const struct tree_method *callee = call_tree_method(&diff->tree, method);
	return page_tables_method(tables, callee->name, callee->short_name,
				  frame_category_of(callee->kind, callee->code_origin));
}

/* Fills `nodes` with the page's node for each call tree node that a compared profile uses. */
static void copy_tree(struct page_tables *tables, const struct diff *diff, uint32_t *nodes)
{
	const struct stack_estimates *entry;
	for (size_t i = 0; i < diff->pair_count; i++)
		for (uint32_t k = 0; (entry = table_row(&diff->pairs[i].entries, k)); k++)
			for (uint32_t at = entry->node; at && !nodes[at];
			     at = call_tree_node(&diff->tree, at)->parent)
				nodes[at] = 1;
	for (uint32_t at = 1; at < diff->tree.nodes.count; at++) {
		const struct call_node *call = call_tree_node(&diff->tree, at);
		if (nodes[at])
			nodes[at] = page_tables_push(
				tables, nodes[call->parent],
				page_tables_frame(tables, method_of(tables, diff, call->callee), "",
						  0));
	}
}

static void put_levels(struct page_tables *tables, const struct diff *diff, const uint32_t *nodes)
{
	json_t *profiles = json_put(&tables->json, tables->root, "profiles", json_array());
	uint32_t unknown = page_tables_push(
		tables, 0, page_tables_frame(tables, method_of(tables, diff, 0), "", 0));
	AUTO_COLUMN_TABLE struct column_table columns = {
		.names = {"profile", "+node", "before", "after"}};
	for (size_t i = 0; i < diff->pair_count; i++) {
		const struct profile_pair *pair = &diff->pairs[i];
		const struct estimate *whole = pair->whole.sides;
		double part =
			MAX(MAX(whole[SIDE_BEFORE].level, whole[SIDE_AFTER].level), 1e-9) / PARTS;
		json_push(&tables->json, profiles,
			  json_pack("{sisssssf}", "id", (int)i, "name", profile_pair_name(pair),
				    "unit", level_unit_name(pair->unit), "part", part));
		const struct stack_estimates *entry;
		for (uint32_t k = 0; (entry = table_row(&pair->entries, k)); k++)
			COLUMN_TABLE_ADD(&columns, (int64_t)i,
					 entry->node ? nodes[entry->node] : unknown,
					 llround(entry->estimates.sides[SIDE_BEFORE].level / part),
					 llround(entry->estimates.sides[SIDE_AFTER].level / part));
	}
	page_tables_put(tables, "levels", &columns);
}

static void put_focuses(struct page_tables *tables, const struct diff *diff)
{
	json_t *focuses = json_put(&tables->json, tables->root, "focuses", json_array());
	const struct method_change *change;
	for (uint32_t i = 0; (change = table_row(&diff->changes, i)); i++)
		json_push(&tables->json, focuses,
			  json_pack("{sss[i]si}", "profile", profile_pair_name(change->pair),
				    "methods", (int)method_of(tables, diff, change->method), "sign",
				    method_change_is_rise(change) ? 1 : -1));
}

static void append_levels(const double levels[SIDE_COUNT], enum level_unit unit, bool with_ratio,
			  struct buffer *out)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		html_append_element(out, "td", diff_text_level(levels[side], unit).text);
	html_append_element(out, "td", with_ratio ? diff_text_ratio(levels).text : "");
}

static void append_changes(const struct diff *diff, struct buffer *out)
{
	if (!diff->changes.count)
		return;
	buffer_append_text(out, "<div class=\"wide\"><table id=\"changes\"><tr><th>Where it starts"
				"<th>Profile<th>Before<th>After<th>Change<th>Margin of error"
				"<th>Share of the profile\n");
	const struct method_change *change;
	for (uint32_t i = 0; (change = table_row(&diff->changes, i)); i++) {
		const char *severity = severity_name(change->severity);
		bool rises = method_change_is_rise(change);
		buffer_printf(out,
			      "<tr class=\"%s\"><td><span class=\"badge\">%s</span> "
			      "<button class=\"link\" data-focus=\"%u\">",
			      severity, rises ? severity : "cheaper", i);
		html_append_text(out, call_tree_method(&diff->tree, change->method)->short_name);
		buffer_append_text(out, "</button>");
		AUTO_BUFFER struct buffer context = {0};
		diff_text_append_context(diff, change, &context);
		html_append_element(out, "p class=\"quiet\"", buffer_text(&context));
		html_append_element(out, "td", profile_pair_name(change->pair));
		append_levels(change->levels, change->pair->unit, true, out);
		html_append_element(out, "td",
				    diff_text_level(change->margin, change->pair->unit).text);
		html_append_element(out, "td", format_percent(change->share, 1).text);
	}
	buffer_append_text(out, "</table></div>\n");
}

static void append_verdict(const struct diff *diff, struct buffer *out)
{
	AUTO_BUFFER struct buffer lines = {0};
	buffer_append_text(out, "<section id=\"verdict\">\n");
	html_append_element(out, "h1", diff_text_conclusion(diff));
	diff_text_append_sides(diff, &lines);
	html_append_lines(out, "p class=\"lead\"", &lines);
	append_changes(diff, out);
	for (size_t i = 0; i < diff->finding_count; i++) {
		static const char *const statuses[] = {"new", "worse than before", "same as before",
						       "gone"};
		const struct finding_change *change = &diff->findings[i];
		html_begin_card(out, change->severity, change->finding->title,
				statuses[change->status]);
		html_end_card(out, -1);
	}
	buffer_append_text(out, "</section>\n");
}

static void append_facts(const struct diff *diff, int64_t expires_unix_ns, struct buffer *out)
{
	buffer_append_text(out, "<section id=\"facts\">\n");
	if (diff->metric_count)
		buffer_append_text(out, "<div><h2>The JVM as a whole</h2>\n"
					"<table><tr><th><th>Before<th>After<th>Change\n");
	for (const struct metric_change *at = diff->metrics;
	     at < diff->metrics + diff->metric_count; at++) {
		buffer_printf(out, "<tr%s><td>%s", at->severity ? " class=\"alarm\"" : "",
			      at->label);
		append_levels(at->levels, at->unit, at->has_changed, out);
	}
	buffer_append_text(out, diff->metric_count ? "</table></div>\n" : "");

	AUTO_BUFFER struct buffer lines = {0};
	diff_text_append_quality(diff, &lines);
	buffer_append_text(out, "<div><h2>Sample quality</h2>\n");
	html_append_lines(out, "p", &lines);
	buffer_append_text(out, "</div>\n<div><h2>Redaction and expiry</h2>\n");
	struct redaction both = {.applied = true};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct redaction *one =
			capture_redaction(diff->verdicts[side]->analysis.view->capture);
		both.applied &= one->applied;
		for (enum string_kind kind = 0; kind < STRING_KIND_COUNT; kind++)
			both.changed[kind] += one->changed[kind];
	}
	html_append_redaction_and_expiry(out, &both, expires_unix_ns);
	buffer_append_text(out, "</div>\n</section>\n");
}

int report_append_diff_page(const struct diff *diff, int64_t expires_unix_ns, struct buffer *out,
			    struct error *err)
{
	AUTO_BUFFER struct buffer summary = {0};
	append_verdict(diff, &summary);
	append_facts(diff, expires_unix_ns, &summary);

	AUTO_FREE uint32_t *nodes = calloc(diff->tree.nodes.count, sizeof *nodes);
	if (!nodes)
		return error_no_memory(err);
	AUTO_PAGE_TABLES struct page_tables tables;
	page_tables_init(&tables);
	copy_tree(&tables, diff, nodes);
	put_levels(&tables, diff, nodes);
	put_focuses(&tables, diff);
	return html_append_page(diff_text_conclusion(diff), &summary, &tables, out, err);
}

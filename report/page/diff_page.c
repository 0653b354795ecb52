/* The page of a comparison: its changes, and both sides' stacks for the differential graph. */
#include <math.h>
#include <sys/param.h>

#include "report/page.h"
#include "report/page/markup.h"
#include "report/text/diff_text.h"

/* Levels travel as whole parts of their profile. */
#define PARTS 1e12

static uint32_t method_of(struct book *book, const struct diff *diff, uint32_t method)
{
	const struct callee *callee = calls_callee(&diff->calls, method);
	return book_method(book, callee->name, callee->short_name,
			   book_hue(callee->kind, callee->maker));
}

/* Fills `nodes` with the book's, for each call that some ledger has a stack through. */
static void copy_calls(struct book *book, const struct diff *diff, uint32_t *nodes)
{
	const struct entry *entry;
	for (size_t i = 0; i < diff->ledger_count; i++)
		for (uint32_t k = 0; (entry = table_row(&diff->ledgers[i].entries, k)); k++)
			for (uint32_t at = entry->node; at && !nodes[at];
			     at = calls_node(&diff->calls, at)->parent)
				nodes[at] = 1;
	for (uint32_t at = 1; at < diff->calls.nodes.count; at++) {
		const struct call_path *call = calls_node(&diff->calls, at);
		if (nodes[at])
			nodes[at] = book_push(
				book, nodes[call->parent],
				book_frame(book, method_of(book, diff, call->callee), "", 0));
	}
}

static void put_levels(struct book *book, const struct diff *diff, const uint32_t *nodes)
{
	json_t *profiles = put(&book->writer, book->root, "profiles", json_array());
	uint32_t unknown = book_push(book, 0, book_frame(book, method_of(book, diff, 0), "", 0));
	AUTO_SHEET struct sheet sheet = {.names = {"profile", "+node", "before", "after"}};
	for (size_t i = 0; i < diff->ledger_count; i++) {
		const struct ledger *ledger = &diff->ledgers[i];
		const struct amount *whole = ledger->whole.sides;
		double part =
			MAX(MAX(whole[SIDE_BEFORE].level, whole[SIDE_AFTER].level), 1e-9) / PARTS;
		push(&book->writer, profiles,
		     json_pack("{sisssssf}", "id", (int)i, "name", ledger_name(ledger), "unit",
			       unit_name(ledger->unit), "part", part));
		const struct entry *entry;
		for (uint32_t k = 0; (entry = table_row(&ledger->entries, k)); k++)
			SHEET_ADD(&sheet, (int64_t)i, entry->node ? nodes[entry->node] : unknown,
				  llround(entry->pair.sides[SIDE_BEFORE].level / part),
				  llround(entry->pair.sides[SIDE_AFTER].level / part));
	}
	book_put_sheet(book, "levels", &sheet);
}

static void put_focuses(struct book *book, const struct diff *diff)
{
	json_t *focuses = put(&book->writer, book->root, "focuses", json_array());
	const struct change *change;
	for (uint32_t i = 0; (change = table_row(&diff->changes, i)); i++)
		push(&book->writer, focuses,
		     json_pack("{sss[i]si}", "profile", ledger_name(change->ledger), "methods",
			       (int)method_of(book, diff, change->method), "sign",
			       change_is_rise(change) ? 1 : -1));
}

static void append_levels(const double levels[SIDE_COUNT], enum unit unit, bool with_ratio,
			  struct buffer *out)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		markup_append_element(out, "td", diff_text_level(levels[side], unit).text);
	markup_append_element(out, "td", with_ratio ? diff_text_ratio(levels).text : "");
}

static void append_changes(const struct diff *diff, struct buffer *out)
{
	if (!diff->changes.count)
		return;
	buffer_append_text(
		out, "<div class=\"wide\"><table id=\"changes\"><tr><th>Where it starts"
		     "<th>Profile<th>Before<th>After<th>Change<th>Margin<th>Of the profile\n");
	const struct change *change;
	for (uint32_t i = 0; (change = table_row(&diff->changes, i)); i++) {
		const char *severity = severity_name(change->severity);
		bool rises = change_is_rise(change);
		buffer_printf(out,
			      "<tr class=\"%s\"><td><span class=\"badge\">%s</span> "
			      "<button class=\"link\" data-focus=\"%u\">",
			      severity, rises ? severity : "cheaper", i);
		markup_append_text(out, calls_callee(&diff->calls, change->method)->short_name);
		buffer_append_text(out, "</button>");
		AUTO_BUFFER struct buffer whereabouts = {0};
		diff_text_append_whereabouts(diff, change, &whereabouts);
		markup_append_element(out, "p class=\"quiet\"", buffer_text(&whereabouts));
		markup_append_element(out, "td", ledger_name(change->ledger));
		append_levels(change->levels, change->ledger->unit, true, out);
		markup_append_element(out, "td",
				      diff_text_level(change->margin, change->ledger->unit).text);
		markup_append_element(out, "td", figure_share(change->share, 1).text);
	}
	buffer_append_text(out, "</table></div>\n");
}

static void append_verdict(const struct diff *diff, struct buffer *out)
{
	AUTO_BUFFER struct buffer lines = {0};
	buffer_append_text(out, "<section id=\"verdict\">\n");
	markup_append_element(out, "h1", diff_text_conclusion(diff));
	diff_text_append_sides(diff, &lines);
	markup_append_lines(out, "p class=\"lead\"", &lines);
	append_changes(diff, out);
	for (size_t i = 0; i < diff->finding_count; i++) {
		static const char *const fates[] = {"new", "worse than before", "as before",
						    "gone"};
		const struct finding_change *change = &diff->findings[i];
		markup_begin_card(out, change->severity, change->finding->title,
				  fates[change->fate]);
		markup_end_card(out, -1);
	}
	buffer_append_text(out, "</section>\n");
}

static void append_facts(const struct diff *diff, int64_t expires_unix_ns, struct buffer *out)
{
	buffer_append_text(out, "<section id=\"facts\">\n");
	if (diff->gauge_count)
		buffer_append_text(out, "<div><h2>The JVM as a whole</h2>\n"
					"<table><tr><th><th>Before<th>After<th>Change\n");
	for (const struct gauge *at = diff->gauges; at < diff->gauges + diff->gauge_count; at++) {
		buffer_printf(out, "<tr%s><td>%s", at->severity ? " class=\"alarm\"" : "",
			      at->label);
		append_levels(at->levels, at->unit, at->has_changed, out);
	}
	buffer_append_text(out, diff->gauge_count ? "</table></div>\n" : "");

	AUTO_BUFFER struct buffer lines = {0};
	diff_text_append_basis(diff, &lines);
	buffer_append_text(out, "<div><h2>Sample quality</h2>\n");
	markup_append_lines(out, "p", &lines);
	buffer_append_text(out, "</div>\n<div><h2>Redaction and expiry</h2>\n");
	struct redaction both = {.applied = true};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct redaction *one =
			capture_redaction(diff->verdicts[side]->study.view->capture);
		both.applied &= one->applied;
		for (enum string_kind kind = 0; kind < STRING_KIND_COUNT; kind++)
			both.changed[kind] += one->changed[kind];
	}
	markup_append_custody(out, &both, expires_unix_ns);
	buffer_append_text(out, "</div>\n</section>\n");
}

int report_append_diff_page(const struct diff *diff, int64_t expires_unix_ns, struct buffer *out,
			    struct error *err)
{
	AUTO_BUFFER struct buffer summary = {0};
	append_verdict(diff, &summary);
	append_facts(diff, expires_unix_ns, &summary);

	AUTO_FREE uint32_t *nodes = calloc(diff->calls.nodes.count, sizeof *nodes);
	if (!nodes)
		return error_no_memory(err);
	AUTO_BOOK struct book book;
	book_init(&book);
	copy_calls(&book, diff, nodes);
	put_levels(&book, diff, nodes);
	put_focuses(&book, diff);
	return markup_append_page(diff_text_conclusion(diff), &summary, &book, out, err);
}

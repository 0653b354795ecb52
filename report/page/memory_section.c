#include "report/page/memory_section.h"

#include "analysis/memory/retention_names.h"
#include "report/memory/memory_report.h"
#include "report/page/html.h"
#include "report/text/account_text.h"
#include "report/text/retained_text.h"

#define LISTED_RETAINERS 10
#define LISTED_OWNERS 3

/* The flame graph has the rest. */
#define TREE_MIN_SHARE 0.001
#define TREE_MAX_NODES 2000
#define TREE_MAX_DEPTH 48
#define TREE_OPEN_SHARE 0.2

static void append_meter(double share, struct buffer *out)
{
	buffer_printf(out, "<meter value=\"%.3f\" aria-hidden=\"true\"></meter>", share);
}

/* `text` is emptied. */
static void append_heading(const char *title, struct buffer *text, struct buffer *out)
{
	buffer_printf(out, "<h3>%s ", title);
	html_append_element(out, "span class=\"quiet\"", buffer_text(text));
	buffer_append_text(out, "</h3>\n");
	buffer_truncate(text, 0);
}

static void append_breakdown(const struct memory_account *account, const char *title,
			     const struct breakdown *breakdown, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_append_text(&text, account_text_total(&breakdown->total).text);
	append_heading(title, &text, out);
	if (!breakdown->count)
		return;
	buffer_append_text(out, "<table><tr><th>Part<th><th>Size<th>Growth<th>Limit\n");
	for (const struct amount *part = breakdown->parts;
	     part < breakdown->parts + breakdown->count; part++) {
		if (part->trend.last <= 0)
			continue;
		double total = breakdown->total.trend.last;
		buffer_append_text(out, "<tr><td>");
		html_append_text(out, part->name);
		buffer_append_byte(out, ' ');
		html_append_element(out, "span class=\"quiet\"",
				    account_text_remark(account, part).text);
		buffer_append_text(out, "<td>");
		append_meter(total > 0 ? part->trend.last / total : 0, out);
		buffer_printf(out, "<td>%s<td>%s<td>%s\n", format_bytes(part->trend.last).text,
			      account_text_growth(part).text,
			      part->limit > 0 ? format_bytes(part->limit).text : "");
	}
	buffer_append_text(out, "</table>\n");
}

static void append_account(const struct memory_account *account, struct buffer *out)
{
	buffer_append_text(out, "<div id=\"account\">\n");
	append_breakdown(account, "Resident memory", &account->resident, out);
	if (account->nmt.count)
		append_breakdown(account, "malloc by the JVM (NMT)", &account->nmt, out);
	if (account_text_shows_cgroup(account))
		append_breakdown(account, "The cgroup", &account->cgroup, out);
	AUTO_BUFFER struct buffer lines = {0};
	account_text_append_facts(account, &lines);
	html_append_lines(out, "p", &lines);
	buffer_append_text(out, "</div>\n");
}

static void append_retainers(const struct retainers *retainers, const struct retainer_group *group,
			     struct listed_retainers listed, struct buffer *out)
{
	AUTO_BUFFER struct buffer path = {0};
	for (size_t i = 0; i < listed.count; i++) {
		const struct retainer *row = listed.rows[i];
		buffer_truncate(&path, 0);
		retained_text_append_retainer(retainers->tree.model, row, &path);
		if (i == listed.largest_count)
			buffer_append_text(out, "<tr><th colspan=\"4\">Also growing\n");
		buffer_append_text(out, "<tr>");
		html_append_element(out, "td class=\"path\"", buffer_text(&path));
		buffer_append_text(out, "<td>");
		append_meter(row->share, out);
		buffer_printf(out, "<td>%s<td>%s\n",
			      group->total.bytes ? format_bytes((double)row->bytes).text
						 : format_count((uint64_t)row->objects).text,
			      retained_text_growth(retainers, row).text);
	}
}

static void append_resources(const struct retainers *retainers, struct buffer *out)
{
	const char *head = "<h3>Owners of resources</h3>\n<table id=\"resources\">\n";
	for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
		const struct retainer_group *group = &retainers->resources[kind];
		if (!group->total.objects && !group->total.bytes)
			continue;
		buffer_printf(out, "%s<tr><th colspan=\"4\">", head);
		retained_text_append_resource_total(retainers, kind, out);
		append_retainers(retainers, group,
				 retained_text_choose_owners(group, LISTED_OWNERS), out);
		head = "";
	}
	buffer_append_text(out, *head ? "" : "</table>\n");
}

struct tree_writer {
	const struct retainers *retainers;
	struct buffer *out;
	struct buffer text;
	unsigned nodes_left;
};

static bool is_written(const struct tree_writer *writer, uint32_t node)
{
	const struct retention_node *row = retention_node(&writer->retainers->tree, node);
	return node && writer->nodes_left && row->depth <= TREE_MAX_DEPTH &&
	       (double)row->now[RETENTION_HEAP].bytes >
		       TREE_MIN_SHARE * (double)writer->retainers->heap.total.bytes;
}

static void append_node(struct tree_writer *writer, const struct retainer *row)
{
	const struct retention_tree *tree = &writer->retainers->tree;
	struct buffer *out = writer->out, *text = &writer->text;
	buffer_truncate(text, 0);
	model_append_frame_name(tree->model, model_stack(tree->model, row->path)->frame, text);
	buffer_append_text(out, "<span class=\"path\" title=\"");
	html_append_text(out, buffer_text(text));
	buffer_append_text(out, "\">");
	buffer_truncate(text, 0);
	retained_text_append_node(tree, row->node, text);
	html_append_text(out, buffer_text(text));
	buffer_append_text(out, "</span>");
	append_meter(row->share, out);
	buffer_printf(out, "<span>%s</span><span>%s</span>", format_bytes((double)row->bytes).text,
		      retained_text_growth(writer->retainers, row).text);
}

/* The depth is at most TREE_MAX_DEPTH. */
// NOLINTNEXTLINE(misc-no-recursion)
static void append_children(struct tree_writer *writer, uint32_t parent)
{
	const struct retention_tree *tree = &writer->retainers->tree;
	for (uint32_t child = retention_node(tree, parent)->first_child; is_written(writer, child);
	     child = retention_node(tree, child)->next_sibling) {
		writer->nodes_left--;
		struct retainer row = retainer_at(tree, child, RETENTION_HEAP);
		bool is_leaf = !is_written(writer, retention_node(tree, child)->first_child);
		buffer_append_text(writer->out, is_leaf ? "<p>"
						: row.share >= TREE_OPEN_SHARE
							? "<details open><summary>"
							: "<details><summary>");
		append_node(writer, &row);
		buffer_append_text(writer->out, is_leaf ? "</p>\n" : "</summary>\n");
		if (is_leaf)
			continue;
		append_children(writer, child);
		buffer_append_text(writer->out, "</details>\n");
	}
}

static void append_walk(const struct retainers *retainers, struct buffer *out)
{
	struct tree_writer writer = {retainers, out, .nodes_left = TREE_MAX_NODES};
	buffer_append_text(out, "<div id=\"retained\">\n");
	retained_text_append_heap_total(retainers, &writer.text);
	append_heading("Retained heap", &writer.text, out);
	buffer_append_text(out, "<table id=\"retainers\"><tr><th>Kept by<th><th>Size<th>Growth\n");
	append_retainers(retainers, &retainers->heap,
			 retained_text_choose(&retainers->heap, LISTED_RETAINERS, 0), out);
	buffer_append_text(out, "</table>\n");
	append_resources(retainers, out);
	buffer_append_text(out, "<h3>Retention tree</h3>\n<div id=\"tree\">\n");
	append_children(&writer, 0);
	buffer_append_text(out, "</div>\n</div>\n");
	buffer_propagate_failure(out, &writer.text);
	buffer_deinit(&writer.text);
}

int memory_section_append(const struct verdict *verdict, struct buffer *out, struct error *err)
{
	AUTO_MEMORY_REPORT struct memory_report report = {0};
	if (memory_report_init(&report, verdict, err) < 0)
		return -1;
	bool has_walk = report.retainers.tree.has_walk;
	if (!report.has_account && !has_walk)
		return 0;

	/* In a capture about something else, it must not push the flame graph off the screen. */
	bool is_open = memory_matters(verdict);
	buffer_printf(out, "<section id=\"memory\"><details%s><summary><h2>Memory</h2>",
		      is_open ? " open" : "");
	if (report.has_account && !is_open)
		buffer_printf(out, " <span class=\"quiet\">%s resident</span>",
			      format_bytes(report.account.resident.total.trend.last).text);
	buffer_append_text(out, "</summary>\n<div class=\"columns\">\n");
	if (report.has_account)
		append_account(&report.account, out);
	if (has_walk)
		append_walk(&report.retainers, out);
	buffer_append_text(out, "</div></details></section>\n");
	return 0;
}

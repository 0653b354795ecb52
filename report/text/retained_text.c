#include "report/text/retained_text.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/memory/retention_names.h"
#include "analysis/ranking/ranking.h"
#include "report/text/account_text.h"

#define ROW_LEAD "  %6s %9s %12s  "
#define BRIEF_RETAINERS 8
#define BRIEF_OWNERS 3
#define LISTED_CLASSES 10

/* Every JVM has a few descriptors and class loaders. Only --profile names their owners. */
#define FEW_RESOURCES 20
#define FEW_RESOURCE_BYTES 1000000
#define BRIEF_OWNER_SHARE 0.1

#define TREE_MIN_SHARE 0.01
#define TREE_MAX_ROWS 60
#define TREE_MAX_INDENT 16

struct listed_retainers retained_text_choose(const struct retainer_group *group, size_t max_each,
					     double min_share)
{
	struct listed_retainers listed = {0};
	while (listed.largest_count < MIN(group->largest.count, max_each) &&
	       group->largest.rows[listed.largest_count].share >= min_share)
		listed.largest_count++;
	for (; listed.count < listed.largest_count; listed.count++)
		listed.rows[listed.count] = &group->largest.rows[listed.count];
	for (size_t i = 0; i < MIN(group->growing.count, max_each); i++) {
		size_t known = 0;
		while (known < listed.largest_count &&
		       listed.rows[known]->node != group->growing.rows[i].node)
			known++;
		if (known == listed.largest_count)
			listed.rows[listed.count++] = &group->growing.rows[i];
	}
	return listed;
}

struct listed_retainers retained_text_choose_owners(const struct retainer_group *group,
						    size_t max_each)
{
	if (group->total.objects < FEW_RESOURCES && group->total.bytes < FEW_RESOURCE_BYTES)
		return (struct listed_retainers){0};
	return retained_text_choose(group, max_each, BRIEF_OWNER_SHARE);
}

struct formatted retained_text_growth(const struct retainers *retainers,
				      const struct retainer *retainer)
{
	if (!retainer->has_changed)
		return (struct formatted){""};
	return retainer->growth_bytes
		       ? account_text_byte_rate(retainers_rate(retainers, retainer->growth_bytes))
		       : account_text_count_rate(
				 retainers_rate(retainers, retainer->growth_objects));
}

void retained_text_append_heap_total(const struct retainers *retainers, struct buffer *out)
{
	const struct retainer *total = &retainers->heap.total;
	buffer_printf(out, "%s%s", retainers->tree.is_estimate ? "ESTIMATE: at least " : "",
		      format_bytes((double)total->bytes).text);
	if (total->objects)
		buffer_printf(out, " in %s",
			      format_plural((uint64_t)total->objects, "object").text);
	struct formatted growth =
		account_text_byte_rate(retainers_rate(retainers, total->growth_bytes));
	if (retainers->tree.interval_ns)
		buffer_printf(out, ", %s between two walks %s apart",
			      total->growth_bytes ? growth.text : "no change",
			      format_time((double)retainers->tree.interval_ns).text);
}

void retained_text_append_resource_total(const struct retainers *retainers, enum resource_kind kind,
					 struct buffer *out)
{
	const struct retainer *total = &retainers->resources[kind].total;
	buffer_append_text(out,
			   format_plural((uint64_t)total->objects, resource_kind_name(kind)).text);
	if (total->bytes)
		buffer_printf(out, ", %s", format_bytes((double)total->bytes).text);
	if (total->has_changed)
		buffer_printf(out, ", %s", retained_text_growth(retainers, total).text);
}

void retained_text_append_retainer(const struct model *model, const struct retainer *retainer,
				   struct buffer *out)
{
	retainer_append_path(model, retainer, out);
	if (retainer->is_in_lru_map)
		buffer_append_text(out, " (in an LRU map)");
	const struct frame *last = model_frame(model, model_stack(model, retainer->path)->frame);
	if (!retainer->is_shared || (last->kind == FRAME_MARKER && !retainer->other_field))
		return;
	buffer_append_text(out, retainer->other_field ? " (shared with " : " (shared");
	retainer_append_other_field(model, retainer, out);
	buffer_append_byte(out, ')');
}

void retained_text_append_node(const struct retention_tree *tree, uint32_t node, struct buffer *out)
{
	const struct retention_node *row = retention_node(tree, node);
	if (retention_frame(tree, node)->kind == FRAME_ELEMENT && row->own_count > 1)
		buffer_printf(out, "%s ", format_count((uint64_t)row->own_count).text);
	retention_append_step(tree->model, row->path, out);
}

void retained_text_add_path(struct paragraph *paragraph, const char *path)
{
	while (*path) {
		const char *step = strstr(path + 1, RETENTION_SEPARATOR),
			   *note = strstr(path + 1, " (");
		const char *end = step ? step : note ? note : strchr(path, 0);
		paragraph_add(paragraph, "%.*s", (int)(end - path), path);
		path = end + (*end == ' ');
	}
}

static void append_rows(const struct retainers *retainers, const struct retainer_group *group,
			struct listed_retainers listed, struct buffer *out)
{
	AUTO_BUFFER struct buffer path = {0};
	for (size_t i = 0; i < listed.count; i++) {
		const struct retainer *row = listed.rows[i];
		if (i == listed.largest_count)
			buffer_printf(out, ROW_LEAD "also growing:\n", "", "", "");
		struct paragraph line = paragraph_begin(
			out, ROW_LEAD, format_percent(row->share, 1).text,
			group->total.bytes ? format_bytes((double)row->bytes).text
					   : format_count((uint64_t)row->objects).text,
			retained_text_growth(retainers, row).text);
		line.indent += 2;
		buffer_truncate(&path, 0);
		retained_text_append_retainer(retainers->tree.model, row, &path);
		retained_text_add_path(&line, buffer_text(&path));
		paragraph_end(&line);
	}
	buffer_propagate_failure(out, &path);
}

void retained_text_append_heap(const struct retainers *retainers, bool all, struct buffer *out)
{
	if (!retainers->tree.has_walk)
		return;
	buffer_printf(out, "\n%s  ", profile_kinds[PROFILE_RETAINED].title);
	retained_text_append_heap_total(retainers, out);
	buffer_printf(out, "\n" ROW_LEAD "kept by\n", "share", "size", "growth");
	append_rows(
		retainers, &retainers->heap,
		retained_text_choose(&retainers->heap, all ? RETAINERS_MAX : BRIEF_RETAINERS, 0),
		out);
}

static void append_resources(const struct retainers *retainers, size_t max_owners, bool every_owner,
			     struct buffer *out)
{
	bool has_title = false;
	for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
		const struct retainer_group *group = &retainers->resources[kind];
		if (!group->total.objects && !group->total.bytes)
			continue;
		if (!has_title)
			buffer_printf(out, "\n%s\n", profile_kinds[PROFILE_RESOURCES].title);
		has_title = true;
		buffer_append_text(out, "  ");
		retained_text_append_resource_total(retainers, kind, out);
		buffer_append_byte(out, '\n');
		append_rows(retainers, group,
			    every_owner ? retained_text_choose(group, max_owners, 0)
					: retained_text_choose_owners(group, max_owners),
			    out);
	}
}

void retained_text_append_resources(const struct retainers *retainers, bool all, struct buffer *out)
{
	append_resources(retainers, all ? RETAINERS_MAX : BRIEF_OWNERS, false, out);
}

struct tree_printer {
	const struct retainers *retainers;
	struct buffer *out;
	struct buffer text;
	double min_bytes;
	unsigned rows_left;
};

static bool is_printed(const struct tree_printer *printer, uint32_t node)
{
	int64_t bytes = retention_node(&printer->retainers->tree, node)->now[RETENTION_HEAP].bytes;
	return node && bytes && (double)bytes >= printer->min_bytes;
}

/* The child that holds so much of the node that both fit on one row; or 0. */
static uint32_t only_child(const struct tree_printer *printer, uint32_t node)
{
	const struct retention_tree *tree = &printer->retainers->tree;
	const struct retention_node *row = retention_node(tree, node);
	int64_t rest_bytes = row->now[RETENTION_HEAP].bytes -
			     retention_node(tree, row->first_child)->now[RETENTION_HEAP].bytes;
	return is_printed(printer, row->first_child) && (double)rest_bytes < printer->min_bytes / 2
		       ? row->first_child
		       : 0;
}

/* The depth is at most TREE_MAX_ROWS. */
// NOLINTNEXTLINE(misc-no-recursion)
static void append_children(struct tree_printer *printer, uint32_t parent, int indent)
{
	const struct retention_tree *tree = &printer->retainers->tree;
	for (uint32_t child = retention_node(tree, parent)->first_child;
	     is_printed(printer, child) && printer->rows_left;
	     child = retention_node(tree, child)->next_sibling) {
		struct retainer row = retainer_at(tree, child, RETENTION_HEAP);
		struct paragraph line = paragraph_begin(
			printer->out, ROW_LEAD "%*s", format_percent(row.share, 1).text,
			format_bytes((double)row.bytes).text,
			retained_text_growth(printer->retainers, &row).text,
			MIN(indent, TREE_MAX_INDENT), "");
		line.indent += 4;
		buffer_truncate(&printer->text, 0);
		uint32_t last = child;
		for (uint32_t at = child; at; at = only_child(printer, at)) {
			buffer_append_text(&printer->text, at == child ? "" : RETENTION_SEPARATOR);
			retained_text_append_node(tree, last = at, &printer->text);
		}
		retained_text_add_path(&line, buffer_text(&printer->text));
		paragraph_end(&line);
		printer->rows_left--;
		append_children(printer, last, indent + 2);
	}
}

static int append_classes(const struct view *view, struct buffer *out, struct error *err)
{
	const struct ranking ranking = {view, .profile = PROFILE_RETAINED};
	AUTO_TABLE struct table classes = {0};
	if (ranking_classes(&ranking, &classes, err) < 0)
		return -1;
	buffer_printf(out, ROW_LEAD "%s\n", "share", "size", "objects",
		      profile_kinds[PROFILE_RETAINED].class_heading);
	const struct ranked_class *class;
	for (uint32_t i = 0; i < LISTED_CLASSES && (class = table_row(&classes, i)); i++) {
		double bytes = (double)class->sum.weight;
		struct paragraph line = paragraph_begin(
			out, ROW_LEAD,
			format_percent(bytes, (double)ranking_whole(&ranking).weight).text,
			format_bytes(bytes).text,
			class->sum.samples ? format_count(class->sum.samples).text : "");
		paragraph_add(&line, "%s", model_text(&view->model, class->name));
		paragraph_end(&line);
	}
	return 0;
}

int retained_text_append_details(const struct retainers *retainers, const struct view *view,
				 struct buffer *out, struct error *err)
{
	if (!retainers->tree.has_walk)
		return 0;
	struct tree_printer printer = {
		retainers, out, .min_bytes = TREE_MIN_SHARE * (double)retainers->heap.total.bytes,
		.rows_left = TREE_MAX_ROWS};
	buffer_printf(out, ROW_LEAD "retention tree\n", "share", "size", "growth");
	append_children(&printer, 0, 0);
	buffer_propagate_failure(out, &printer.text);
	buffer_deinit(&printer.text);
	return append_classes(view, out, err);
}

int retained_text_append_profile(const struct view *whole, enum profile_kind kind,
				 struct buffer *out, struct error *err)
{
	AUTO_VIEW struct view view = {0};
	AUTO_RETAINERS struct retainers retainers = {0};
	if (view_init(&view, whole->capture, &whole->filter, err) < 0 ||
	    (profile_is_of_first_walk(kind) && view_rewind_to_first_walk(&view, err) < 0) ||
	    retainers_init(&retainers, &view.model, err) < 0)
		return -1;
	size_t start = out->length;
	if (profile_is_of_resources(kind))
		append_resources(&retainers, RETAINERS_MAX, true, out);
	else
		retained_text_append_heap(&retainers, true, out);
	if (out->length == start)
		buffer_printf(out, "\n%s  no samples\n", profile_kinds[kind].title);
	return profile_is_of_resources(kind)
		       ? 0
		       : retained_text_append_details(&retainers, &view, out, err);
}

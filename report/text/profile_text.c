#include "report/text/profile_text.h"

#include <stdio.h>

#include "core/clock.h"
#include "core/format.h"
#include "report/text/paragraph.h"

#define ROWS_ALONE 10
/* When several profiles are shown, a row below this share is listed only if it is the first. */
#define MINOR_SHARE 0.01
#define ROW_LEAD "  %6s %9s  "
#define METHOD_LEAD "  %6s %9s %7s  "

/* Rows of each table when several profiles are shown. Wall-clock time has more distinct states. */
#define ROWS_EACH 3
#define ROWS_OF_WALL 5

struct section {
	const struct ranking *ranking;
	const struct model *model;
	struct buffer *out;
	uint32_t rows;
	double min_weight;
};

/* Whether to add this row to a list that already has `shown` rows. */
static bool takes_row(const struct section *section, uint32_t shown, struct weight_sum tally)
{
	return tally.weight && shown < section->rows &&
	       (!shown || (double)tally.weight >= section->min_weight);
}

static struct formatted share_of(const struct section *section, struct weight_sum tally)
{
	return format_percent((double)tally.weight, (double)ranking_whole(section->ranking).weight);
}

static struct paragraph begin_row(const struct section *section, struct weight_sum tally)
{
	return paragraph_begin(section->out, ROW_LEAD, share_of(section, tally).text,
			       format_count(tally.samples).text);
}

static void append_title(const struct ranking *ranking, struct buffer *out)
{
	enum profile_kind kind = ranking->profile;
	const struct profile_totals *totals = &ranking->view->totals[kind];
	double total = (double)totals->total;
	double duration_ns = (double)view_duration_ns(ranking->view, kind);
	bool in_bytes = profile_kinds[kind].unit == WEIGHT_BYTES;

	buffer_printf(out, "\n%s  ", profile_kinds[kind].title);
	if (!totals->samples && !totals->total) {
		buffer_append_text(out, "no samples\n");
		return;
	}
	if (ranking->view->model.profiles[kind].is_counted ||
	    profile_kinds[kind].unit == WEIGHT_OCCURRENCES) {
		buffer_printf(out, "%s\n", format_plural(totals->samples, "sample").text);
		return;
	}
	buffer_printf(out, "%s in %s", (in_bytes ? format_bytes(total) : format_time(total)).text,
		      format_plural(totals->samples, "sample").text);
	if (duration_ns > 0 && kind == PROFILE_CPU)
		buffer_printf(out, ": %.2f cores", total / duration_ns);
	else if (duration_ns > 0 && kind == PROFILE_ALLOC)
		buffer_printf(out, ": %s/s",
			      format_bytes(total * NS_PER_SECOND / duration_ns).text);
	else if (duration_ns > 0 && profile_kinds[kind].is_span)
		buffer_printf(out, ": %.1f threads on average", total / duration_ns);
	buffer_append_byte(out, '\n');
}

static void add_threads(const struct section *section, const struct ranked_stack *stack,
			struct paragraph *row)
{
	const char *name =
		model_text(section->model, model_thread(section->model, stack->thread)->name);
	const char *state = stack->state ? thread_state_name(stack->state) : "";
	const char *example = stack->thread_count > 1 ? ", such as " : ": ";
	paragraph_add(row, "%s%s%s%s%s", format_plural(stack->thread_count, "thread").text,
		      *state ? " " : "", state, *name ? example : "", name);
	paragraph_break(row);
}

static void add_stack_summary(const struct section *section, const struct stack_summary *summary,
			      struct paragraph *row)
{
	if (!summary->step_count)
		paragraph_add(row, "[no stack]");
	for (uint32_t i = 0; i < summary->step_count; i++) {
		const struct stack_summary_step *step = &summary->steps[i];
		char line[16] = "";
		if (step->line)
			snprintf(line, sizeof line, ":%d", step->line);
		paragraph_add(row, "%s%s%s%s", i ? "< " : "", step->after_gap ? ".. < " : "",
			      methods_get(section->ranking->methods, step->method)->short_name,
			      line);
	}
}

static int append_stacks(const struct section *section, struct error *err)
{
	const struct ranking *ranking = section->ranking;
	AUTO_TABLE struct table stacks = {0};
	if (ranking_stacks(ranking, &stacks, err) < 0)
		return -1;

	buffer_printf(section->out, ROW_LEAD "top stacks, leaf first\n", "share", "samples");
	for (uint32_t i = 0; i < stacks.count; i++) {
		const struct ranked_stack *stack = table_row(&stacks, i);
		if (!takes_row(section, i, stack->sum))
			break;
		struct paragraph row = begin_row(section, stack->sum);
		if (ranking->by_thread || ranking->profile == PROFILE_WALL ||
		    ranking->profile == PROFILE_LOCK)
			add_threads(section, stack, &row);
		add_stack_summary(section, &stack->summary, &row);
		paragraph_end(&row);
	}
	return 0;
}

static void append_method(const struct section *section, const struct ranked_method *method,
			  struct weight_sum first, struct weight_sum second)
{
	struct paragraph row =
		paragraph_begin(section->out, METHOD_LEAD, share_of(section, first).text,
				format_count(first.samples).text, share_of(section, second).text);
	paragraph_add(&row, "%s", methods_get(section->ranking->methods, method->method)->name);
	paragraph_end(&row);
}

static int append_methods(const struct section *section, struct error *err)
{
	AUTO_TABLE struct table methods = {0};
	if (ranking_methods(section->ranking, &methods, err) < 0)
		return -1;

	for (uint32_t i = 0; i < methods.count; i++) {
		const struct ranked_method *method = table_row(&methods, i);
		if (!takes_row(section, i, method->self))
			break;
		if (!i)
			buffer_printf(section->out, METHOD_LEAD "top methods\n", "self", "samples",
				      "total");
		append_method(section, method, method->self, method->total);
	}

	ranking_sort_by_total(section->ranking, &methods);
	for (uint32_t i = 0, shown = 0; i < methods.count; i++) {
		const struct ranked_method *method = table_row(&methods, i);
		if (!method->is_notable || !takes_row(section, shown, method->total))
			continue;
		if (!shown++)
			buffer_printf(section->out, METHOD_LEAD "top methods outside the JDK\n",
				      "total", "samples", "self");
		append_method(section, method, method->total, method->self);
	}
	return 0;
}

static int append_classes(const struct section *section, const char *heading, struct error *err)
{
	AUTO_TABLE struct table classes = {0};
	if (ranking_classes(section->ranking, &classes, err) < 0)
		return -1;

	if (classes.count)
		buffer_printf(section->out, ROW_LEAD "%s\n", "share", "samples", heading);
	for (uint32_t i = 0; i < classes.count; i++) {
		const struct ranked_class *ranked = table_row(&classes, i);
		if (!takes_row(section, i, ranked->sum))
			break;
		struct paragraph row = begin_row(section, ranked->sum);
		paragraph_add(&row, "%s", model_text(section->model, ranked->name));
		paragraph_end(&row);
	}
	return 0;
}

static int append_pools(const struct section *section, struct error *err)
{
	AUTO_TABLE struct table pools = {0};
	if (ranking_pools(section->ranking, &pools, err) < 0)
		return -1;

	buffer_printf(section->out, ROW_LEAD "top threads\n", "share", "samples");
	const struct ranked_pool *pool;
	for (uint32_t i = 0; (pool = table_row(&pools, i)) && takes_row(section, i, pool->sum);
	     i++) {
		struct paragraph row = begin_row(section, pool->sum);
		if (pool->thread_count > 1)
			paragraph_add(&row, "%.*s%s (%s)", (int)pool->stem_length, pool->name,
				      pool->name[pool->stem_length] ? "N" : "",
				      format_plural(pool->thread_count, "thread").text);
		else
			paragraph_add(&row, "%s", *pool->name ? pool->name : "[no name]");
		paragraph_end(&row);
	}
	return 0;
}

int profile_text_append(const struct ranking *ranking, bool alone, struct buffer *out,
			struct error *err)
{
	const struct section section = {
		.ranking = ranking,
		.model = &ranking->view->model,
		.out = out,
		.rows = alone				   ? ROWS_ALONE
			: ranking->profile == PROFILE_WALL ? ROWS_OF_WALL
							   : ROWS_EACH,
		.min_weight = alone ? 0 : MINOR_SHARE * (double)ranking_whole(ranking).weight,
	};
	append_title(ranking, out);
	if (!ranking_whole(ranking).weight)
		return 0;
	if ((ranking->by_thread && append_pools(&section, err) < 0) ||
	    append_stacks(&section, err) < 0 || append_methods(&section, err) < 0)
		return -1;
	const char *heading = profile_kinds[ranking->profile].class_heading;
	return heading ? append_classes(&section, heading, err) : 0;
}

#include "core/model/limits.h"

#include <string.h>

#include "core/format.h"

#define COLLECTOR "limits"

static void remove_earlier(struct model *model)
{
	struct outcome *rows = model->outcomes.rows;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < model->outcomes.count; i++)
		if (strcmp(model_text(model, rows[i].collector), COLLECTOR) != 0)
			rows[kept++] = rows[i];
	model->outcomes.count = kept;
}

static void append_count(struct buffer *list, uint64_t count, const char *noun)
{
	if (count)
		buffer_printf(list, "%s%s", list->length ? ", " : "",
			      format_plural(count, noun).text);
}

static bool has_omitted_frame(const struct model *model)
{
	for (frame_id id = 1; id < model_frame_count(model); id++)
		if (model_frame(model, id)->kind == FRAME_OMITTED)
			return true;
	return false;
}

static void describe_shortened(const struct model *model, struct buffer *out)
{
	AUTO_FREE uint8_t *marks = has_omitted_frame(model) ? model_stack_marks(model) : NULL;
	uint64_t samples = 0, threads = 0;
	for (uint32_t i = 0; marks && i < model->samples.count; i++)
		if (marks[model_sample(model, i)->stack] & STACK_IS_SHORTENED)
			samples += model_sample(model, i)->count;
	const struct dump_thread *thread;
	for (uint32_t i = 0; marks && (thread = table_row(&model->dumps.threads, i)); i++)
		threads += !!((marks[thread->stack] | marks[thread->mounted_stack]) &
			      STACK_IS_SHORTENED);
	if (!samples && !threads)
		return;
	buffer_append_text(out, "there were too many different stacks, so those of ");
	if (samples)
		buffer_printf(out, "%s%s", format_plural(samples, "sample").text,
			      threads ? " and " : "");
	if (threads)
		buffer_printf(out, "%s in thread dumps", format_plural(threads, "thread").text);
	buffer_append_text(out, " have [" FRAME_OMITTED_NAME "] in the middle; their top frames "
				"were kept, and the totals are still correct");
}

static void describe_thinned(const struct model *model, struct buffer *out)
{
	uint64_t thinned = 0;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		thinned += model->thinned[kind];
	if (thinned)
		buffer_printf(out,
			      "there were too many samples, so %s were thinned out, and others "
			      "carry their weight; the totals are still correct",
			      format_count(thinned).text);
}

static void describe_lines(const struct model *model, struct buffer *out)
{
	if (model->stack_budget.dropped_lines)
		buffer_printf(out,
			      "there were too many different frames, so %s had the line number "
			      "left out",
			      format_plural(model->stack_budget.dropped_lines, "frame").text);
}

static void describe_overflow(const struct model *model, struct buffer *out)
{
	const struct dump_tables *dumps = &model->dumps;
	const struct {
		uint64_t count;
		const char *noun;
	} tables[] = {
		{model->samples.overflow, "sample"},
		{model->strings.rows.overflow, "name"},
		{model->frames.overflow + model->stacks.overflow, "frame"},
		{model->threads.overflow + dumps->threads.overflow, "thread"},
		{dumps->dumps.overflow, "thread dump"},
		{dumps->locks.overflow + dumps->waits.overflow, "lock"},
		{model->points.overflow, "metric value"},
	};
	uint64_t others = model_overflow(model);
	AUTO_BUFFER struct buffer list = {0};
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		append_count(&list, tables[i].count, tables[i].noun);
		others -= tables[i].count;
	}
	append_count(&list, others, list.length ? "other record" : "record");
	if (list.length)
		buffer_printf(out, "the capture reached a size limit, and this was left out: %s",
			      buffer_text(&list));
}

void model_report_limits(struct model *model, enum outcome_status less_detail, const char *next)
{
	static void (*const describers[])(const struct model *, struct buffer *) = {
		describe_overflow, describe_shortened, describe_thinned, describe_lines};
	remove_earlier(model);
	for (size_t i = 0; i < COUNT_OF(describers); i++) {
		AUTO_BUFFER struct buffer message = {0};

		/* Stacks that a file has in shortened form are no loss of this reading. */
		if (describers[i] != describe_shortened || less_detail == OUTCOME_OK ||
		    model->stack_budget.shortened)
			describers[i](model, &message);
		if (!message.length)
			continue;
		model_add_outcome(model, COLLECTOR,
				  describers[i] == describe_overflow ? OUTCOME_PARTIAL
								     : less_detail,
				  buffer_text(&message), next);
		next = NULL;
	}
}

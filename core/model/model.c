#include "core/model/model.h"

#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "core/clock.h"
#include "core/prefix_tree.h"

#define INTERNED(type, max_rows) table_of(sizeof(type), sizeof(type), max_rows)

void model_init(struct model *model)
{
	*model = (struct model){
		.frames = INTERNED(struct frame, FRAMES_MAX_ROWS),
		.stacks = table_of(sizeof(struct stack_node), 0, STACKS_MAX_ROWS),
		.branches = prefix_tree_branches(STACKS_MAX_ROWS),
		.threads = INTERNED(struct thread, THREADS_MAX_ROWS),
		.samples = table_of(sizeof(struct sample), 0, SAMPLES_MAX_ROWS),
		.facts = table_of(sizeof(struct fact), 0, FACTS_MAX_ROWS),
		.points = table_of(sizeof(struct point), 0, POINTS_MAX_ROWS),
		.outcomes = table_of(sizeof(struct outcome), 0, OUTCOMES_MAX_ROWS),
	};
	strings_init(&model->strings);
	dump_tables_init(&model->dumps);
	stack_budget_init(&model->stack_budget);
}

void model_assign_id(struct model *model)
{
	uint32_t id = (uint32_t)clock_unix_ns();
	(void)!getrandom(&id, sizeof id, GRND_NONBLOCK);
	snprintf(model->id, sizeof model->id, "%08x", id);
}

void model_deinit(struct model *model)
{
	strings_deinit(&model->strings);
	table_deinit(&model->frames);
	table_deinit(&model->stacks);
	table_deinit(&model->branches);
	table_deinit(&model->threads);
	table_deinit(&model->samples);
	table_deinit(&model->facts);
	table_deinit(&model->points);
	table_deinit(&model->outcomes);
	dump_tables_deinit(&model->dumps);
	stack_budget_deinit(&model->stack_budget);
}

string_id model_intern(struct model *model, enum string_kind kind, const char *text)
{
	return text ? strings_intern(&model->strings, kind, text, strlen(text)) : 0;
}

string_id model_intern_span(struct model *model, enum string_kind kind, struct span text)
{
	return strings_intern(&model->strings, kind, text.at, span_length(text));
}

const char *model_text(const struct model *model, string_id id)
{
	return strings_get(&model->strings, id)->text;
}

uint64_t model_overflow(const struct model *model)
{
	return model->strings.rows.overflow + model->frames.overflow + model->stacks.overflow +
	       model->threads.overflow + model->samples.overflow + model->facts.overflow +
	       model->points.overflow + model->outcomes.overflow +
	       dump_tables_overflow(&model->dumps) + model->earlier_overflow;
}

const char *access_level_name(enum access_level level)
{
	static const char *const names[LEVEL_COUNT] = {"file", "outside", "attach", "agent"};
	return names[level];
}

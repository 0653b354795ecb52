#include "collectors/table_limits.h"

#include <sys/param.h>

/* The budgets are lowered when only this part of the memory is left. */
#define SPARE_PARTS 4

/* A node, and its share of the indexes. */
#define NODE_BYTES 12

/* So that even with very little memory a capture keeps something to analyse. */
#define LEAST_SAMPLE_ROWS 8192U

static void set_usual_budgets(struct table_limits *limits, struct model *model)
{
	limits->sample_rows = MAX(limits->sample_rows, CAPTURE_SAMPLE_ROWS);
	model->stack_budget.nodes = STACK_BUDGET_NODES;
}

void table_limits_init(struct table_limits *limits, struct model *model, int64_t memory_cap_bytes)
{
	*limits = (struct table_limits){.memory_cap_bytes = memory_cap_bytes};
	set_usual_budgets(limits, model);
	model->strings.keeps_reserves = true;

	/* Shortened stacks may take half of the spare memory. */
	int64_t extra_nodes = memory_cap_bytes / SPARE_PARTS / 2 / NODE_BYTES / STACK_BUDGET_EXTRAS;
	model->stack_budget.extra_nodes = (uint32_t)MIN(extra_nodes, STACK_BUDGET_NODES / 4);
}

uint32_t table_limits_update(struct table_limits *limits, struct model *model,
			     int64_t resident_bytes)
{
	/* Thinning frees no memory. The table only stops growing, and uses its old rows again. */
	int64_t cap_bytes = limits->memory_cap_bytes;
	bool is_short = resident_bytes > cap_bytes - cap_bytes / SPARE_PARTS;
	if (is_short && !limits->is_short_of_memory) {
		struct stack_budget *budget = &model->stack_budget;
		budget->nodes = MIN(budget->nodes, model_budgeted_nodes(model));
		limits->sample_rows =
			MIN(limits->sample_rows, model->samples.count + LEAST_SAMPLE_ROWS);
	} else if (!is_short && limits->is_short_of_memory) {
		set_usual_budgets(limits, model); /* as after a heap walk */
	}
	limits->is_short_of_memory = is_short;
	return model->samples.count >= limits->sample_rows ? limits->sample_rows / 2 : 0;
}

void table_limits_note_thinned(struct table_limits *limits, const struct model *model)
{
	/* If too many rows had to stay, trying again at once would only cost time. */
	uint32_t rows = model->samples.count;
	limits->sample_rows = MAX(limits->sample_rows, rows + rows / 4);
}

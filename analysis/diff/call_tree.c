#include "analysis/diff/call_tree.h"

#include <string.h>

#include "analysis/diff/stable_names.h"
#include "core/prefix_tree.h"
#include "core/text.h"

void call_tree_init(struct call_tree *tree)
{
	strings_init(&tree->names);
	tree->methods = table_of(sizeof(struct tree_method), 0, STRINGS_MAX_ROWS + 1);
	tree->nodes = table_of(sizeof(struct call_node), 0, 2 * STACKS_MAX_ROWS);
	tree->branches = prefix_tree_branches(2 * STACKS_MAX_ROWS);
	table_append(&tree->methods,
		     &(struct tree_method){"[unknown]", "[unknown]", .kind = FRAME_BROKEN});
	table_append(&tree->nodes, &(struct call_node){.callee = TABLE_NONE});
}

void call_tree_deinit(struct call_tree *tree)
{
	strings_deinit(&tree->names);
	table_deinit(&tree->methods);
	table_deinit(&tree->nodes);
	table_deinit(&tree->branches);
}

static uint32_t add_method(struct call_tree *tree, const struct classifier *classifier,
			   method_id id, struct buffer *name)
{
	const struct method *method = methods_get(&classifier->methods, id);
	const struct method_info *method_info = &classifier->method_info[id];
	buffer_truncate(name, 0);
	stable_name_append(name, method->name);
	bool is_step = frame_kind_is_retention(method->kind);
	string_id index = strings_intern(&tree->names, is_step ? STRING_CLASS : STRING_METHOD,
					 buffer_text(name), name->length);
	if (index < tree->methods.count)
		return index;
	const char *text = strings_get(&tree->names, index)->text;
	struct tree_method callee = {
		text, method->kind == FRAME_JAVA ? methods_short_name(text) : text, method->kind,
		method_info->code_origin,
		method_info->code_origin == ORIGIN_APPLICATION && !method_info->is_sleep_wrapper};
	if (is_step)
		callee.short_name = methods_short_step(text, method->kind);
	if (text_starts_with(text, "[unknown")) /* other profilers' name for a failed stack walk */
		callee.kind = FRAME_BROKEN;
	return table_append(&tree->methods, &callee) == TABLE_NONE ? 0 : index;
}

static bool has_failed(const struct call_tree *tree)
{
	return tree->names.rows.overflow || tree->methods.overflow || tree->nodes.overflow;
}

/* Where a capture has kernel frames. */
struct kernel_use {
	bool in_any_stack;
	bool in_cpu_samples;
};

static struct kernel_use kernel_use_of(const struct classifier *classifier)
{
	const struct model *model = classifier->model;
	struct kernel_use use = {0};
	for (method_id id = 1; id < classifier->methods.rows.count; id++)
		use.in_any_stack |= methods_get(&classifier->methods, id)->kind == FRAME_KERNEL;
	for (uint32_t i = 0; use.in_any_stack && !use.in_cpu_samples && i < model->samples.count;
	     i++)
		use.in_cpu_samples = model_sample(model, i)->profile == PROFILE_CPU &&
				     stack_frame(classifier, model_sample(model, i)->stack)->kind ==
					     FRAME_KERNEL;
	return use;
}

/* Other tools' files have kernel functions as native ones, so one of the same name is kept. */
static void hide_unmatched_kernel_code(const struct classifier *classifier,
				       const struct classifier *other, bool *is_hidden)
{
	struct kernel_use own = kernel_use_of(classifier), others = kernel_use_of(other);
	if (!own.in_any_stack ||
	    (others.in_any_stack && own.in_cpu_samples == others.in_cpu_samples))
		return;
	AUTO_TABLE struct table names =
		table_of(sizeof(uint64_t), sizeof(uint64_t), FRAMES_MAX_ROWS);
	for (method_id id = 1; id < other->methods.rows.count; id++) {
		const struct method *method = methods_get(&other->methods, id);
		if (method->kind == FRAME_NATIVE)
			table_intern(&names,
				     &(uint64_t){table_hash(method->name, strlen(method->name))});
	}
	for (method_id id = 1; id < classifier->methods.rows.count; id++) {
		const struct method *method = methods_get(&classifier->methods, id);
		is_hidden[id] =
			method->kind == FRAME_KERNEL &&
			table_find(&names,
				   &(uint64_t){table_hash(method->name, strlen(method->name))}) ==
				TABLE_NONE;
	}
}

int call_tree_add(struct call_tree *tree, const struct classifier *classifier,
		  const struct classifier *other, uint32_t **of_stack, struct error *err)
{
	AUTO_FREE bool *is_hidden = calloc(classifier->methods.rows.count, sizeof *is_hidden);
	AUTO_BUFFER struct buffer name = {0};
	AUTO_FREE uint32_t *of_method = calloc(classifier->methods.rows.count, sizeof *of_method);
	uint32_t *nodes = *of_stack = calloc(model_stack_count(classifier->model), sizeof *nodes);
	if (!is_hidden || !of_method || !nodes || has_failed(tree))
		return error_no_memory(err);
	for (method_id id = 1; id < classifier->methods.rows.count; id++)
		of_method[id] = add_method(tree, classifier, id, &name);
	hide_unmatched_kernel_code(classifier, other, is_hidden);

	for (stack_id stack = 1; stack < model_stack_count(classifier->model); stack++) {
		if (has_failed(tree))
			break;
		method_id id = stack_method(classifier, stack);
		const struct method *method = methods_get(&classifier->methods, id);
		struct call_node call = {.parent = nodes[stack_caller(classifier, stack)],
					 .callee = of_method[id]};
		call.has_java =
			method->kind == FRAME_JAVA || call_tree_node(tree, call.parent)->has_java;
		/* Some tools show the frame that calls a lambda, and some do not. */
		nodes[stack] = method->hidden || is_hidden[id]
				       ? call.parent
				       : prefix_tree_intern(&tree->nodes, &tree->branches,
							    PREFIX_ROOT_IN_ROW_0, &call);
	}
	if (has_failed(tree))
		return error_set(
			err, ERROR_LIMIT, "compare smaller files",
			"the two inputs together have too many different methods or stacks");
	return buffer_check(&name, err);
}

#include "core/model/stacks.h"

#include <string.h>

#include "core/model/model.h"
#include "core/prefix_tree.h"
#include "core/text.h"

frame_id model_intern_frame(struct model *model, const struct frame *frame)
{
	struct stack_budget *budget = &model->stack_budget;
	if (model->frames.count < budget->frames)
		return table_intern(&model->frames, frame) + 1;

	/* It is added now, so that it is there once the table is full. */
	frame_id omitted = table_intern(&model->frames, &(struct frame){.kind = FRAME_OMITTED}) + 1;
	frame_id id = table_find(&model->frames, frame) + 1;
	if (id)
		return id;
	struct frame method = *frame;
	if (method.kind == FRAME_JAVA && method.line > 0) {
		method.line = LINE_UNKNOWN;
		budget->dropped_lines++;
	}
	id = table_intern(&model->frames, &method) + 1;
	return id ? id : omitted;
}

stack_id model_find_callee(const struct model *model, stack_id parent, frame_id frame)
{
	return prefix_tree_find(&model->stacks, &model->branches, PREFIX_ROOT_WITHOUT_ROW,
				(struct prefix_key){parent, frame});
}

stack_id model_push_frame(struct model *model, stack_id parent, frame_id frame)
{
	stack_id stack = frame ? prefix_tree_intern(&model->stacks, &model->branches,
						    PREFIX_ROOT_WITHOUT_ROW,
						    &(struct stack_node){parent, frame})
			       : 0;
	return stack ? stack : parent;
}

stack_id model_broken_root(struct model *model, const char *reason)
{
	struct frame frame = {.kind = FRAME_BROKEN,
			      .name = model_intern(model, STRING_TRUSTED, reason)};
	return model_push_frame(model, 0, model_intern_frame(model, &frame));
}

stack_id model_truncated_root(struct model *model)
{
	struct frame frame = {.kind = FRAME_TRUNCATED};
	return model_push_frame(model, 0, model_intern_frame(model, &frame));
}

stack_id model_user_stack(const struct model *model, stack_id stack)
{
	while (model_frame(model, model_stack(model, stack)->frame)->kind == FRAME_KERNEL)
		stack = model_stack(model, stack)->parent;
	return stack;
}

uint8_t *model_stack_marks(const struct model *model)
{
	uint8_t *marks = calloc(model_stack_count(model), sizeof *marks);
	for (stack_id id = 1; marks && id < model_stack_count(model); id++) {
		const struct stack_node *node = model_stack(model, id);
		uint32_t kind = model_frame(model, node->frame)->kind;
		marks[id] = marks[node->parent] | (kind == FRAME_OMITTED ? STACK_IS_SHORTENED : 0) |
			    (kind == FRAME_BROKEN && !node->parent ? STACK_IS_BROKEN : 0);
	}
	return marks;
}

size_t model_stack_frames(const struct model *model, stack_id stack, frame_id *frames,
			  size_t capacity)
{
	size_t count = 0;
	for (; stack && count < capacity; stack = model_stack(model, stack)->parent)
		frames[count++] = model_stack(model, stack)->frame;
	return count;
}

uint32_t *model_stack_preorder(const struct model *model)
{
	uint32_t count = model_stack_count(model);
	uint32_t *ranks = calloc(count, sizeof *ranks);
	AUTO_FREE uint32_t *sizes = calloc(count, sizeof *sizes);
	if (!ranks || !sizes) {
		free(ranks);
		return NULL;
	}

	/* First each node's place among its parent's descendants, and then among all nodes. */
	for (stack_id id = count - 1; id; id--) {
		stack_id parent = model_stack(model, id)->parent;
		ranks[id] = sizes[parent] + 1;
		sizes[parent] += sizes[id] + 1;
	}
	for (stack_id id = 1; id < count; id++)
		ranks[id] += ranks[model_stack(model, id)->parent];
	return ranks;
}

static void append_bracketed(struct buffer *out, const char *label, const char *text)
{
	buffer_printf(out, "[%s", label);
	text_append_printable(out, text);
	buffer_append_byte(out, ']');
}

void model_append_frame_name(const struct model *model, frame_id id, struct buffer *out)
{
	const struct frame *frame = model_frame(model, id);
	const char *class_name = model_text(model, frame->class_name);
	const char *name = model_text(model, frame->name);
	const char *module = model_text(model, frame->module);

	if (frame->kind == FRAME_BROKEN) {
		append_bracketed(out, "broken: ", name);
	} else if (frame->kind == FRAME_TRUNCATED) {
		append_bracketed(out, "truncated", "");
	} else if (frame->kind == FRAME_OMITTED) {
		append_bracketed(out, FRAME_OMITTED_NAME, "");
	} else if (frame->kind == FRAME_CANDIDATE) {
		buffer_append_text(out, "[" FRAME_CANDIDATE_PREFIX);
		text_append_printable(out, class_name);
		buffer_append_byte(out, '.');
		text_append_printable(out, name);
		buffer_append_byte(out, ']');
	} else if (frame->kind == FRAME_MARKER) {
		append_bracketed(out, "", name);
	} else if (frame->kind == FRAME_ELEMENT) {
		text_append_printable(out, class_name);
	} else if (*name) {
		buffer_append_text(out, frame->kind == FRAME_STATIC_FIELD ? "static " : "");
		buffer_append_text(out, frame->kind == FRAME_OTHER_FIELD ? "and " : "");
		text_append_printable(out, class_name);
		buffer_append_text(out, *class_name ? "." : "");
		text_append_printable(out, name);
	} else if (frame->kind == FRAME_NATIVE && *module) {
		const char *slash = strrchr(module, '/');
		append_bracketed(out, "", slash ? slash + 1 : module);
	} else {
		append_bracketed(out, frame->kind == FRAME_KERNEL ? "kernel" : "unknown", "");
	}
}

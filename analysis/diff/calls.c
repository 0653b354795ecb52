#include "analysis/diff/calls.h"

#include <string.h>

#include "analysis/diff/names.h"
#include "core/text.h"

void calls_init(struct calls *calls)
{
	strings_init(&calls->names);
	calls->callees = table_of(sizeof(struct callee), 0, STRINGS_MAX_ROWS + 1);
	calls->nodes = table_of(sizeof(struct call_path), offsetof(struct call_path, has_java),
				2 * STACKS_MAX_ROWS);
	table_append(&calls->callees,
		     &(struct callee){"[unknown]", "[unknown]", .kind = FRAME_BROKEN});
	table_intern(&calls->nodes, &(struct call_path){.callee = TABLE_NONE});
}

void calls_deinit(struct calls *calls)
{
	strings_deinit(&calls->names);
	table_deinit(&calls->callees);
	table_deinit(&calls->nodes);
}

static uint32_t add_callee(struct calls *calls, const struct cast *cast, method_id id,
			   struct buffer *name)
{
	const struct method *method = methods_get(&cast->methods, id);
	const struct traits *traits = &cast->traits[id];
	buffer_truncate(name, 0);
	names_append_stable(name, method->name);
	string_id index =
		strings_intern(&calls->names, STRING_METHOD, buffer_text(name), name->length);
	if (index < calls->callees.count)
		return index;
	const char *text = strings_get(&calls->names, index)->text;
	struct callee callee = {text, method->kind == FRAME_JAVA ? methods_short_name(text) : text,
				method->kind, traits->maker,
				traits->maker == MAKER_APPLICATION && !traits->is_helper};
	if (text_starts_with(text, "[unknown")) /* as other profilers call a failed walk */
		callee.kind = FRAME_BROKEN;
	return table_append(&calls->callees, &callee) == TABLE_NONE ? 0 : index;
}

static bool has_failed(const struct calls *calls)
{
	return calls->names.rows.overflow || calls->callees.overflow || calls->nodes.overflow;
}

int calls_add(struct calls *calls, const struct cast *cast, uint32_t **of_stack, struct error *err)
{
	AUTO_BUFFER struct buffer name = {0};
	AUTO_FREE uint32_t *of_method = calloc(cast->methods.rows.count, sizeof *of_method);
	uint32_t *nodes = *of_stack = calloc(model_stack_count(cast->model), sizeof *nodes);
	if (!of_method || !nodes || has_failed(calls))
		return error_no_memory(err);
	for (method_id id = 1; id < cast->methods.rows.count; id++)
		of_method[id] = add_callee(calls, cast, id, &name);

	for (stack_id stack = 1; stack < model_stack_count(cast->model); stack++) {
		if (has_failed(calls))
			break;
		method_id id = cast_method(cast, stack);
		const struct method *method = methods_get(&cast->methods, id);
		struct call_path call = {.parent = nodes[cast_caller(cast, stack)],
					 .callee = of_method[id]};
		call.has_java =
			method->kind == FRAME_JAVA || calls_node(calls, call.parent)->has_java;
		/* Some tools show the frame that calls a lambda, and some do not. */
		nodes[stack] = method->hidden ? call.parent : table_intern(&calls->nodes, &call);
	}
	if (has_failed(calls))
		return error_set(err, ERROR_LIMIT, "compare smaller files",
				 "the two have more methods or calls than jdiag can hold");
	return buffer_check(&name, err);
}

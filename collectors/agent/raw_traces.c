#include "collectors/agent/raw_traces.h"

#include <sys/param.h>

#include "core/model/java_names.h"
#include "hotspot/metadata.h"
#include "proc/elf/unwinder.h"

#define METHODS_MAX (1U << 19)
#define CACHE_MAX_ROWS (1U << 16)
#define LINES_MAX (4U << 20)
#define TRACE_MAX_DEPTH (PROTOCOL_MAX_FRAMES + UNWIND_MAX_FRAMES + 3)

struct method {
	uint64_t id;
	struct frame frame;
	uint32_t first_line;
	uint32_t line_count;
};

struct resolved_frame {
	uint64_t method;
	int32_t bci;
	frame_id frame; /* not part of the key */
};

/* What a frame of `traces` is. Its `name` is an index, and its `line` is the bci. */
#define UNRESOLVED FRAME_JAVA /* of `method_ids` */
#define RESOLVED FRAME_NATIVE /* `name` is a frame_id of the model */

struct resolved_trace {
	raw_trace_id trace;
	stack_id stack;
};

/* Most stacks repeat, and one look-up for the stack is cheaper than one for each frame. */
struct cached_trace {
	uint64_t hash; /* of the frames as they were sent */
	raw_trace_id trace;
};

void raw_traces_init(struct raw_traces *raw_traces, struct model *model)
{
	*raw_traces = (struct raw_traces){
		.model = model,
		.resolved_frames = table_of(sizeof(struct resolved_frame),
					    offsetof(struct resolved_frame, frame), METHODS_MAX),
		.methods = table_of(sizeof(struct method), sizeof(uint64_t), METHODS_MAX),
		.lines = table_of(sizeof(struct protocol_line), 0, LINES_MAX),
		.method_ids = table_of(sizeof(uint64_t), sizeof(uint64_t), METHODS_MAX),
		.resolved_traces = table_of(sizeof(struct resolved_trace), sizeof(raw_trace_id),
					    SAMPLES_MAX_ROWS),
		.model_frames = table_of(sizeof(frame_id), 0, FRAMES_MAX_ROWS + 1),
		.cache = table_of(sizeof(struct cached_trace), sizeof(uint64_t), CACHE_MAX_ROWS),
	};
	model_init(&raw_traces->traces);
}

void raw_traces_deinit(struct raw_traces *raw_traces)
{
	if (raw_traces->model)
		raw_traces->model->frames.overflow += model_overflow(&raw_traces->traces) +
						      raw_traces->methods.overflow +
						      raw_traces->method_ids.overflow;
	model_deinit(&raw_traces->traces);
	table_deinit(&raw_traces->resolved_frames);
	table_deinit(&raw_traces->methods);
	table_deinit(&raw_traces->lines);
	table_deinit(&raw_traces->method_ids);
	table_deinit(&raw_traces->model_frames);
	table_deinit(&raw_traces->resolved_traces);
	table_deinit(&raw_traces->cache);
}

void raw_traces_add_method(struct raw_traces *raw_traces, struct cursor *record)
{
	struct record_method header;
	cursor_copy(record, &header, sizeof header);
	struct cursor lines =
		cursor_split(record, header.line_count * sizeof(struct protocol_line));
	const char *class_name = (const char *)cursor_bytes(record, header.class_bytes);
	const char *name = (const char *)cursor_bytes(record, header.name_bytes);
	const char *file = (const char *)cursor_bytes(record, header.file_bytes);
	if (record->failed)
		return;

	struct strings *strings = &raw_traces->model->strings;
	struct method method = {
		.id = header.method,
		.frame = {.kind = FRAME_JAVA,
			  .class_name = java_class_name(raw_traces->model, class_name,
							header.class_bytes),
			  .name = strings_intern(strings, STRING_METHOD, name, header.name_bytes),
			  .file = strings_intern(strings, STRING_SOURCE_FILE, file,
						 header.file_bytes)},
		.first_line = raw_traces->lines.count,
	};
	for (struct protocol_line line; lines.left && cursor_copy(&lines, &line, sizeof line);)
		method.line_count += table_append(&raw_traces->lines, &line) != TABLE_NONE;
	table_intern(&raw_traces->methods, &method);
}

static frame_id unresolved_frame(struct raw_traces *raw_traces, uint64_t method, int32_t bci)
{
	struct frame frame = {UNRESOLVED, .name = table_intern(&raw_traces->method_ids, &method),
			      .line = bci};
	return model_intern_frame(&raw_traces->traces, &frame);
}

static frame_id resolved_frame(struct raw_traces *raw_traces, frame_id frame)
{
	return model_intern_frame(&raw_traces->traces, &(struct frame){RESOLVED, .name = frame});
}

/* The traces have a budget of the same size as the model's. */
static struct model *within_budget(struct raw_traces *raw_traces)
{
	struct stack_budget *budget = &raw_traces->traces.stack_budget;
	budget->nodes = raw_traces->model->stack_budget.nodes;
	budget->extra_nodes = raw_traces->model->stack_budget.extra_nodes;
	return &raw_traces->traces;
}

raw_trace_id raw_traces_add_leaves(struct raw_traces *raw_traces, raw_trace_id parent,
				   const frame_id *leaves, size_t count)
{
	frame_id frames[UNWIND_MAX_FRAMES];
	count = MIN(count, COUNT_OF(frames));
	for (size_t i = 0; i < count; i++)
		frames[i] = resolved_frame(raw_traces, leaves[i]);
	return model_intern_stack(within_budget(raw_traces), parent, frames, count);
}

/* Unloading a class clears its jmethodIDs, so this is done as soon as a sample arrives. */
static frame_id resolve_from_memory(struct raw_traces *raw_traces, uint64_t id, int32_t bci)
{
	struct resolved_frame row = {id, bci, 0};
	const struct resolved_frame *known = table_row(
		&raw_traces->resolved_frames, table_find(&raw_traces->resolved_frames, &row));
	if (known)
		return known->frame;
	const struct java_method *method =
		metadata_method(raw_traces->vm, memory_word(raw_traces->vm->memory, id));
	raw_traces->has_stale_id |= id && !method;
	row.frame =
		method ? metadata_frame(raw_traces->vm, method, bci < 0 ? BCI_ENTRY : bci)
		       : model_intern_frame(raw_traces->model, &(struct frame){.kind = FRAME_JAVA});
	table_intern(&raw_traces->resolved_frames, &row);
	return row.frame;
}

/* Gives frames of `traces`, leaf first, and returns how many. */
static size_t decode(struct raw_traces *raw_traces, const uint8_t *bytes, size_t count,
		     frame_id frames[PROTOCOL_MAX_FRAMES + 1])
{
	if (raw_traces->vm)
		metadata_trim_caches(raw_traces->vm);
	for (size_t i = 0; i < count; i++) {
		struct protocol_frame frame;
		memcpy(&frame, bytes + i * sizeof frame, sizeof frame);
		bool is_valid_bci = frame.bci >= PROTOCOL_BCI_NATIVE && frame.bci <= UINT16_MAX;
		int32_t bci = is_valid_bci ? (int32_t)frame.bci : PROTOCOL_BCI_UNKNOWN;
		frames[i] =
			raw_traces->vm
				? resolved_frame(raw_traces,
						 resolve_from_memory(raw_traces, frame.method, bci))
				: unresolved_frame(raw_traces, frame.method, bci);
	}
	if (count == PROTOCOL_MAX_FRAMES)
		frames[count++] = model_intern_frame(&raw_traces->traces,
						     &(struct frame){.kind = FRAME_TRUNCATED});
	return count;
}

raw_trace_id raw_traces_read(struct raw_traces *raw_traces, struct cursor *sent, size_t count)
{
	size_t length = count * sizeof(struct protocol_frame);
	const uint8_t *bytes = cursor_bytes(sent, length);
	if (!bytes || count > PROTOCOL_MAX_FRAMES)
		return 0;
	struct cached_trace cached = {.hash = table_hash(bytes, length)};
	const struct cached_trace *known =
		table_row(&raw_traces->cache, table_find(&raw_traces->cache, &cached));
	if (known)
		return known->trace;

	frame_id frames[PROTOCOL_MAX_FRAMES + 1];
	count = decode(raw_traces, bytes, count, frames);
	struct model *traces = within_budget(raw_traces);
	uint64_t shortened = traces->stack_budget.shortened;
	cached.trace = model_intern_stack(traces, 0, frames, count);
	if (raw_traces->cache.count == CACHE_MAX_ROWS)
		table_deinit(&raw_traces->cache);
	if (traces->stack_budget.shortened == shortened)
		table_intern(&raw_traces->cache, &cached);
	return cached.trace;
}

/*
 * The line table is not sorted. A negative bci, such as a method's entry, gets the line of bci 0.
 */
static int32_t line_at(const struct raw_traces *raw_traces, const struct method *method,
		       int32_t bci)
{
	if (bci == PROTOCOL_BCI_NATIVE)
		return LINE_NATIVE_METHOD;
	const struct protocol_line *best = NULL;
	for (uint32_t i = 0; i < method->line_count; i++) {
		const struct protocol_line *line =
			table_row(&raw_traces->lines, method->first_line + i);
		if (line->bci <= (bci < 0 ? 0 : bci) && (!best || line->bci > best->bci))
			best = line;
	}
	return best ? best->line : LINE_UNKNOWN;
}

static frame_id frame_of(struct raw_traces *raw_traces, frame_id id)
{
	const struct frame *raw = model_frame(&raw_traces->traces, id);
	if (raw->kind == RESOLVED)
		return raw->name;
	struct frame frame = {.kind = raw->kind};
	const uint64_t *method_id =
		raw->kind == UNRESOLVED ? table_row(&raw_traces->method_ids, raw->name) : NULL;
	const struct method *method =
		method_id ? table_row(&raw_traces->methods,
				      table_find(&raw_traces->methods, method_id))
			  : NULL;
	if (method) {
		frame = method->frame;
		frame.line = line_at(raw_traces, method, raw->line);
	}
	return model_intern_frame(raw_traces->model, &frame);
}

static frame_id cached_frame_of(struct raw_traces *raw_traces, frame_id id)
{
	struct table *known = &raw_traces->model_frames;
	while (known->count <= id)
		if (table_append(known, &(frame_id){0}) == TABLE_NONE)
			return frame_of(raw_traces, id);
	frame_id *frame = table_row(known, id);
	if (!*frame)
		*frame = frame_of(raw_traces, id);
	return *frame;
}

stack_id raw_traces_resolve(struct raw_traces *raw_traces, raw_trace_id trace)
{
	struct table *resolved = &raw_traces->resolved_traces;
	const struct resolved_trace *known = table_row(resolved, table_find(resolved, &trace));
	if (known)
		return known->stack;

	/* The trace was within a budget already, so it is not shortened again. */
	frame_id frames[TRACE_MAX_DEPTH];
	size_t count = model_stack_frames(&raw_traces->traces, trace, frames, COUNT_OF(frames));
	for (size_t i = 0; i < count; i++)
		frames[i] = cached_frame_of(raw_traces, frames[i]);
	struct model *model = raw_traces->model;
	uint32_t nodes = model->stack_budget.nodes;
	model->stack_budget.nodes = STACKS_MAX_ROWS;
	stack_id stack = model_intern_stack(model, 0, frames, count);
	model->stack_budget.nodes = nodes;
	table_intern(resolved, &(struct resolved_trace){trace, stack});
	return stack;
}

stack_id raw_traces_read_dump_stack(struct raw_traces *raw_traces, struct cursor *sent,
				    size_t count)
{
	const uint8_t *bytes = cursor_bytes(sent, count * sizeof(struct protocol_frame));
	if (!bytes || count > PROTOCOL_MAX_FRAMES)
		return 0;
	frame_id frames[PROTOCOL_MAX_FRAMES + 1];
	count = decode(raw_traces, bytes, count, frames);
	for (size_t i = 0; i < count; i++)
		frames[i] = cached_frame_of(raw_traces, frames[i]);
	return model_intern_dump_stack(raw_traces->model, 0, frames, count);
}

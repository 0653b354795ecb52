#include "collectors/agent/raw_traces.h"

#include "core/model/java_names.h"
#include "hotspot/metadata.h"
#include "proc/elf/unwinder.h"

#define METHODS_MAX (1U << 19)
#define CACHE_MAX_ROWS (1U << 16)
#define LINES_MAX (4U << 20)
#define TRACE_MAX_DEPTH (PROTOCOL_MAX_FRAMES + UNWIND_MAX_FRAMES + 2)

/* A special bci, which means that `method` holds a frame_id of the model. */
#define BCI_RESOLVED_FRAME INT32_MIN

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

struct trace_node {
	uint64_t method;
	raw_trace_id parent;
	int32_t bci;
	stack_id stack; /* not part of the key; 0 until it is resolved */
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
		.nodes = table_of(sizeof(struct trace_node), offsetof(struct trace_node, stack),
				  STACKS_MAX_ROWS),
		.cache = table_of(sizeof(struct cached_trace), sizeof(uint64_t), CACHE_MAX_ROWS),
	};
}

void raw_traces_deinit(struct raw_traces *raw_traces)
{
	if (raw_traces->model)
		raw_traces->model->stacks.overflow += raw_traces->nodes.overflow;
	table_deinit(&raw_traces->resolved_frames);
	table_deinit(&raw_traces->methods);
	table_deinit(&raw_traces->lines);
	table_deinit(&raw_traces->nodes);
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

static raw_trace_id push(struct raw_traces *raw_traces, raw_trace_id parent, uint64_t method,
			 int32_t bci)
{
	struct trace_node trace = {.method = method, .parent = parent, .bci = bci};
	raw_trace_id id = table_intern(&raw_traces->nodes, &trace) + 1;
	return id ? id : parent;
}

raw_trace_id raw_traces_push_frame(struct raw_traces *raw_traces, raw_trace_id parent,
				   frame_id frame)
{
	return push(raw_traces, parent, frame, BCI_RESOLVED_FRAME);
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

static raw_trace_id push_all(struct raw_traces *raw_traces, const uint8_t *bytes, size_t count)
{
	raw_trace_id trace = 0;
	if (raw_traces->vm)
		metadata_trim_caches(raw_traces->vm);
	if (count == PROTOCOL_MAX_FRAMES) {
		struct frame truncated = {.kind = FRAME_TRUNCATED};
		trace = raw_traces_push_frame(raw_traces, 0,
					      model_intern_frame(raw_traces->model, &truncated));
	}
	while (count--) {
		struct protocol_frame frame;
		memcpy(&frame, bytes + count * sizeof frame, sizeof frame);
		bool is_valid_bci = frame.bci >= PROTOCOL_BCI_NATIVE && frame.bci <= UINT16_MAX;
		int32_t bci = is_valid_bci ? (int32_t)frame.bci : PROTOCOL_BCI_UNKNOWN;
		trace = raw_traces->vm ? raw_traces_push_frame(
						 raw_traces, trace,
						 resolve_from_memory(raw_traces, frame.method, bci))
				       : push(raw_traces, trace, frame.method, bci);
	}
	return trace;
}

raw_trace_id raw_traces_read(struct raw_traces *raw_traces, struct cursor *frames, size_t count)
{
	size_t length = count * sizeof(struct protocol_frame);
	const uint8_t *bytes = cursor_bytes(frames, length);
	if (!bytes || count > PROTOCOL_MAX_FRAMES)
		return 0;
	struct cached_trace cached = {.hash = table_hash(bytes, length)};
	const struct cached_trace *known =
		table_row(&raw_traces->cache, table_find(&raw_traces->cache, &cached));
	if (known)
		return known->trace;
	cached.trace = push_all(raw_traces, bytes, count);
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

static frame_id frame_of(struct raw_traces *raw_traces, const struct trace_node *trace)
{
	if (trace->bci == BCI_RESOLVED_FRAME)
		return (frame_id)trace->method;
	const struct method *method =
		table_row(&raw_traces->methods, table_find(&raw_traces->methods, &trace->method));
	struct frame frame = {.kind = FRAME_JAVA};
	if (method) {
		frame = method->frame;
		frame.line = line_at(raw_traces, method, trace->bci);
	}
	return model_intern_frame(raw_traces->model, &frame);
}

stack_id raw_traces_resolve(struct raw_traces *raw_traces, raw_trace_id trace)
{
	struct trace_node *path[TRACE_MAX_DEPTH], *at = table_row(&raw_traces->nodes, trace - 1);
	size_t depth = 0;
	for (; at && !at->stack && depth < TRACE_MAX_DEPTH;
	     at = table_row(&raw_traces->nodes, at->parent - 1))
		path[depth++] = at;

	stack_id stack = at ? at->stack : 0;
	while (depth--)
		stack = path[depth]->stack = model_push_frame(raw_traces->model, stack,
							      frame_of(raw_traces, path[depth]));
	return stack;
}

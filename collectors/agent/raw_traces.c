#include "collectors/agent/raw_traces.h"

#include "core/model/java_names.h"
#include "hotspot/metadata.h"
#include "proc/elf/unwinder.h"

#define METHODS_MAX (1U << 19)
#define WHOLES_MAX (1U << 16)
#define LINES_MAX (4U << 20)
#define DRAFT_MAX_DEPTH (PROTOCOL_MAX_FRAMES + UNWIND_MAX_FRAMES + 2)

/* In place of a bci: `method` is a frame of the model. */
#define READY_FRAME INT32_MIN

struct method {
	uint64_t id;
	struct frame frame;
	uint32_t first_line;
	uint32_t line_count;
};

struct named_frame {
	uint64_t method;
	int32_t bci;
	frame_id frame; /* not part of the key */
};

struct draft {
	uint64_t method;
	draft_id parent;
	int32_t bci;
	stack_id stack; /* not part of the key; 0 until it is resolved */
};

/* Most stacks come many times, and one look-up is cheaper than one for each frame. */
struct whole {
	uint64_t hash; /* of the frames as they were sent */
	draft_id draft;
};

void drafts_init(struct drafts *drafts, struct model *model)
{
	*drafts = (struct drafts){
		.model = model,
		.named_frames = table_of(sizeof(struct named_frame),
					 offsetof(struct named_frame, frame), METHODS_MAX),
		.methods = table_of(sizeof(struct method), sizeof(uint64_t), METHODS_MAX),
		.lines = table_of(sizeof(struct protocol_line), 0, LINES_MAX),
		.nodes = table_of(sizeof(struct draft), offsetof(struct draft, stack),
				  STACKS_MAX_ROWS),
		.wholes = table_of(sizeof(struct whole), sizeof(uint64_t), WHOLES_MAX),
	};
}

void drafts_deinit(struct drafts *drafts)
{
	if (drafts->model)
		drafts->model->stacks.overflow += drafts->nodes.overflow;
	table_deinit(&drafts->named_frames);
	table_deinit(&drafts->methods);
	table_deinit(&drafts->lines);
	table_deinit(&drafts->nodes);
	table_deinit(&drafts->wholes);
}

void drafts_add_method(struct drafts *drafts, struct cursor *record)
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

	struct strings *strings = &drafts->model->strings;
	struct method method = {
		.id = header.method,
		.frame = {.kind = FRAME_JAVA,
			  .class_name =
				  java_class_name(drafts->model, class_name, header.class_bytes),
			  .name = strings_intern(strings, STRING_METHOD, name, header.name_bytes),
			  .file = strings_intern(strings, STRING_SOURCE_FILE, file,
						 header.file_bytes)},
		.first_line = drafts->lines.count,
	};
	for (struct protocol_line line; lines.left && cursor_copy(&lines, &line, sizeof line);)
		method.line_count += table_append(&drafts->lines, &line) != TABLE_NONE;
	table_intern(&drafts->methods, &method);
}

static draft_id push(struct drafts *drafts, draft_id parent, uint64_t method, int32_t bci)
{
	struct draft draft = {.method = method, .parent = parent, .bci = bci};
	draft_id id = table_intern(&drafts->nodes, &draft) + 1;
	return id ? id : parent;
}

draft_id drafts_push_frame(struct drafts *drafts, draft_id parent, frame_id frame)
{
	return push(drafts, parent, frame, READY_FRAME);
}

/* Unloading a class clears its ids, so this is done as soon as a sample arrives. */
static frame_id name_from_memory(struct drafts *drafts, uint64_t id, int32_t bci)
{
	struct named_frame row = {id, bci, 0};
	const struct named_frame *known =
		table_row(&drafts->named_frames, table_find(&drafts->named_frames, &row));
	if (known)
		return known->frame;
	const struct java_method *method =
		metadata_method(drafts->vm, memory_word(drafts->vm->memory, id));
	drafts->has_stale_id |= id && !method;
	row.frame = method ? metadata_frame(drafts->vm, method, bci < 0 ? BCI_ENTRY : bci)
			   : model_intern_frame(drafts->model, &(struct frame){.kind = FRAME_JAVA});
	table_intern(&drafts->named_frames, &row);
	return row.frame;
}

static draft_id push_all(struct drafts *drafts, const uint8_t *bytes, size_t count)
{
	draft_id draft = 0;
	if (drafts->vm)
		metadata_make_room(drafts->vm);
	if (count == PROTOCOL_MAX_FRAMES) {
		struct frame truncated = {.kind = FRAME_TRUNCATED};
		draft = drafts_push_frame(drafts, 0, model_intern_frame(drafts->model, &truncated));
	}
	while (count--) {
		struct protocol_frame frame;
		memcpy(&frame, bytes + count * sizeof frame, sizeof frame);
		bool is_position = frame.bci >= PROTOCOL_BCI_NATIVE && frame.bci <= UINT16_MAX;
		int32_t bci = is_position ? (int32_t)frame.bci : PROTOCOL_BCI_UNKNOWN;
		draft = drafts->vm ? drafts_push_frame(drafts, draft,
						       name_from_memory(drafts, frame.method, bci))
				   : push(drafts, draft, frame.method, bci);
	}
	return draft;
}

draft_id drafts_read(struct drafts *drafts, struct cursor *frames, size_t count)
{
	size_t length = count * sizeof(struct protocol_frame);
	const uint8_t *bytes = cursor_bytes(frames, length);
	if (!bytes || count > PROTOCOL_MAX_FRAMES)
		return 0;
	struct whole whole = {.hash = table_hash(bytes, length)};
	const struct whole *known = table_row(&drafts->wholes, table_find(&drafts->wholes, &whole));
	if (known)
		return known->draft;
	whole.draft = push_all(drafts, bytes, count);
	table_intern(&drafts->wholes, &whole);
	return whole.draft;
}

/* The table is in no particular order. Code before the first instruction gets the first line. */
static int32_t line_at(const struct drafts *drafts, const struct method *method, int32_t bci)
{
	if (bci == PROTOCOL_BCI_NATIVE)
		return LINE_NATIVE_METHOD;
	const struct protocol_line *best = NULL;
	for (uint32_t i = 0; i < method->line_count; i++) {
		const struct protocol_line *line =
			table_row(&drafts->lines, method->first_line + i);
		if (line->bci <= (bci < 0 ? 0 : bci) && (!best || line->bci > best->bci))
			best = line;
	}
	return best ? best->line : LINE_UNKNOWN;
}

static frame_id frame_of(struct drafts *drafts, const struct draft *draft)
{
	if (draft->bci == READY_FRAME)
		return (frame_id)draft->method;
	const struct method *method =
		table_row(&drafts->methods, table_find(&drafts->methods, &draft->method));
	struct frame frame = {.kind = FRAME_JAVA};
	if (method) {
		frame = method->frame;
		frame.line = line_at(drafts, method, draft->bci);
	}
	return model_intern_frame(drafts->model, &frame);
}

stack_id drafts_resolve(struct drafts *drafts, draft_id draft)
{
	struct draft *path[DRAFT_MAX_DEPTH], *at = table_row(&drafts->nodes, draft - 1);
	size_t depth = 0;
	for (; at && !at->stack && depth < DRAFT_MAX_DEPTH;
	     at = table_row(&drafts->nodes, at->parent - 1))
		path[depth++] = at;

	stack_id stack = at ? at->stack : 0;
	while (depth--)
		stack = path[depth]->stack =
			model_push_frame(drafts->model, stack, frame_of(drafts, path[depth]));
	return stack;
}

#include "formats/jfr/export/pools.h"

#include "core/model/java_names.h"
#include "formats/jfr/export/types.h"

#define MODIFIER_NATIVE 0x100
#define MAX_CONSTANTS STACKS_MAX_ROWS

/* A capture does not say whether a frame was interpreted, compiled or inlined. */
enum {
	FRAME_TYPE_COMPILED = 1,
	FRAME_TYPE_NATIVE = 3,
	FRAME_TYPE_KERNEL = 5 /* async-profiler's number, which its converter depends on */
};
static const char *const frame_types[] = {"Interpreted", "JIT compiled", "Inlined",
					  "Native",	 "C++",		 "Kernel"};

static const char *const state_names[STATE_COUNT] = {
	[STATE_UNKNOWN] = "STATE_DEFAULT",	 [STATE_NEW] = "STATE_NEW",
	[STATE_RUNNABLE] = "STATE_RUNNABLE",	 [STATE_BLOCKED] = "STATE_BLOCKED_ON_MONITOR_ENTER",
	[STATE_WAITING] = "STATE_PARKED",	 [STATE_TIMED_WAITING] = "STATE_PARKED_TIMED",
	[STATE_TERMINATED] = "STATE_TERMINATED", [STATE_NATIVE_WAIT] = "STATE_SLEEPING",
};

/* These rows are the constants' values, field by field. */
struct class_row {
	uint32_t loader, name, package, modifiers;
};

struct method_row {
	uint32_t class, name, descriptor, modifiers, is_hidden;
};

static struct table set_of(size_t row_bytes)
{
	return table_of(row_bytes, row_bytes, MAX_CONSTANTS);
}

int pools_init(struct pools *pools, const struct model *model, struct error *err)
{
	*pools = (struct pools){
		.model = model,
		.classes = set_of(sizeof(struct class_row)),
		.packages = set_of(sizeof(string_id)),
		.methods = set_of(sizeof(struct method_row)),
		.stacks = set_of(sizeof(stack_id)),
		.threads = set_of(sizeof(thread_id)),
		.frame_methods = calloc(model_frame_count(model), sizeof(uint32_t)),
	};
	strings_init(&pools->symbols);
	return pools->frame_methods ? 0 : error_no_memory(err);
}

void pools_deinit(struct pools *pools)
{
	struct table *tables[] = {&pools->classes, &pools->packages, &pools->methods,
				  &pools->stacks, &pools->threads};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
	strings_deinit(&pools->symbols);
	free(pools->frame_methods);
	buffer_deinit(&pools->text);
}

/* JFR readers need a thread for every event, so "no thread" has a constant too. */
uint32_t pools_thread(struct pools *pools, thread_id thread)
{
	return table_intern(&pools->threads, &thread) + 1;
}

uint32_t pools_stack(struct pools *pools, stack_id stack)
{
	return table_intern(&pools->stacks, &stack) + 1;
}

static uint32_t symbol_of(struct pools *pools, struct span text)
{
	return strings_intern(&pools->symbols, STRING_TRUSTED, text.at, span_length(text)) + 1;
}

static uint32_t class_named(struct pools *pools, struct span name)
{
	const char *slash = span_starts_with(name, "[") ? NULL : span_find_last(name, '/');
	string_id package = symbol_of(pools, (struct span){name.at, slash ? slash : name.at});
	struct class_row class = {.name = symbol_of(pools, name),
				  .package =
					  slash ? table_intern(&pools->packages, &package) + 1 : 0};
	return table_intern(&pools->classes, &class) + 1;
}

uint32_t pools_class(struct pools *pools, string_id name)
{
	buffer_truncate(&pools->text, 0);
	java_append_internal_name(&pools->text, model_text(pools->model, name));
	return class_named(pools, span_of(buffer_text(&pools->text)));
}

/* A non-Java frame is written as a method of an unnamed class, as async-profiler does. */
static uint32_t method_of(struct pools *pools, frame_id id)
{
	if (pools->frame_methods[id])
		return pools->frame_methods[id];
	const struct frame *frame = model_frame(pools->model, id);
	string_id class = frame->kind == FRAME_CANDIDATE ? 0 : frame->class_name;
	struct method_row method = {
		pools_class(pools, class), .descriptor = symbol_of(pools, span_of("()V")),
		.modifiers = frame->line == LINE_NATIVE_METHOD ? MODIFIER_NATIVE : 0};
	buffer_truncate(&pools->text, 0);
	if (class)
		buffer_append_text(&pools->text, model_text(pools->model, frame->name));
	else
		model_append_frame_name(pools->model, id, &pools->text);
	method.name = symbol_of(pools, span_of(buffer_text(&pools->text)));
	return pools->frame_methods[id] = table_intern(&pools->methods, &method) + 1;
}

static uint32_t frame_type_of(const struct frame *frame)
{
	if (frame->kind == FRAME_JAVA && frame->line != LINE_NATIVE_METHOD)
		return FRAME_TYPE_COMPILED;
	return frame->kind == FRAME_KERNEL ? FRAME_TYPE_KERNEL : FRAME_TYPE_NATIVE;
}

static void append_stack(struct pools *pools, stack_id stack, struct buffer *out)
{
	const struct model *model = pools->model;
	uint32_t depth = 0;
	bool is_truncated = false;
	for (stack_id at = stack; at; at = model_stack(model, at)->parent, depth++)
		is_truncated =
			model_frame(model, model_stack(model, at)->frame)->kind == FRAME_TRUNCATED;
	depth -= is_truncated;
	buffer_append_byte(out, is_truncated);
	jfr_append_varint(out, depth);
	for (; depth; depth--, stack = model_stack(model, stack)->parent) {
		frame_id id = model_stack(model, stack)->frame;
		const struct frame *frame = model_frame(model, id);
		jfr_append_varint(out, method_of(pools, id));
		jfr_append_varint(out, frame->line > 0 ? (uint32_t)frame->line : 0);
		jfr_append_varint(out, 0);
		jfr_append_varint(out, frame_type_of(frame));
	}
}

static void append_thread(const struct pools *pools, thread_id id, struct buffer *out)
{
	const struct thread *thread = model_thread(pools->model, id);
	const char *name = model_text(pools->model, thread->name);
	jfr_append_text(out, name);
	jfr_append_varint(out, thread->tid);
	jfr_append_text(out, name);
	jfr_append_varint(out, (uint64_t)id + 1); /* readers tell threads apart by their Java ids */
	jfr_append_varint(out, 0);
}

/* The JDK's reader refuses a pool that is empty. */
static uint32_t begin_pool(struct buffer *out, enum exported_type type, uint32_t count)
{
	if (count) {
		jfr_append_varint(out, type);
		jfr_append_varint(out, count);
	}
	return count > 0;
}

static uint32_t append_rows(struct buffer *out, enum exported_type type, const struct table *rows)
{
	uint32_t pools = begin_pool(out, type, rows->count);
	const uint32_t *row;
	for (uint32_t i = 0; (row = table_row(rows, i)); i++) {
		jfr_append_varint(out, i + 1);
		for (size_t k = 0; k < rows->row_bytes / sizeof *row; k++)
			jfr_append_varint(out, row[k]);
	}
	return pools;
}

static uint32_t append_words(struct buffer *out, enum exported_type type, const char *const *words,
			     uint32_t count, uint32_t first_key)
{
	begin_pool(out, type, count);
	for (uint32_t i = 0; i < count; i++) {
		jfr_append_varint(out, first_key + i);
		jfr_append_text(out, words[i]);
	}
	return 1;
}

/* Writing one pool can add constants to the later ones. Returns the number of pools. */
static uint32_t append_pools(struct pools *pools, struct buffer *out)
{
	uint32_t count =
		append_words(out, EXPORTED_FRAME_TYPE, frame_types, COUNT_OF(frame_types), 0);
	count += append_words(out, EXPORTED_STATE, state_names, STATE_COUNT, 1);
	const uint32_t *id;
	count += begin_pool(out, EXPORTED_THREAD, pools->threads.count);
	for (uint32_t i = 0; (id = table_row(&pools->threads, i)); i++) {
		jfr_append_varint(out, i + 1);
		append_thread(pools, *id, out);
	}
	count += begin_pool(out, EXPORTED_STACK, pools->stacks.count);
	for (uint32_t i = 0; (id = table_row(&pools->stacks, i)); i++) {
		jfr_append_varint(out, i + 1);
		append_stack(pools, *id, out);
	}
	count += append_rows(out, EXPORTED_METHOD, &pools->methods);
	count += append_rows(out, EXPORTED_CLASS, &pools->classes);
	count += append_rows(out, EXPORTED_PACKAGE, &pools->packages);
	count += begin_pool(out, EXPORTED_SYMBOL, strings_count(&pools->symbols));
	for (string_id text = 0; text < strings_count(&pools->symbols); text++) {
		jfr_append_varint(out, text + 1);
		jfr_append_text(out, strings_get(&pools->symbols, text)->text);
	}
	return count;
}

int pools_append(struct pools *pools, struct buffer *out, struct error *err)
{
	AUTO_BUFFER struct buffer all = {0};
	AUTO_BUFFER struct buffer preamble = {0};
	jfr_begin_checkpoint(&preamble, 0, append_pools(pools, &all));
	if (buffer_check(&all, err) < 0 || buffer_check(&preamble, err) < 0 ||
	    buffer_check(&pools->text, err) < 0)
		return -1;
	if (pools->symbols.rows.overflow || pools->classes.overflow || pools->packages.overflow ||
	    pools->methods.overflow || pools->stacks.overflow || pools->threads.overflow)
		return error_no_memory(err);
	jfr_append_event_size(out, preamble.length + all.length);
	buffer_append(out, preamble.data, preamble.length);
	buffer_append(out, all.data, all.length);
	return buffer_check(out, err);
}

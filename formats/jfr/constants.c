#include "formats/jfr/constants.h"

#include <ctype.h>
#include <sys/param.h>

#include "core/model/java_names.h"
#include "formats/jfr/native_names.h"
#include "formats/jfr/record.h"

#define MODIFIER_NATIVE 0x100
#define FRAME_CACHE_SLOTS 16384
#define FRAME_MAX_NUMBERS 8

/* A cache entry from a frame's raw numbers to its id, so that a repeat costs one comparison. */
struct cached_frame {
	uint64_t method;
	uint64_t type;
	uint32_t line;
	frame_id frame;
};

/* The index of each field in a stack frame, or FRAME_MAX_NUMBERS if the field is absent. */
struct frame_layout {
	const struct jfr_type *type;
	uint32_t method, line, frame_type;
	uint32_t needed; /* how many fields must be read to get those three */
};

struct jfr_constants jfr_constants_for(struct model *model, bool omits_lines)
{
	return (struct jfr_constants){.model = model,
				      .omits_lines = omits_lines,
				      .methods =
					      table_of(sizeof(struct frame), 0, JFR_MAX_CONSTANTS)};
}

void jfr_constants_deinit(struct jfr_constants *constants)
{
	table_deinit(&constants->methods);
	buffer_deinit(&constants->scratch);
	free(constants->frame_cache);
}

int jfr_constants_begin_chunk(struct jfr_constants *constants, const struct jfr_chunk *chunk,
			      struct error *err)
{
	constants->chunk = chunk;
	table_deinit(&constants->methods);
	free(constants->frame_cache);
	constants->frame_cache = calloc(FRAME_CACHE_SLOTS, sizeof *constants->frame_cache);
	return constants->frame_cache ? 0 : error_no_memory(err);
}

/* The meaning of `user_data` depends on the type, so a constant of another type is ignored. */
static bool open_if_type(struct record *record, const struct jfr_constants *constants,
			 const struct jfr_constant *constant, const char *type)
{
	record_open(record, constants->chunk, constant);
	return record->type && strcmp(record->type->name, type) == 0;
}

thread_id jfr_constants_thread(struct jfr_constants *constants, struct jfr_constant *thread)
{
	struct record record;
	if (!open_if_type(&record, constants, thread, "java.lang.Thread"))
		return 0;
	if (thread->user_data)
		return thread->user_data;
	struct span name = record_text(&record, "javaName", &constants->scratch);
	if (span_is_empty(name))
		name = record_text(&record, "osName", &constants->scratch);
	return thread->user_data = model_intern_thread(
		       constants->model,
		       model_intern_span(constants->model, STRING_THREAD_NAME, name),
		       (uint32_t)record_number(&record, "osThreadId"));
}

/*
 * A hidden class's name has dots or slashes, depending on the JDK release. It ends with an address,
 * a hash or both, each after one of "./+". The address is kept, as in a thread dump.
 */
static string_id intern_class(struct jfr_constants *constants, struct span name)
{
	AUTO_BUFFER struct buffer internal = {0};
	for (; !span_is_empty(name); name.at++) {
		if (span_length(name) > 1 && isdigit((unsigned char)name.at[1]) &&
		    span_find(span_of("./+"), *name.at))
			break;
		buffer_append_byte(&internal, *name.at == '.' ? '/' : (uint8_t)*name.at);
	}
	struct span address = {span_is_empty(name) ? name.at : name.at + 1, name.end};
	const char *start = address.at;
	uint64_t number;
	if (span_take(&address, "0x") && span_take_number(&address, 16, &number))
		buffer_printf(&internal, "+%.*s", (int)(address.at - start), start);
	buffer_append_text(&internal, span_take_last(&name, ";") ? ";" : "");
	return java_class_name(constants->model, buffer_text(&internal), internal.length);
}

string_id jfr_constants_class(struct jfr_constants *constants, struct jfr_constant *class)
{
	struct record record;
	if (!open_if_type(&record, constants, class, "java.lang.Class"))
		return 0;
	if (class->user_data)
		return class->user_data;
	struct span name = record_text(&record, "name", &constants->scratch);
	return class->user_data = jfr_name_is_file_path(name)
					  ? model_intern_span(constants->model, STRING_PATH, name)
					  : intern_class(constants, name);
}

static struct frame read_method(struct jfr_constants *constants, const struct record *method)
{
	string_id owner = jfr_constants_class(constants, record_constant(method, "type"));
	bool is_in_file = strings_get(&constants->model->strings, owner)->kind == STRING_PATH;
	struct span name = record_text(method, "name", &constants->scratch);
	if (jfr_name_is_file_path(name))
		return (struct frame){FRAME_NATIVE, .module = model_intern_span(constants->model,
										STRING_PATH, name)};
	if (!owner || is_in_file)
		return (struct frame){
			FRAME_NATIVE,
			.name = model_intern_span(constants->model, STRING_SYMBOL, name),
			.module = owner};
	bool is_native = record_number(method, "modifiers") & MODIFIER_NATIVE;
	return (struct frame){FRAME_JAVA, owner,
			      model_intern_span(constants->model, STRING_METHOD, name),
			      .line = is_native ? LINE_NATIVE_METHOD : LINE_UNKNOWN};
}

static struct frame method_frame(struct jfr_constants *constants, struct jfr_constant *method)
{
	struct record record;
	if (!open_if_type(&record, constants, method, "jdk.types.Method"))
		return (struct frame){.kind = FRAME_NATIVE};
	const struct frame *known = table_row(&constants->methods, method->user_data - 1);
	if (known)
		return *known;
	struct frame frame = read_method(constants, &record);
	method->user_data = table_append(&constants->methods, &frame) + 1;
	return frame;
}

static struct jfr_constant *field_constant(const struct jfr_constants *constants,
					   const struct jfr_type *type, uint32_t field,
					   uint64_t key)
{
	return field < type->field_count
		       ? jfr_chunk_constant(constants->chunk, type->fields[field].type, key)
		       : NULL;
}

static frame_id make_frame(struct jfr_constants *constants, const struct frame_layout *layout,
			   const struct cached_frame *cached)
{
	struct frame frame = method_frame(
		constants, field_constant(constants, layout->type, layout->method, cached->method));
	struct span type = constant_text(
		constants->chunk,
		field_constant(constants, layout->type, layout->frame_type, cached->type),
		&constants->scratch);
	if (frame.kind == FRAME_NATIVE && span_equals(type, "Kernel"))
		frame.kind = FRAME_KERNEL;
	else if (frame.kind == FRAME_JAVA && span_equals(type, "Native"))
		frame.line = LINE_NATIVE_METHOD;
	else if (frame.kind == FRAME_JAVA && !frame.line && cached->line <= INT32_MAX)
		frame.line = (int32_t)cached->line;
	frame.line = constants->omits_lines ? LINE_UNKNOWN : frame.line;
	return model_intern_frame(constants->model, &frame);
}

static frame_id find_frame(struct jfr_constants *constants, const struct frame_layout *layout,
			   struct cached_frame wanted)
{
	uint64_t mixed = (wanted.method + (wanted.line * UINT64_C(8) + wanted.type) * 0x10001) *
			 0x9e3779b97f4a7c15U;
	struct cached_frame *cached = &constants->frame_cache[(mixed >> 40) % FRAME_CACHE_SLOTS];
	if (!cached->frame || cached->method != wanted.method || cached->line != wanted.line ||
	    cached->type != wanted.type) {
		*cached = wanted;
		cached->frame = make_frame(constants, layout, cached);
	}
	return cached->frame;
}

static void take_frames(struct jfr_constants *constants, const struct frame_layout *layout,
			struct cursor in, frame_id *frames, size_t count)
{
	uint64_t numbers[FRAME_MAX_NUMBERS + 1] = {0};
	const uint32_t needed = layout->needed, others = layout->type->field_count - needed;
	for (size_t k = 0; k < count; k++) {
		for (uint32_t i = 0; i < needed; i++)
			numbers[i] = jfr_take_varint(&in);
		jfr_skip_varints(&in, others);
		frames[k] = find_frame(constants, layout,
				       (struct cached_frame){numbers[layout->method],
							     numbers[layout->frame_type],
							     (uint32_t)numbers[layout->line], 0});
	}
}

static bool find_layout(const struct jfr_field *frames, bool only_methods,
			struct frame_layout *layout)
{
	if (!frames || !frames->is_array || frames->is_pooled)
		return false;
	const struct jfr_type *type = frames->type;
	*layout = (struct frame_layout){type, FRAME_MAX_NUMBERS, FRAME_MAX_NUMBERS,
					FRAME_MAX_NUMBERS, 0};
	if (type->field_count > FRAME_MAX_NUMBERS || type->varint_count != type->field_count)
		return false;
	static const char *const names[] = {"method", "lineNumber", "type"};
	uint32_t *const slots[] = {&layout->method, &layout->line, &layout->frame_type};
	for (uint32_t i = 0; i < type->field_count; i++) {
		for (size_t k = 0; k < (only_methods ? 1 : COUNT_OF(names)); k++) {
			if (strcmp(type->fields[i].name, names[k]) == 0) {
				*slots[k] = i;
				layout->needed = i + 1;
			}
		}
	}
	return true;
}

/*
 * A trace's `user_data` is its stack. If that is shortened, the high bits count down the uses until
 * the stack is added once more, as a frequent one.
 */
#define USES_SHIFT 25
#define FREQUENT_USES 64U
#define STACK_MASK ((1U << USES_SHIFT) - 1)
_Static_assert(STACKS_MAX_ROWS <= STACK_MASK, "a stack_id leaves the high bits free");

stack_id jfr_constants_stack(struct jfr_constants *constants, struct jfr_constant *trace)
{
	struct record record;
	if (!open_if_type(&record, constants, trace, "jdk.types.StackTrace"))
		return 0;
	uint32_t uses_left = trace->user_data >> USES_SHIFT;
	trace->user_data -= uses_left ? 1U << USES_SHIFT : 0;
	struct cursor in;
	struct frame_layout layout;
	if ((trace->user_data && uses_left != 1) ||
	    !find_layout(record_find(&record, "frames", &in), constants->omits_lines, &layout))
		return trace->user_data & STACK_MASK;

	frame_id frames[STACK_MAX_DEPTH]; /* leaf first */
	size_t stated = jfr_take_count(&in), count = MIN(stated, STACK_MAX_DEPTH - 1);
	take_frames(constants, &layout, in, frames, count);
	bool is_truncated = count < stated || record_number(&record, "truncated");
	stack_id stack = is_truncated ? model_truncated_root(constants->model) : 0;
	const struct stack_budget *budget = &constants->model->stack_budget;
	uint64_t shortened = budget->shortened;
	stack = model_intern_counted_stack(constants->model, stack, frames, count,
					   uses_left ? FREQUENT_USES : 1);
	bool tries_again = !uses_left && budget->shortened != shortened;
	trace->user_data = stack | (tries_again ? FREQUENT_USES << USES_SHIFT : 0);
	return stack;
}

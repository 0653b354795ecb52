#include "hotspot/metadata.h"

#include <string.h>

#include "core/model/java_names.h"

#define METHODS_MAX (1U << 17)
#define METHOD_FRAMES_MAX (1U << 19)
#define LINE_TABLE_MAX_BYTES 16384
#define ACC_NATIVE 0x100

struct method_frame {
	uint32_t serial;
	int32_t bci;
	frame_id frame;
};

/* What is read on the way from a Method, through its ConstMethod and ConstantPool, to its Klass. */
struct method_fields {
	uint64_t const_method;
	uint64_t pool;
	uint64_t class;
	uint64_t name_index;
	uint64_t class_symbol;
	uint64_t code_size;
	uint64_t words;
	uint64_t flags;
};

void metadata_init(struct hotspot *vm)
{
	vm->methods = table_of(sizeof(struct java_method), sizeof(uint64_t), METHODS_MAX);
	vm->method_frames = table_of(sizeof(struct method_frame),
				     offsetof(struct method_frame, frame), METHOD_FRAMES_MAX);
}

void metadata_trim_caches(struct hotspot *vm)
{
	if (vm->methods.count > METHODS_MAX / 4 * 3 ||
	    vm->method_frames.count > METHOD_FRAMES_MAX / 4 * 3) {
		table_deinit(&vm->methods);
		table_deinit(&vm->method_frames);
	}
}

/*
 * Validates the text, because a freed Symbol's memory can hold anything, and redaction may keep a
 * class or method name unchanged.
 */
static size_t read_symbol(const struct hotspot *vm, uint64_t symbol, char text[SYMBOL_MAX_BYTES])
{
	size_t length =
		symbol % 8 ? 0 : memory_number(vm->memory, symbol + vm->layout.symbol_length, 2);
	if (length >= SYMBOL_MAX_BYTES ||
	    memory_read_through_cache(vm->memory, symbol + vm->layout.symbol_body, text, length) !=
		    length)
		length = 0;
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)text[i] < ' ')
			length = 0;
	text[length] = 0;
	return length;
}

size_t metadata_pool_symbol(const struct hotspot *vm, uint64_t pool, uint64_t index,
			    char text[SYMBOL_MAX_BYTES])
{
	*text = 0;
	if (!index || index >= memory_number(vm->memory, pool + vm->layout.pool_length, 4))
		return 0;
	return read_symbol(vm, memory_word(vm->memory, pool + vm->layout.pool_bytes + 8 * index),
			   text);
}

size_t metadata_vm_symbol(const struct hotspot *vm, uint64_t index, char text[SYMBOL_MAX_BYTES])
{
	return read_symbol(vm, memory_word(vm->memory, vm->layout.vm_symbols_at + 8 * index), text);
}

size_t metadata_class_symbol(const struct hotspot *vm, uint64_t class, char text[SYMBOL_MAX_BYTES])
{
	if (class % 8)
		return 0;
	size_t length =
		read_symbol(vm, memory_word(vm->memory, class + vm->layout.class_name), text);
	return strchr(text, '.') ? 0 : length;
}

string_id metadata_class_name(const struct hotspot *vm, uint64_t class)
{
	char text[SYMBOL_MAX_BYTES];
	size_t length = metadata_class_symbol(vm, class, text);
	return length ? java_class_name(vm->model, text, length) : 0;
}

static bool read_method_fields(const struct hotspot *vm, uint64_t address,
			       struct method_fields *fields)
{
	const struct layout *layout = &vm->layout;
	uint8_t bytes[LAYOUT_MAX_OFFSET];
	uint64_t const_method =
		address % 8 ? 0 : memory_word(vm->memory, address + layout->method_const);
	if (!const_method || const_method % 8)
		return false;
	struct cursor copy = hotspot_copy_metadata(vm, const_method, bytes, layout->const_bytes);
	*fields = (struct method_fields){
		.const_method = const_method,
		.pool = hotspot_field(copy, layout->const_pool, 8),
		.name_index = hotspot_field(copy, layout->const_name, 2),
		.code_size = hotspot_field(copy, layout->const_code_size, 2),
		.words = hotspot_field(copy, layout->const_words, 4),
		.flags = hotspot_field(copy, layout->const_flags, 2),
	};
	fields->class = memory_word(vm->memory, fields->pool + layout->pool_holder);
	fields->class_symbol = memory_word(vm->memory, fields->class + layout->class_name);
	return fields->class_symbol && fields->words * 8 >= layout->const_bytes + fields->code_size;
}

static bool describe_method(struct hotspot *vm, const struct method_fields *fields,
			    struct java_method *method)
{
	/*
	 * A real Klass is the holder of its own ConstantPool, which garbage is not. A redefined
	 * class has a newer pool than its old methods, so the check uses the current one.
	 */
	const struct layout *layout = &vm->layout;
	uint64_t current_pool = memory_word(vm->memory, fields->class + layout->class_pool);
	char text[SYMBOL_MAX_BYTES];
	if (memory_word(vm->memory, current_pool + layout->pool_holder) != fields->class ||
	    !metadata_pool_symbol(vm, fields->pool, fields->name_index, text) ||
	    strpbrk(text, ".;[/"))
		return false;
	string_id class_name = metadata_class_name(vm, fields->class);
	if (!class_name)
		return false;
	bool is_native =
		memory_number(vm->memory, method->address + layout->method_access, 2) & ACC_NATIVE;
	method->frame = (struct frame){.kind = FRAME_JAVA,
				       .class_name = class_name,
				       .name = model_intern(vm->model, STRING_METHOD, text),
				       .line = is_native ? LINE_NATIVE_METHOD : LINE_UNKNOWN};

	uint64_t file_index_at = layout_has(layout->pool_source_file)
					 ? current_pool + layout->pool_source_file
					 : fields->class + layout->class_source_file;
	metadata_pool_symbol(vm, current_pool, memory_number(vm->memory, file_index_at, 2), text);
	method->frame.file = model_intern(vm->model, STRING_SOURCE_FILE, text);

	method->bytecodes.begin = fields->const_method + layout->const_bytes;
	method->bytecodes.end = method->bytecodes.begin + fields->code_size;
	method->lines_end = fields->flags & layout->has_line_numbers
				    ? fields->const_method + 8 * fields->words
				    : 0;
	return true;
}

const struct java_method *metadata_method(struct hotspot *vm, uint64_t address)
{
	struct java_method *method = table_row(&vm->methods, table_find(&vm->methods, &address));
	if (method && method->serial && method->class_epoch == vm->class_epoch)
		return method;

	struct method_fields fields;
	if (!read_method_fields(vm, address, &fields))
		return NULL;
	if (!method)
		method = table_row(
			&vm->methods,
			table_intern(&vm->methods, &(struct java_method){.address = address}));
	if (!method)
		return NULL;
	uint64_t fingerprint = table_hash(&fields, sizeof fields);
	if (!method->serial || method->fingerprint != fingerprint)
		method->serial = describe_method(vm, &fields, method) ? ++vm->method_serial : 0;
	method->fingerprint = fingerprint;
	method->class_epoch = vm->class_epoch;
	return method->serial ? method : NULL;
}

static uint32_t read_signed(const struct hotspot *vm, struct cursor *stream)
{
	uint32_t zigzag = hotspot_read_uint(vm, stream);
	return (zigzag >> 1) ^ -(zigzag & 1);
}

/*
 * In a compressed line number table, one byte holds a 5-bit bci delta and a 3-bit line delta. The
 * byte 0xff is followed by two larger, signed deltas.
 */
static int32_t line_at(const struct hotspot *vm, const struct java_method *method, uint32_t bci)
{
	uint8_t bytes[LINE_TABLE_MAX_BYTES];
	size_t count = method->lines_end > method->bytecodes.end
			       ? method->lines_end - method->bytecodes.end
			       : 0;
	struct cursor table = hotspot_copy_metadata(vm, method->bytecodes.end, bytes,
						    count < sizeof bytes ? count : sizeof bytes);

	uint32_t at = 0, line = 0, best_at = 0, best_line = LINE_UNKNOWN;
	for (uint32_t step; (step = (uint32_t)cursor_le(&table, 1));) {
		at += step == 0xff ? read_signed(vm, &table) : step >> 3;
		line += step == 0xff ? read_signed(vm, &table) : step & 7;
		if (at == bci)
			return (uint16_t)line;
		if (at < bci && at >= best_at) {
			best_at = at;
			best_line = line;
		}
	}
	return (uint16_t)best_line;
}

frame_id metadata_frame(struct hotspot *vm, const struct java_method *method, int32_t bci)
{
	struct method_frame row = {method->serial, bci < 0 ? 0 : bci, 0};
	const struct method_frame *known =
		table_row(&vm->method_frames, table_find(&vm->method_frames, &row));
	if (known)
		return known->frame;

	struct frame frame = method->frame;
	if (frame.line != LINE_NATIVE_METHOD)
		frame.line = line_at(vm, method, (uint32_t)row.bci);
	row.frame = model_intern_frame(vm->model, &frame);
	table_intern(&vm->method_frames, &row);
	return row.frame;
}

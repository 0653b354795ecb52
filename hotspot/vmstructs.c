#include "hotspot/vmstructs.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NAME_BYTES 128
#define MAX_FLAGS 8192

/* Names are kept only as their hashes. */
struct entry {
	uint64_t name;
	uint64_t value;
	uint64_t type; /* for a field: the hash of "sizeof TYPE" */
};

struct reader {
	struct memory *memory;
	struct symbols symbols;
	uint64_t bias;
	bool incomplete;
};

PRINTF_LIKE(1) static uint64_t key_of(const char *format, ...)
{
	char name[2 * NAME_BYTES + 8];
	va_list args;
	va_start(args, format);
	vsnprintf(name, sizeof name, format, args);
	va_end(args);
	return table_hash(name, strlen(name));
}

/* The value of the variable gHotSpotVM<table><part>. */
static uint64_t read_exported(struct reader *reader, const char *table, const char *part)
{
	char name[NAME_BYTES];
	snprintf(name, sizeof name, "gHotSpotVM%s%s", table, part);
	uint64_t address = symbols_address_of(&reader->symbols, name);
	reader->incomplete |= !address;
	return address ? memory_word(reader->memory, reader->bias + address) : 0;
}

static uint64_t number_at(const struct reader *reader, uint64_t address, size_t width)
{
	uint64_t number = 0;
	memory_read_constant(reader->memory, address, &number, width);
	return number;
}

static bool text_at(const struct reader *reader, uint64_t address, char text[NAME_BYTES])
{
	return memory_read_constant_text(reader->memory, number_at(reader, address, 8), text,
					 NAME_BYTES);
}

static void read_fields(struct vmstructs *vmstructs, struct reader *reader)
{
	uint64_t at = read_exported(reader, "Structs", "");
	uint64_t stride = read_exported(reader, "StructEntry", "ArrayStride");
	uint64_t owner_at = read_exported(reader, "StructEntry", "TypeNameOffset");
	uint64_t name_at = read_exported(reader, "StructEntry", "FieldNameOffset");
	uint64_t type_at = read_exported(reader, "StructEntry", "TypeStringOffset");
	uint64_t is_static_at = read_exported(reader, "StructEntry", "IsStaticOffset");
	uint64_t offset_at = read_exported(reader, "StructEntry", "OffsetOffset");
	uint64_t address_at = read_exported(reader, "StructEntry", "AddressOffset");

	char owner[NAME_BYTES], name[NAME_BYTES], type[NAME_BYTES];
	for (int i = 0; i < VMSTRUCTS_MAX_ENTRIES && text_at(reader, at + owner_at, owner);
	     i++, at += stride) {
		text_at(reader, at + name_at, name);
		text_at(reader, at + type_at, type);
		bool is_static = number_at(reader, at + is_static_at, 4);
		struct entry entry = {
			.name = key_of("%s::%s", owner, name),
			.value = number_at(reader, at + (is_static ? address_at : offset_at), 8),
			.type = key_of("sizeof %s", type),
		};
		table_intern(&vmstructs->entries, &entry);
	}
}

/* The tables of types and of constants both pair a name with a number. */
struct pairs {
	const char *table, *entry, *name, *value, *prefix;
	size_t width;
};

static void read_pairs(struct vmstructs *vmstructs, struct reader *reader,
		       const struct pairs *pairs)
{
	uint64_t at = read_exported(reader, pairs->table, "");
	uint64_t stride = read_exported(reader, pairs->entry, "ArrayStride");
	uint64_t name_at = read_exported(reader, pairs->entry, pairs->name);
	uint64_t value_at = read_exported(reader, pairs->entry, pairs->value);

	char name[NAME_BYTES];
	for (int i = 0; i < VMSTRUCTS_MAX_ENTRIES && text_at(reader, at + name_at, name);
	     i++, at += stride) {
		struct entry entry = {.name = key_of("%s %s", pairs->prefix, name),
				      .value = number_at(reader, at + value_at, pairs->width)};
		table_intern(&vmstructs->entries, &entry);
	}
}

bool vmstructs_read(struct vmstructs *vmstructs, struct memory *memory, const struct image *libjvm)
{
	static const struct pairs tables[] = {
		{"Types", "TypeEntry", "TypeNameOffset", "SizeOffset", "sizeof", 8},
		{"IntConstants", "IntConstantEntry", "NameOffset", "ValueOffset", "const", 4},
	};
	vmstructs_deinit(vmstructs);
	vmstructs->entries =
		table_of(sizeof(struct entry), sizeof(uint64_t), VMSTRUCTS_MAX_ENTRIES);

	struct reader reader = {.memory = memory, .bias = libjvm->bias};
	image_read_symbols(libjvm, memory, &reader.symbols);
	read_fields(vmstructs, &reader);
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		read_pairs(vmstructs, &reader, &tables[i]);
	symbols_deinit(&reader.symbols);

	/* The tables share their pages with variables, so those pages must not stay cached. */
	memory_drop_constant_cache(memory);
	if (reader.incomplete)
		vmstructs_deinit(vmstructs);
	return vmstructs->entries.count > 0;
}

void vmstructs_deinit(struct vmstructs *vmstructs)
{
	table_deinit(&vmstructs->entries);
}

static const struct entry *entry_keyed(const struct vmstructs *vmstructs, uint64_t key)
{
	return table_row(&vmstructs->entries, table_find(&vmstructs->entries, &key));
}

static const struct entry *entry_named(const struct vmstructs *vmstructs, const char *names)
{
	const struct entry *entry = NULL;
	for (size_t length; !entry && *names; names += length + (names[length] == '|')) {
		length = strcspn(names, "|");
		entry = entry_keyed(vmstructs, table_hash(names, length));
	}
	return entry;
}

uint64_t vmstructs_value(const struct vmstructs *vmstructs, const char *names)
{
	const struct entry *entry = entry_named(vmstructs, names);
	return entry ? entry->value : VMSTRUCTS_ABSENT;
}

bool vmstructs_has_type(const struct vmstructs *vmstructs, const char *names, const char *type)
{
	const struct entry *entry = entry_named(vmstructs, names);
	return entry && entry->type == key_of("sizeof %s", type);
}

uint64_t vmstructs_flag_address(const struct vmstructs *vmstructs, struct memory *memory,
				const char *name)
{
	uint64_t at = memory_word(memory, vmstructs_value(vmstructs, "JVMFlag::flags|Flag::flags"));
	uint64_t count =
		memory_word(memory, vmstructs_value(vmstructs, "JVMFlag::numFlags|Flag::numFlags"));
	uint64_t stride = vmstructs_value(vmstructs, "sizeof JVMFlag|sizeof Flag");
	uint64_t name_at = vmstructs_value(vmstructs, "JVMFlag::_name|Flag::_name");
	uint64_t address_at = vmstructs_value(vmstructs, "JVMFlag::_addr|Flag::_addr");

	const struct reader reader = {.memory = memory};
	char text[NAME_BYTES];
	for (uint64_t i = 0; at && i < count && i < MAX_FLAGS; i++, at += stride)
		if (text_at(&reader, at + name_at, text) && strcmp(text, name) == 0)
			return number_at(&reader, at + address_at, 8);
	return 0;
}

enum tristate vmstructs_flag(const struct vmstructs *vmstructs, struct memory *memory,
			     const char *name)
{
	uint8_t value;
	if (!memory_read(memory, vmstructs_flag_address(vmstructs, memory, name), &value, 1))
		return TRISTATE_UNKNOWN;
	return value ? TRISTATE_YES : TRISTATE_NO;
}

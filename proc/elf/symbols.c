#include "proc/elf/symbols.h"

#include <libelf.h>
#include <string.h>

#include "core/text.h"

/* Limits the demangler's recursion, because the names come from an untrusted file. */
#define DEMANGLE_MAX_BYTES 1024

/* A name can also be the end of other names. A search gives up after so many of those. */
#define MATCHES_MAX 256

/* From the C++ runtime, whose header is not C. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

struct symbol {
	uint64_t address;
	uint32_t size;
	uint32_t name;
};

static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

void symbols_index(struct symbols *symbols, const Elf64_Sym *entries, size_t count)
{
	table_deinit(&symbols->rows);
	symbols->rows = table_of(sizeof(struct symbol), 0, SYMBOLS_MAX_COUNT);
	for (const Elf64_Sym *entry = entries; entry < entries + count; entry++) {
		unsigned type = ELF64_ST_TYPE(entry->st_info);
		struct symbol symbol = {entry->st_value, (uint32_t)entry->st_size, entry->st_name};
		if ((type == STT_FUNC || type == STT_OBJECT) && entry->st_shndx != SHN_UNDEF &&
		    symbol.size && symbol.name < symbols->names.length)
			table_append(&symbols->rows, &symbol);
	}
	if (symbols->rows.count)
		qsort(symbols->rows.rows, symbols->rows.count, sizeof(struct symbol),
		      compare_addresses);
}

/* The file is read, not mapped: the target could truncate it, and jdiag would get SIGBUS. */
static Elf *open_elf(int fd)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

static void read_table(struct symbols *symbols, int fd, Elf *elf, Elf_Scn *section)
{
	const Elf64_Shdr *table = elf64_getshdr(section);
	const Elf64_Shdr *strings = elf64_getshdr(elf_getscn(elf, table->sh_link));
	if (!strings || strings->sh_size > SYMBOLS_MAX_NAME_BYTES ||
	    table->sh_size / sizeof(Elf64_Sym) > SYMBOLS_MAX_COUNT)
		return;
	const Elf_Data *entries = elf_getdata(section, NULL);
	uint8_t *names = buffer_extend(&symbols->names, strings->sh_size);
	if (entries && entries->d_buf && entries->d_type == ELF_T_SYM && names &&
	    pread(fd, names, strings->sh_size, (off_t)strings->sh_offset) ==
		    (ssize_t)strings->sh_size)
		symbols_index(symbols, entries->d_buf, entries->d_size / sizeof(Elf64_Sym));
}

void symbols_read_file(struct symbols *symbols, int fd)
{
	Elf *elf = open_elf(fd);
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		if (header && header->sh_type == SHT_SYMTAB) {
			read_table(symbols, fd, elf, section);
			break;
		}
	}
	elf_end(elf);
}

bool symbols_file_has_section(int fd, const char *name)
{
	Elf *elf = open_elf(fd);
	size_t names = 0;
	bool found = false;
	if (elf && elf_getshdrstrndx(elf, &names) == 0) {
		for (Elf_Scn *section = NULL; !found && (section = elf_nextscn(elf, section));) {
			const Elf64_Shdr *header = elf64_getshdr(section);
			const char *text = header ? elf_strptr(elf, names, header->sh_name) : NULL;
			found = text && strcmp(text, name) == 0;
		}
	}
	elf_end(elf);
	return found;
}

void symbols_deinit(struct symbols *symbols)
{
	table_deinit(&symbols->rows);
	buffer_deinit(&symbols->names);
}

static const char *name_of(const struct symbols *symbols, const struct symbol *symbol)
{
	return buffer_text(&symbols->names) + symbol->name;
}

const char *symbols_name_at(const struct symbols *symbols, uint64_t address)
{
	const struct symbol *rows = symbols->rows.rows;
	uint32_t low = 0;
	for (uint32_t high = symbols->rows.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (rows[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - rows[low - 1].address >= rows[low - 1].size)
		return NULL;

	/* Of several aliases, the shortest is usually the public name. */
	const char *name = name_of(symbols, &rows[--low]);
	for (; low && rows[low - 1].address == rows[low].address; low--)
		if (strlen(name_of(symbols, &rows[low - 1])) < strlen(name))
			name = name_of(symbols, &rows[low - 1]);
	return name;
}

/* Searching all the names as one text is several times faster than comparing each symbol's. */
struct address_range symbols_range_of(const struct symbols *symbols, const char *name)
{
	const char *names = buffer_text(&symbols->names), *end = names + symbols->names.length;
	const struct symbol *rows = symbols->rows.rows;
	const char *at = names;
	for (int matches = 0; matches < MATCHES_MAX && at < end; matches++, at++) {
		at = memmem(at, (size_t)(end - at) + 1, name, strlen(name) + 1);
		if (!at)
			break;
		for (uint32_t i = 0; i < symbols->rows.count; i++)
			if (rows[i].name == (size_t)(at - names))
				return (struct address_range){rows[i].address,
							      rows[i].address + rows[i].size};
	}
	return (struct address_range){0};
}

uint64_t symbols_address_of(const struct symbols *symbols, const char *name)
{
	return symbols_range_of(symbols, name).begin;
}

/* The length without the last parenthesised list and what follows it. */
static size_t length_without_parameters(const char *name)
{
	const char *at = strrchr(name, ')');
	for (int depth = 0; at && at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return (size_t)(at - name);
	}
	return strlen(name);
}

void symbols_append_demangled(struct buffer *out, const char *name)
{
	int status;
	AUTO_FREE char *demangled =
		text_starts_with(name, "_Z") && strlen(name) <= DEMANGLE_MAX_BYTES
			? __cxa_demangle(name, NULL, NULL, &status)
			: NULL;
	if (demangled)
		buffer_append(out, demangled, length_without_parameters(demangled));
	else
		buffer_append(out, name, strcspn(name, "@"));
}

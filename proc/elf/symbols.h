/* The symbol table of one ELF object. Addresses exclude the load bias. A zeroed table is empty. */
#ifndef JDIAG_PROC_ELF_SYMBOLS_H
#define JDIAG_PROC_ELF_SYMBOLS_H

#include <elf.h>

#include "core/address_range.h"
#include "core/buffer.h"
#include "core/table.h"

#define SYMBOLS_MAX_COUNT (1U << 20)
#define SYMBOLS_MAX_NAME_BYTES ((size_t)32 << 20)

struct symbols {
	struct table rows; /* sorted by address */
	struct buffer names;
};

/* Reads the file's .symtab, if it has one that is within the limits. */
void symbols_read_file(struct symbols *symbols, int fd);

/* Builds the table from ELF entries. Their string table must already be in `names`. */
void symbols_index(struct symbols *symbols, const Elf64_Sym *entries, size_t count);

void symbols_deinit(struct symbols *symbols);

/* The name of the symbol that covers the address, or NULL. */
const char *symbols_name_at(const struct symbols *symbols, uint64_t address);

/* These are linear searches. The result is 0, or empty, if there is no such symbol. */
struct address_range symbols_range_of(const struct symbols *symbols, const char *name);
uint64_t symbols_address_of(const struct symbols *symbols, const char *name);

/* Appends a C++ name demangled and without its parameters, or any other without its @version. */
void symbols_append_demangled(struct buffer *out, const char *name);

/* Whether the ELF file has a section of this name. */
bool symbols_file_has_section(int fd, const char *name);

#endif

#include "proc/elf/image.h"

#include <string.h>

#define MAX_SEGMENTS 128
#define MAX_LAST_SEGMENT_PAGES 256
#define MAX_DYNAMIC_ENTRIES 1024
#define MAX_HASH_BUCKETS (1U << 20)

/* Whether the program headers are at `address`: if so, one of them maps the table there. */
static bool has_program_headers_at(struct memory *memory, const Elf64_Ehdr *header, uint64_t start,
				   uint64_t address)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	memory_read(memory, address, segments, header->e_phnum * sizeof *segments);
	for (const Elf64_Phdr *at = segments; at < segments + header->e_phnum; at++)
		if (at->p_type == PT_LOAD && header->e_phoff - at->p_offset < at->p_filesz &&
		    start + at->p_vaddr + (header->e_phoff - at->p_offset) == address)
			return true;
	return false;
}

/*
 * Some versions of patchelf move the program headers into a new last segment, whose address does
 * not equal its file offset.
 */
static uint64_t find_program_headers(struct memory *memory, const Elf64_Ehdr *header,
				     uint64_t start, uint64_t end)
{
	uint64_t address = end + header->e_phoff % MEMORY_PAGE_BYTES;
	for (int i = 0; header->e_phoff >= MEMORY_PAGE_BYTES && i < MAX_LAST_SEGMENT_PAGES; i++) {
		address -= MEMORY_PAGE_BYTES;
		if (address > start && has_program_headers_at(memory, header, start, address))
			return address;
	}
	return start + header->e_phoff;
}

bool image_read(struct image *image, struct memory *memory, uint64_t start, uint64_t end)
{
	Elf64_Ehdr header;
	*image = (struct image){0};
	if (!memory_read_constant(memory, start, &header, sizeof header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > MAX_SEGMENTS)
		return false;

	uint64_t segments = find_program_headers(memory, &header, start, end);
	bool has_bias = false;
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;
		memory_read_constant(memory, segments + i * sizeof segment, &segment,
				     sizeof segment);
		if (segment.p_type == PT_LOAD && segment.p_memsz > segment.p_filesz) {
			image->bss = segment.p_vaddr + segment.p_filesz;
			image->bss_bytes = segment.p_memsz - segment.p_filesz;
		}
		if (segment.p_type == PT_LOAD && !has_bias) {
			image->bias = start - (segment.p_vaddr - segment.p_offset);
			has_bias = true;
		} else if (segment.p_type == PT_DYNAMIC) {
			image->dynamic = segment.p_vaddr;
		} else if (segment.p_type == PT_GNU_EH_FRAME) {
			image->eh_frame_header = segment.p_vaddr;
		}
	}
	image->dynamic += image->dynamic ? image->bias : 0;
	image->eh_frame_header += image->eh_frame_header ? image->bias : 0;
	image->bss += image->bias;
	return has_bias;
}

static uint64_t dynamic_value(const struct image *image, struct memory *memory, Elf64_Sxword tag)
{
	Elf64_Dyn entry;
	for (size_t i = 0; image->dynamic && i < MAX_DYNAMIC_ENTRIES; i++) {
		memory_read_constant(memory, image->dynamic + i * sizeof entry, &entry,
				     sizeof entry);
		if (entry.d_tag == tag || entry.d_tag == DT_NULL)
			return entry.d_tag == tag ? entry.d_un.d_val : 0;
	}
	return 0;
}

/* glibc relocates these entries in place; musl and the vDSO do not. */
static uint64_t dynamic_address(const struct image *image, struct memory *memory, Elf64_Sxword tag)
{
	uint64_t address = dynamic_value(image, memory, tag);
	return address && address < image->bias ? address + image->bias : address;
}

static uint32_t word32(struct memory *memory, uint64_t table, uint64_t index)
{
	uint32_t value;
	memory_read_constant(memory, table + index * sizeof value, &value, sizeof value);
	return value;
}

/* Only the hash tables give the symbol count. The GNU table ends with the last symbol's chain. */
static uint32_t count_symbols(const struct image *image, struct memory *memory)
{
	uint64_t table = dynamic_address(image, memory, DT_GNU_HASH);
	if (!table)
		return word32(memory, dynamic_address(image, memory, DT_HASH), 1);

	uint32_t bucket_count = word32(memory, table, 0), first_hashed = word32(memory, table, 1);
	uint64_t buckets = 4 + 2 * (uint64_t)word32(memory, table, 2);
	uint32_t last = 0;
	for (uint32_t i = 0; i < bucket_count && i < MAX_HASH_BUCKETS; i++) {
		uint32_t first_of_bucket = word32(memory, table, buckets + i);
		last = first_of_bucket > last ? first_of_bucket : last;
	}
	if (last < first_hashed)
		return first_hashed;
	for (uint32_t hash = 2; hash && !(hash & 1) && last < SYMBOLS_MAX_COUNT; last++)
		hash = word32(memory, table, buckets + bucket_count + last - first_hashed);
	return last;
}

void image_read_symbols(const struct image *image, struct memory *memory, struct symbols *symbols)
{
	size_t count = count_symbols(image, memory);
	size_t name_bytes = dynamic_value(image, memory, DT_STRSZ);
	if (!count || count > SYMBOLS_MAX_COUNT || !name_bytes ||
	    name_bytes > SYMBOLS_MAX_NAME_BYTES)
		return;
	AUTO_FREE Elf64_Sym *entries = malloc(count * sizeof *entries);
	uint8_t *names = buffer_extend(&symbols->names, name_bytes);
	if (entries && names &&
	    memory_read(memory, dynamic_address(image, memory, DT_STRTAB), names, name_bytes) &&
	    memory_read(memory, dynamic_address(image, memory, DT_SYMTAB), entries,
			count * sizeof *entries))
		symbols_index(symbols, entries, count);
}

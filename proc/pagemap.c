#include "proc/pagemap.h"

#include <sys/param.h>
#include <unistd.h>

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_FILE_OR_SHARED (UINT64_C(1) << 61)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)

#define ENTRIES_AT_ONCE 4096

uint64_t pagemap_page_bytes(void)
{
	return (uint64_t)getpagesize();
}

static bool is_resident(struct pagemap *pagemap, uint64_t entry)
{
	if ((entry & (ENTRY_PRESENT | ENTRY_FILE_OR_SHARED)) != ENTRY_PRESENT)
		return false;
	pagemap->marks_exclusive |= (entry & ENTRY_EXCLUSIVE) != 0;
	return !pagemap->marks_exclusive || entry & ENTRY_EXCLUSIVE;
}

size_t pagemap_list_resident(struct pagemap *pagemap, struct address_range range, uint64_t *pages,
			     size_t max_pages)
{
	uint64_t page_bytes = pagemap_page_bytes(), entries[ENTRIES_AT_ONCE];
	uint64_t page = range.begin / page_bytes + (range.begin % page_bytes != 0);
	size_t found = 0;
	for (uint64_t end = range.end / page_bytes; page < end && found < max_pages;) {
		ssize_t bytes = pread(pagemap->fd, entries,
				      MIN(end - page, ENTRIES_AT_ONCE) * sizeof *entries,
				      (off_t)(page * sizeof *entries));
		if (bytes < (ssize_t)sizeof *entries)
			break;
		for (size_t i = 0; i < (size_t)bytes / sizeof *entries; i++, page++) {
			if (found == max_pages || !is_resident(pagemap, entries[i]))
				continue;
			if (pages)
				pages[found] = page * page_bytes;
			found++;
		}
	}
	return found;
}

uint64_t pagemap_resident_bytes(struct pagemap *pagemap, struct address_range range)
{
	return pagemap_list_resident(pagemap, range, NULL, SIZE_MAX) * pagemap_page_bytes();
}

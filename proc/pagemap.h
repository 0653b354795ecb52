/*
 * Tells which anonymous pages of a process are resident, from /proc/PID/pagemap.
 *
 * smaps is not used, because the kernel holds the process's mmap lock while it adds up one whole
 * mapping, such as a heap of many GB, and a thread that maps or protects memory waits for that. For
 * pagemap it holds the lock for 2 MiB at a time. Any range can be read, too, while smaps joins
 * adjacent mappings. The rights of the process's user are enough; ptrace permission is not needed.
 */
#ifndef JDIAG_PROC_PAGEMAP_H
#define JDIAG_PROC_PAGEMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/address_range.h"

struct pagemap {
	int fd; /* borrowed; -1 if there is none, and then no page is resident */

	/*
	 * Since Linux 4.2, a bit tells a process's own pages from the zero page, which takes no
	 * memory. This is set once that bit has been seen.
	 */
	bool marks_exclusive;
};

/* The resident anonymous bytes in the pages that lie wholly inside the range. */
uint64_t pagemap_resident_bytes(struct pagemap *pagemap, struct address_range range);

/* Lists the first resident anonymous pages of the range. Returns their number. */
size_t pagemap_list_resident(struct pagemap *pagemap, struct address_range range, uint64_t *pages,
			     size_t max_pages);

uint64_t pagemap_page_bytes(void);

#endif

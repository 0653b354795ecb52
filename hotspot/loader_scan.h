/*
 * Goes through the JVM's class loaders, in steps. It counts them, and finds where metaspace is from
 * the addresses of their classes, because VMStructs does not describe metaspace. A loader puts each
 * new class first in its list, so a later round reads only the classes that are new.
 */
#ifndef JDIAG_HOTSPOT_LOADER_SCAN_H
#define JDIAG_HOTSPOT_LOADER_SCAN_H

#include "hotspot/hotspot.h"

#define LOADER_SCAN_MAX_LOADERS (1U << 20)
#define LOADER_SCAN_MAX_CLASSES (1U << 20) /* in one round */
#define LOADER_SCAN_MAX_BLOCKS (1U << 18)

/* A zeroed one may be deinitialised. It borrows its struct hotspot. */
struct loader_scan {
	/* The results, complete at the end of a round. */
	int64_t loaders;     /* without the boot loader; -1 if the list changed while it was read */
	struct table blocks; /* the start of each block that has held metadata */
	uint64_t block_bytes;
	uint64_t bits_class; /* java.nio.Bits, once it is loaded */

	const struct hotspot *vm;
	uint64_t first_at, next_offset, classes_offset, is_hidden_offset;
	uint64_t class_next_offset, class_loader_offset, boot_loader;
	struct table known; /* for each loader, the first class at the last round */
	uint64_t loader, class, known_class;
	uint32_t loaders_read, classes_read;
};

/* Fails if this JVM's lists cannot be found. */
bool loader_scan_init(struct loader_scan *scan, const struct hotspot *vm);
void loader_scan_deinit(struct loader_scan *scan);

void loader_scan_begin(struct loader_scan *scan);

/* Reads a few loaders or classes. Returns false at the end of the round. */
bool loader_scan_step(struct loader_scan *scan);

#endif

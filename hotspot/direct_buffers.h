/* Reads the JDK's own counters of direct buffers, which are static fields of java.nio.Bits. */
#ifndef JDIAG_HOTSPOT_DIRECT_BUFFERS_H
#define JDIAG_HOTSPOT_DIRECT_BUFFERS_H

#include "hotspot/objects.h"

struct direct_buffers {
	int64_t bytes;
	int64_t count;
	int64_t limit_bytes; /* 0 if it is not known */
};

/* Fails if a collection may have moved the counters meanwhile. `bits` is the class. */
bool direct_buffers_read(struct objects *objects, uint64_t bits, struct direct_buffers *buffers);

#endif

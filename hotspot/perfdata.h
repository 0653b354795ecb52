/*
 * Reads HotSpot's performance counters (hsperfdata), which need no help from the JVM, so they can
 * be read even when it hangs. The file is read, not mapped: the JVM could truncate it, and jdiag
 * would get SIGBUS.
 */
#ifndef JDIAG_HOTSPOT_PERFDATA_H
#define JDIAG_HOTSPOT_PERFDATA_H

#include "core/buffer.h"
#include "core/table.h"

#define PERFDATA_MAX_BYTES ((size_t)2 << 20) /* HotSpot's own limit */
#define PERFDATA_MAX_COUNTERS 8192

struct counter {
	const char *name;
	const char *text; /* NULL for a number */
	int64_t number;
	uint32_t offset; /* of its value */
};

/* A zeroed struct has no counters. */
struct perfdata {
	bool is_open;
	int fd;
	uint64_t start; /* the offset of the counters in the file, or in /proc/PID/mem */
	bool complete;	/* the JVM has finished starting */
	struct buffer bytes;
	struct table counters;
};

/* Takes ownership of the descriptor and reads it. If it has no counters, closes it and fails. */
bool perfdata_open(struct perfdata *perfdata, int fd, uint64_t start);
void perfdata_deinit(struct perfdata *perfdata);

/* Reads all the counters again. */
bool perfdata_refresh(struct perfdata *perfdata);

/* Indexes `bytes`; perfdata_refresh calls this. */
bool perfdata_parse(struct perfdata *perfdata);

/* These return the value at the last refresh, or -1 and "" if there is no such counter. */
int64_t perfdata_number(const struct perfdata *perfdata, const char *name);
const char *perfdata_text(const struct perfdata *perfdata, const char *name);

/* The sum of the numbers whose names match a pattern with '?' for any character; or -1. */
int64_t perfdata_sum(const struct perfdata *perfdata, const char *pattern);

/* Reads the current value of one counter; -1 if there is no such counter. */
int64_t perfdata_read_number(const struct perfdata *perfdata, const char *name);

#endif

/*
 * HotSpot's performance counters ("hsperfdata"), which it keeps up to date whatever state it is in.
 * They are copied, never mapped: the JVM could shorten the file under us.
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

/* A zeroed one has no counters. */
struct perfdata {
	bool is_open;
	int fd;
	uint64_t start; /* where in the file, or in the process's memory, the counters are */
	bool complete;	/* the JVM has finished starting */
	struct buffer bytes;
	struct table counters;
};

/* Takes over the descriptor and reads it. Fails, and closes it, if there are no counters. */
bool perfdata_open(struct perfdata *perfdata, int fd, uint64_t start);
void perfdata_deinit(struct perfdata *perfdata);

/* Reads all the counters again. */
bool perfdata_refresh(struct perfdata *perfdata);

/* Indexes `bytes`; perfdata_refresh calls this. */
bool perfdata_parse(struct perfdata *perfdata);

/* -1 and "" for a counter that is not there. */
int64_t perfdata_number(const struct perfdata *perfdata, const char *name);
const char *perfdata_text(const struct perfdata *perfdata, const char *name);

/* The sum of the numbers whose names match a pattern with '?' for any character; or -1. */
int64_t perfdata_sum(const struct perfdata *perfdata, const char *pattern);

/* Reads one number as it is now; -1 if it is not there. */
int64_t perfdata_read_number(const struct perfdata *perfdata, const char *name);

#endif

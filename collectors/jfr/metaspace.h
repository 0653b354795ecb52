/*
 * Checks that JFR's classes fit in a JVM's metaspace. The hsperfdata counters are updated only at a
 * garbage collection, so the JVM is asked, with commands that load no class and need no safepoint.
 */
#ifndef JDIAG_COLLECTORS_JFR_METASPACE_H
#define JDIAG_COLLECTORS_JFR_METASPACE_H

#include "target/target.h"

/* 0 means no limit. */
struct metaspace_limits {
	int64_t all_bytes;
	int64_t class_bytes;
};

/* From the reply to VM.flags. */
struct metaspace_limits metaspace_read_limits(const char *reply);

/* The diagnostic command whose reply metaspace_check_headroom reads. */
const char *metaspace_command(const struct target *target);

int metaspace_check_headroom(struct metaspace_limits limits, const char *reply,
			     struct error *why_not);

#endif

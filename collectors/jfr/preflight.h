/*
 * What a recording needs before it may start. A write that fails aborts the JVM (JDK-8280684), and
 * Flight Recorder's memory counts towards the container's limit.
 */
#ifndef JDIAG_COLLECTORS_JFR_PREFLIGHT_H
#define JDIAG_COLLECTORS_JFR_PREFLIGHT_H

#include "target/tmpdir.h"

struct jfr_preflight {
	int64_t file_bytes; /* the most that the recording should come to */
	bool records_tlabs;
};

struct jfr_preflight jfr_preflight_make(const struct target *target, int64_t duration_ns);

/* These fill in the obstacle and return -1, or return 0 if the way is clear. */

/* Threads, memory, and space in the JVM's temporary folder. Asks the JVM for nothing. */
int jfr_preflight_check(const struct jfr_preflight *preflight, struct target *target,
			struct error *why_not);

/* `what` is like "its temporary folder". */
int jfr_preflight_check_space(const struct jfr_preflight *preflight, struct target *target,
			      const char *directory, const char *what, struct error *why_not);

/* Makes a room that has the space, with our settings in it under this name. */
int jfr_preflight_prepare_dir(const struct jfr_preflight *preflight, struct target *target,
			      const char *settings, struct target_tmpdir *tmpdir,
			      struct error *why_not);

#endif

/*
 * What a recording needs before it may start. A write that fails aborts the JVM (JDK-8280684), and
 * Flight Recorder's memory counts towards the container's limit.
 */
#ifndef JDIAG_COLLECTORS_JFR_PREFLIGHT_H
#define JDIAG_COLLECTORS_JFR_PREFLIGHT_H

#include "target/tmpdir.h"

struct provisions {
	int64_t file_bytes; /* the most that the recording should come to */
	bool records_tlabs;
};

struct provisions provisions_for(const struct target *target, int64_t duration_ns);

/* These fill in the obstacle and return -1, or return 0 if the way is clear. */

/* Threads, memory, and space in the JVM's temporary folder. Asks the JVM for nothing. */
int provisions_check(const struct provisions *provisions, struct target *target,
		     struct error *obstacle);

/* `what` is like "its temporary folder". */
int provisions_check_space(const struct provisions *provisions, struct target *target,
			   const char *folder, const char *what, struct error *obstacle);

/* Makes a room that has the space, with our settings in it under this name. */
int provisions_furnish(const struct provisions *provisions, struct target *target,
		       const char *settings, struct scratch *scratch, struct error *obstacle);

#endif

/*
 * The checks before a JFR recording starts. A write that fails aborts the JVM (JDK-8280684), and
 * Flight Recorder's memory counts towards the container's limit.
 */
#ifndef JDIAG_COLLECTORS_JFR_PREFLIGHT_H
#define JDIAG_COLLECTORS_JFR_PREFLIGHT_H

#include "target/tmpdir.h"

struct jfr_preflight {
	int64_t file_bytes; /* an upper estimate of the recording's size */
	bool records_tlabs;
};

struct jfr_preflight jfr_preflight_make(const struct target *target, int64_t duration_ns);

/* Each of these returns 0, or -1 with the reason and the next step in `why_not`. */

/*
 * Checks the JVM's resources, its known bugs and its temporary directory, without asking it.
 * `heap_shortages` is the result of a heap_check for every enum heap_shortage.
 */
int jfr_preflight_check(const struct jfr_preflight *preflight, struct target *target,
			unsigned heap_shortages, struct error *why_not);

/* `what` names the directory in the message. */
int jfr_preflight_check_space(const struct jfr_preflight *preflight, struct target *target,
			      const char *directory, const char *what, struct error *why_not);

/* Creates a directory where there is enough space, and writes our settings to `settings` in it. */
int jfr_preflight_prepare_dir(const struct jfr_preflight *preflight, struct target *target,
			      const char *settings, struct target_tmpdir *tmpdir,
			      struct error *why_not);

#endif

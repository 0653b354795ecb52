/* Which files to read, and how. All of input/ takes this one struct. */
#ifndef JDIAG_INPUT_CONFIG_H
#define JDIAG_INPUT_CONFIG_H

#include "analysis/classify/roles.h"
#include "formats/import/import.h"
#include "retention/access.h"

/* All pointers are borrowed. */
struct input_config {
	struct access_config access; /* also has the policy that redacts, and the diagnostics */
	const char *audit_what;	     /* what the artifacts are opened for, such as "pprof" */
	struct text_list paths;	     /* files, directories, or "-" for standard input */

	/*
	 * paths[0] if input_read_first has read it, because a pipe can be read only once; or NULL.
	 */
	struct input_file *first_file;

	/* Filters for artifacts. A time is an age such as "2h", a UTC date, or NULL. */
	const char *since;
	const char *until;
	struct text_list selectors; /* KEY=PATTERN; an artifact must match all of both lists */
	struct text_list extra_selectors;

	/* For the verdict on each of several artifacts. Without `roles` there is none. */
	const struct roles *roles;
	const char *thread_pattern; /* may be NULL */

	/* For files from other tools. */
	enum profile_kind profile; /* of stacks that do not say which profile they are */
	struct jfr_import_options jfr;
};

#endif

/*
 * An error: what failed, why, and what to do next. The caller owns the struct, and nothing is
 * allocated. A message never quotes text from a JVM, because messages are not redacted.
 */
#ifndef JDIAG_CORE_ERROR_H
#define JDIAG_CORE_ERROR_H

#include "core/cleanup.h"

enum error_code {
	ERROR_NONE,
	ERROR_USAGE,	   /* the command line is wrong: exit status 2 */
	ERROR_REFUSED,	   /* by policy or retention: exit status 4 */
	ERROR_SYSTEM,	   /* a system call failed */
	ERROR_PERMISSION,  /* ...because permission was denied */
	ERROR_NO_SPACE,	   /* ...for lack of disk space, or of quota */
	ERROR_MEMORY,	   /* out of memory */
	ERROR_LIMIT,	   /* a size, depth or count is over its limit */
	ERROR_MALFORMED,   /* input does not follow its format */
	ERROR_TRUNCATED,   /* input ends early */
	ERROR_KEY,	   /* a key is missing, malformed or the wrong one */
	ERROR_TIMEOUT,	   /* a deadline passed */
	ERROR_INTERRUPTED, /* the user asked to stop */
	ERROR_BUSY,	   /* another capture is running */
	ERROR_GONE,	   /* the target has exited */
	ERROR_UNSUPPORTED, /* the target or the input cannot give what was asked for */
};

struct error {
	enum error_code code;
	char message[512]; /* lower case, no full stop */
	char next[256];	   /* the next step; may be empty */
	const char *rule;  /* for ERROR_REFUSED: the policy key or other rule; a static string */
};

/* All of these return -1, so that `return error_set(...)` ends a failing function. */
PRINTF_LIKE(4)
int error_set(struct error *err, enum error_code code, const char *next, const char *format, ...);

/* Appends ": " and the text of errno, and picks the code from it. */
PRINTF_LIKE(3) int error_from_errno(struct error *err, const char *next, const char *format, ...);

int error_no_memory(struct error *err);

/* Puts "CONTEXT: " before the message that err already holds. */
PRINTF_LIKE(2) int error_prefix(struct error *err, const char *format, ...);

/* Replaces the next step with one that needs formatting. */
PRINTF_LIKE(2) int error_set_next(struct error *err, const char *format, ...);

#endif

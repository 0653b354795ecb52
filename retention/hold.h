/*
 * A hold keeps an artifact past its date. The label cannot change without the key, so a hold is a
 * small file beside the artifact: NAME.hold.
 */
#ifndef JDIAG_RETENTION_HOLD_H
#define JDIAG_RETENTION_HOLD_H

#include "artifact/retention_label.h"

#define HOLD_SUFFIX ".hold"
#define HOLD_MAX_BYTES ((size_t)64 * 1024)
#define HOLD_TEXT_BYTES 4097
#define HOLD_INVALID_TEXT "its " HOLD_SUFFIX " file cannot be read, or belongs to another artifact"

enum hold_state {
	HOLD_NONE,
	HOLD_PLACED,
	HOLD_INVALID, /* there is such a file, but it is unreadable or for another artifact */
};

struct hold {
	enum hold_state state;
	char since[CLOCK_TEXT_BYTES];
	char by[HOLD_TEXT_BYTES];
	char reason[HOLD_TEXT_BYTES];
};

/* `name` is the artifact's, within `directory_fd`, which may be AT_FDCWD. */
void hold_read(int directory_fd, const char *name, const struct retention_label *label,
	       struct hold *hold);

/* The same, beside the file that the path leads to. */
void hold_find(const char *path, const struct retention_label *label, struct hold *hold);

/* Of a file's bytes. */
void hold_parse(const void *bytes, size_t count, const struct retention_label *label,
		struct hold *hold);

/* `path` leads through no link at its end. Placing one never replaces a file. */
int hold_place(const char *path, const struct retention_label *label, const char *sha256,
	       const char *by, const char *reason, struct error *err);
int hold_release(const char *path, struct error *err);

#endif

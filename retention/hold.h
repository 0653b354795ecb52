/*
 * A hold keeps an artifact after its expiry date. The retention label cannot be changed without the
 * key, so a hold is a small file beside the artifact: NAME.hold.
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
	HOLD_INVALID, /* the file exists, but is unreadable or is for another artifact */
};

struct hold {
	enum hold_state state;
	char since[CLOCK_TEXT_BYTES];
	char by[HOLD_TEXT_BYTES];
	char reason[HOLD_TEXT_BYTES];
};

/* `name` is the artifact's name, relative to `directory_fd`, which may be AT_FDCWD. */
void hold_read(int directory_fd, const char *name, const struct retention_label *label,
	       struct hold *hold);

/* The same for a path. If that is a symbolic link, the hold is beside the link's target. */
void hold_find(const char *path, const struct retention_label *label, struct hold *hold);

/* Parses the content of a hold file. */
void hold_parse(const void *bytes, size_t count, const struct retention_label *label,
		struct hold *hold);

/* `path` is the artifact's, and must not be a symbolic link. No file is ever replaced. */
int hold_place(const char *path, const struct retention_label *label, const char *sha256,
	       const char *by, const char *reason, struct error *err);
int hold_release(const char *path, struct error *err);

#endif

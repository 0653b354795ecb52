/*
 * The format of the audit log: JSON Lines with a hash chain. Each line ends with the hash of the
 * previous line, and then with its own hash, which covers all of the line before that member.
 * docs/audit.md is the reference.
 */
#ifndef JDIAG_RETENTION_AUDIT_CHAIN_H
#define JDIAG_RETENTION_AUDIT_CHAIN_H

#include <jansson.h>

#include "artifact/digest.h"
#include "core/source.h"
#include "core/span.h"

#define AUDIT_LINE_MAX_BYTES ((size_t)128 * 1024)
#define AUDIT_SYSLOG_SOCKET "/dev/log"

/* The hash of a chain's last line. It is zeroed for an empty chain. */
struct audit_link {
	char hash[DIGEST_TEXT_BYTES];
};

/* Appends a non-empty entry as the line that follows `link`, and updates `link`. */
void audit_append_line(const json_t *entry, struct audit_link *link, struct buffer *out);

/*
 * Appends the entry to a file, creating it if necessary, and copies the line to `line`. Several
 * processes may do so at once. A failed write leaves no partial line.
 */
int audit_write_file(const char *path, const json_t *entry, bool must_sync, struct buffer *line,
		     struct error *err);

int audit_write_syslog(const struct buffer *line, struct error *err);

enum audit_fault {
	AUDIT_INTACT,
	AUDIT_DAMAGED,	/* it cannot be parsed as an entry */
	AUDIT_EDITED,	/* its hash does not match its text */
	AUDIT_UNLINKED, /* it does not follow the line before it */
};

struct audit_line {
	uint64_t number; /* in the file */
	enum audit_fault fault;
	const json_t *entry; /* NULL if it is damaged */
	const char *hash;
};

/* Calls `visit` for each line that is not blank. `visit` returns 0 to continue, or -1. */
int audit_read(struct source *in,
	       int (*visit)(const struct audit_line *line, void *context, struct error *err),
	       void *context, struct error *err);

#endif

/*
 * The audit log: one JSON object a line. Each line ends with the hash of the line before it and
 * with its own, which covers all that stands before that member. docs/audit.md is the reference.
 */
#ifndef JDIAG_RETENTION_AUDIT_CHAIN_H
#define JDIAG_RETENTION_AUDIT_CHAIN_H

#include <jansson.h>

#include "artifact/digest.h"
#include "core/source.h"
#include "core/span.h"

#define AUDIT_LINE_MAX_BYTES ((size_t)128 * 1024)
#define AUDIT_SYSLOG_SOCKET "/dev/log"

/* The hash of a chain's last line. A zeroed one stands before the first. */
struct audit_link {
	char hash[DIGEST_TEXT_BYTES];
};

/* Appends the entry, which is not empty, as the line after `link`; and moves that on. */
void audit_append_line(const json_t *entry, struct audit_link *link, struct buffer *out);

/*
 * Adds the entry to a file, which it makes if need be, and leaves the line in `line`. Safe among
 * processes. A write that fails leaves no part of a line.
 */
int audit_write_file(const char *path, const json_t *entry, bool must_sync, struct buffer *line,
		     struct error *err);

int audit_write_syslog(const struct buffer *line, struct error *err);

enum audit_fault {
	AUDIT_INTACT,
	AUDIT_DAMAGED,	/* it is no line of the log */
	AUDIT_EDITED,	/* its hash is not that of its text */
	AUDIT_UNLINKED, /* it does not follow the line before it */
};

struct audit_line {
	uint64_t number; /* in the file */
	enum audit_fault fault;
	const json_t *entry; /* NULL if it is damaged */
	const char *hash;
};

/* Hands over each line that is not blank. `visit` returns 0 to go on, or -1. */
int audit_read(struct source *in,
	       int (*visit)(const struct audit_line *line, void *context, struct error *err),
	       void *context, struct error *err);

#endif

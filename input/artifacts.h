/*
 * Goes through many artifacts, one in memory at a time. A fault in a file that was named is an
 * error. In a folder, what is no artifact or has expired is passed over, and what cannot be opened
 * is passed over with a warning.
 */
#ifndef JDIAG_INPUT_ARTIFACTS_H
#define JDIAG_INPUT_ARTIFACTS_H

#include <jansson.h>

#include "artifact/input_file.h"
#include "artifact/retention_label.h"
#include "cli/invocation.h"

/* One that --since, --until and --label let through. Its opening has been recorded. */
struct visit {
	const char *path;
	const struct retention_label *label;
	struct capture **capture; /* it has passed the gate, and may be taken */
	const json_t *tags;
	bool is_repeat; /* a watch wrote it on a trigger, and scheduled profiles came before it */
	size_t candidates; /* how many files there are in all */
};

struct tour {
	const struct text_list *operands;
	const struct text_list *selectors; /* beside those of --label; may be NULL */
	struct input_file *first_file;	   /* the first operand, if it has been read; or NULL */
	const char *purpose;		   /* for the audit log; NULL for what --format says */
	int (*visit)(void *context, const struct visit *visit, struct error *err);
	void *context;

	/* Set by artifacts_tour. */
	size_t visited, expired, unreadable;
};

/* Whether any of those options was given. */
bool artifacts_are_selected(const struct options *options);

/* Fails if none is visited. */
int artifacts_tour(struct invocation *invocation, struct tour *tour, struct error *err);

#endif

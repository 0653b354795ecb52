/*
 * The folder of a watch: what is in it, what has been sent, and what has to go. An artifact has
 * been sent once the empty file .NAME.sent stands beside it. Only one watch may have a folder.
 */
#ifndef JDIAG_WATCH_ARTIFACT_DIR_H
#define JDIAG_WATCH_ARTIFACT_DIR_H

#include "cli/invocation.h"

struct artifact_dir {
	struct invocation *call; /* NULL in a zeroed one */
	char path[PATH_MAX];	 /* absolute */
	int folder;
	int64_t excess_bytes; /* over --max-size; after artifact_dir_tidy, all of it may not be
				 deleted */
	char judged_name[NAME_MAX + 1];
};

/* Makes the folder if need be. */
int artifact_dir_init(struct artifact_dir *dir, struct invocation *call, struct error *err);
void artifact_dir_deinit(struct artifact_dir *dir);

/* Deletes what has expired, and the oldest past --max-size. Fails only with a refusal. */
int artifact_dir_tidy(struct artifact_dir *dir, struct error *err);

/* For a full disk: deletes up to `count` of the oldest. Returns how many; -1 only for a refusal. */
int artifact_dir_give_up_profiles(struct artifact_dir *dir, int count, bool even_unsent,
				  struct error *err);

/* The first after `name` that has not been sent, or else the oldest. Returns how many there are. */
size_t artifact_dir_next_unsent(const struct artifact_dir *dir, char name[NAME_MAX + 1]);
int artifact_dir_mark_sent(const struct artifact_dir *dir, const char *name, struct error *err);

#endif

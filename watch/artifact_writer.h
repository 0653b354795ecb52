/*
 * Writes the artifacts of a watch to its output directory. When the disk is full, it evicts old
 * profiles and tries again; an incident has priority over any number of profiles.
 */
#ifndef JDIAG_WATCH_ARTIFACT_WRITER_H
#define JDIAG_WATCH_ARTIFACT_WRITER_H

#include "report/attachments.h"
#include "retention/seal.h"
#include "watch/artifact_dir.h"

enum watch_artifact {
	WATCH_PROFILE,	/* written on the schedule */
	WATCH_INCIDENT, /* written for a trigger */
};

/* All pointers are borrowed. */
struct artifact_writer_config {
	const struct roles *roles; /* for the verdict */
	const struct diagnostics *diag;
	isolation_urgency *is_urgent; /* see struct attachments */

	/* Finds the recipients and checks the output. Called again if the disk was full. */
	int (*prepare_seal)(void *context, struct seal *seal, struct error *err);
	void *context;
};

struct artifact_writer {
	struct artifact_writer_config config;
	struct artifact_dir *dir;
	struct seal seal;	  /* after a write, it describes the new file */
	bool has_omitted_verdict; /* the analysis failed for some artifact so far */
};

/* Borrows `dir`. */
int artifact_writer_init(struct artifact_writer *writer,
			 const struct artifact_writer_config *config, struct artifact_dir *dir,
			 struct error *err);

/* Accepts a zeroed struct. */
void artifact_writer_deinit(struct artifact_writer *writer);

/* Fails with ERROR_LIMIT if the directory is over its size limit and nothing can be evicted. */
int artifact_writer_write(struct artifact_writer *writer, const struct capture *capture,
			  enum watch_artifact kind, struct error *err);

#endif

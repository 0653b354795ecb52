/*
 * Writes an artifact's members to a directory as plain files. Whatever the artifact's format, they
 * are those of format 1: text is not compressed, thread dumps have every stack in full, and the
 * manifest describes those files.
 */
#ifndef JDIAG_ARTIFACT_UNPACK_H
#define JDIAG_ARTIFACT_UNPACK_H

#include "artifact/artifact.h"
#include "core/source.h"

/*
 * Writes every member below `directory`, which is made if it is missing, parents included. New
 * files get mode 0600 and new directories 0700. Replaces nothing and follows no link within the
 * directory. On failure it removes all that it made.
 */
int artifact_unpack(const struct artifact *artifact, const char *directory, struct error *err);

/* The same for one file of any size. */
int artifact_unpack_stream(struct source *content, const char *name, const char *directory,
			   struct error *err);

#endif

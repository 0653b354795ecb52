/*
 * Iterates over many artifacts, with one in memory at a time.
 *
 * Any problem with a file that was named is an error. Inside a directory, files that are not
 * artifacts or have expired are skipped, and files that cannot be opened are skipped with a
 * warning.
 */
#ifndef JDIAG_INPUT_ARTIFACTS_H
#define JDIAG_INPUT_ARTIFACTS_H

#include <jansson.h>

#include "input/config.h"

/* An artifact that matches the filters. The audit log has recorded the access. */
struct input_artifact {
	const char *path;
	const struct retention_label *label;
	struct capture **capture; /* redacted; the callback may take it, and leave NULL */
	const json_t *tags;
	bool is_duplicate; /* a watch's incident, whose time the scheduled profiles cover too */
	size_t file_count; /* of all files, before filtering */
};

struct artifact_counts {
	size_t visited;
	size_t expired;
	size_t unreadable;
};

typedef int artifact_callback(void *context, const struct input_artifact *artifact,
			      struct error *err);

/* Sets `counts` even on failure. Fails if the callback does, or if it is never called. */
int artifacts_for_each(const struct input_config *config, artifact_callback *callback,
		       void *context, struct artifact_counts *counts, struct error *err);

/* Opens the artifact's capture, and redacts it again with the policy. */
int artifacts_load_capture(const struct artifact *artifact, const char *path,
			   const struct policy *policy, struct capture **capture,
			   struct error *err);

#endif

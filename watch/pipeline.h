/*
 * What a watch does with a finished capture: redact it, write it as an artifact, run --exec on it,
 * and push it. The pipeline also cleans the output directory and reaps the watch's child processes.
 *
 * A watch must keep running, so most failures only give a warning and are reported at the end by
 * pipeline_finish. After pipeline_init, calls fail only with ERROR_REFUSED, from the policy.
 */
#ifndef JDIAG_WATCH_PIPELINE_H
#define JDIAG_WATCH_PIPELINE_H

#include "watch/artifact_writer.h"
#include "watch/background_push.h"
#include "watch/exec_hook.h"

/* All pointers are borrowed. */
struct pipeline_config {
	const struct policy *policy;
	struct audit_log *audit;
	const struct diagnostics *diag;

	const char *directory;		/* --dir */
	int64_t max_bytes;		/* --max-size */
	int64_t retention_ns;		/* of new artifacts */
	const char *exec_command;	/* NULL without --exec */
	const struct push_config *push; /* NULL without --push */
	struct artifact_writer_config writer;

	/* Called after each write. `trigger` is like "schedule" or "cpu>85%:10s". */
	void (*on_written)(void *context, const struct seal *seal, const char *trigger);
	void *context;
};

/* It points into itself, so it must not be moved. */
struct pipeline {
	struct pipeline_config config;
	struct artifact_dir dir;
	struct artifact_writer writer;
	struct exec_hook hook;
	struct background_push push;
	int64_t next_clean_ns;
	bool has_failed;
};

int pipeline_init(struct pipeline *pipeline, const struct pipeline_config *config,
		  struct error *err);

/* Accepts a zeroed struct. */
void pipeline_deinit(struct pipeline *pipeline);

/* Records in the audit log that the watch starts to capture this JVM. */
int pipeline_begin_jvm(struct pipeline *pipeline, int pid, struct error *err);

/* These two block, so call them only between captures. */
int pipeline_save(struct pipeline *pipeline, struct raw_capture *raw, enum watch_artifact kind,
		  struct error *err);
int pipeline_clean_if_due(struct pipeline *pipeline, struct error *err);

/* Advances --exec and --push, and reaps every child that has exited. Call it every second. */
void pipeline_poll(struct pipeline *pipeline);

/* Waits up to 10 s for --exec and --push. Returns whether everything was written and sent. */
bool pipeline_finish(struct pipeline *pipeline);

#endif

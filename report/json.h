/*
 * The reports as JSON; docs/commands.md lists the fields. Fields may be added, but never changed.
 */
#ifndef JDIAG_REPORT_JSON_H
#define JDIAG_REPORT_JSON_H

#include "analysis/diff/diff.h"
#include "core/model/histogram.h"

#define REPORT_JSON_FORMAT 1

/* The artifact that the capture has just been written to. */
struct json_artifact {
	const char *file; /* NULL if it went to a pipe */
	uint64_t bytes;
	const char *sha256;
	int64_t expires_unix_ns;
};

struct json_extras {
	/* the only one to list; PROFILE_COUNT for all primary profiles */
	enum profile_kind profile;
	bool thread_lists;		      /* each dump's threads, with their stacks */
	const struct json_artifact *artifact; /* may be NULL */
};

/* The output is ASCII, so it is safe for a terminal. */
int report_append_json(const struct verdict *verdict, const struct json_extras *extras,
		       struct buffer *out, struct error *err);

/* For a capture whose analysis failed: only the capture, target, outcomes and artifact fields. */
int report_append_json_without_verdict(const struct capture *capture,
				       const struct json_artifact *artifact, struct buffer *out,
				       struct error *err);

int report_append_diff_json(const struct diff *diff, struct buffer *out, struct error *err);

/* For `jdiag heapdump`. */
struct json_heap {
	const struct histogram *histogram; /* NULL for a heap dump */
	uint64_t objects;
	bool is_live;
	int64_t took_ns;
	const struct json_artifact *artifact; /* may be NULL */
};

int report_append_heap_json(const struct capture *capture, const struct json_heap *heap,
			    struct buffer *out, struct error *err);

/* For `jdiag doctor`. The capture comes from collect_doctor. */
int report_append_doctor_json(const struct capture *capture, struct buffer *out, struct error *err);

#endif

/*
 * Java Flight Recorder (JFR) files of format 2: importing them, redacting them, and exporting a
 * capture as one. Input is untrusted, and is read one chunk at a time. docs/jfr.md is the
 * reference.
 */
#ifndef JDIAG_FORMATS_JFR_JFR_H
#define JDIAG_FORMATS_JFR_JFR_H

#include "core/model/capture.h"
#include "core/source.h"

#define JFR_MAX_TIMED_SAMPLES (1U << 18) /* later samples are combined, and lose their times */
#define JFR_MAX_EXPORTED_EVENTS 100000000

/* Statistics of reading. Start with a zeroed struct; it accumulates over several files. */
struct jfr_stats {
	uint64_t chunks;
	uint64_t lost_bytes;
	bool is_cut_off;

	/* Only jfr_rewrite sets these. */
	uint64_t kept_events;
	uint64_t dropped_events;
	struct redaction redaction; /* a string counts once in each chunk */
};

bool jfr_recognise(const void *bytes, size_t count);

/* Returns whether a part of the input was not a complete chunk. If so, fills in a warning. */
bool jfr_stats_explain_loss(const struct jfr_stats *stats, struct error *loss);

/* What to import. A zeroed struct imports everything. */
struct jfr_import_options {
	unsigned skipped_profiles; /* the bit 1 << KIND for each profile to leave out */
	bool only_first_profile;   /* only the first profile that the recording has is wanted */
	bool only_stacks;	   /* no times, line numbers, series or dumps */
	bool is_live;		   /* adds to a live capture, and keeps its start time and data */
};

/* Reads one or more recordings into a capture, each after the one before on its timeline. */
struct jfr_import;

int jfr_import_create(struct raw_capture *raw, const struct jfr_import_options *options,
		      struct jfr_import **import, struct error *err);
void jfr_import_destroy(struct jfr_import *import);

/* On failure the capture may hold a part of it. */
int jfr_import_add(struct jfr_import *import, struct source *in, struct error *err);

/* Call this after the last recording. */
int jfr_import_finish(struct jfr_import *import, struct error *err);

/*
 * Writes a copy of the recording with only the events and fields on the allow-list, and with all
 * text redacted. A chunk is written only after all of it has been parsed.
 */
int jfr_rewrite(struct source *in, struct redact_hook *gate, struct sink *out,
		struct jfr_stats *stats, struct error *err);

/* Writes one profile. For PROFILE_COUNT, writes every profile that has a JFR event type. */
int jfr_export(const struct capture *capture, const struct table *samples, enum profile_kind only,
	       struct sink *out, struct error *err);

#endif

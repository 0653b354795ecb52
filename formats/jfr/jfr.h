/*
 * Flight Recorder files of format 2: reading them into a capture, redacting them, and writing a
 * capture as one. Input is untrusted, and is read a chunk at a time. docs/jfr.md is the reference.
 */
#ifndef JDIAG_FORMATS_JFR_JFR_H
#define JDIAG_FORMATS_JFR_JFR_H

#include "core/model/capture.h"
#include "core/source.h"

#define JFR_MAX_TIMED_SAMPLES (1U << 18) /* later ones are summed up without their times */
#define JFR_MAX_EXPORTED_EVENTS 100000000

/* What was met on the way. Starts zeroed, and adds up over several files. */
struct jfr_stats {
	uint64_t chunks;
	uint64_t lost_bytes;
	bool is_cut_off;

	/* Of rewriting. */
	uint64_t kept_events;
	uint64_t dropped_events;
	struct redaction redaction; /* a string counts once in each chunk */
};

bool jfr_recognise(const void *bytes, size_t count);

/* Whether a part was no whole chunk; if so, fills in a warning. */
bool jfr_stats_explain_loss(const struct jfr_stats *stats, struct error *loss);

/* What the caller has a use for. A zeroed one asks for all. */
struct jfr_import_options {
	unsigned skipped_profiles; /* the bit 1 << KIND for each profile to leave out */
	bool only_first_profile;   /* only the first profile that the recording has is wanted */
	bool only_stacks;	   /* no times, line numbers, series or dumps */
	bool is_live; /* the capture has its own start, and what it has stays as it is */
};

/* Reads one or more recordings into a capture, each after the one before on its timeline. */
struct jfr_import;

int jfr_import_create(struct raw_capture *raw, const struct jfr_import_options *options,
		      struct jfr_import **import, struct error *err);
void jfr_import_destroy(struct jfr_import *import);

/* On failure the capture may hold a part of it. */
int jfr_import_add(struct jfr_import *import, struct source *in, struct error *err);

/* After the last. */
int jfr_import_finish(struct jfr_import *import, struct error *err);

/*
 * Writes the recording again, with the events and fields of the allow-list and all text through the
 * gate. Nothing of a chunk is written unless all of it has been understood.
 */
int jfr_rewrite(struct source *in, struct redact_hook *gate, struct sink *out,
		struct jfr_stats *stats, struct error *err);

/* Writes the samples of one profile, or for PROFILE_COUNT of all that have an event type. */
int jfr_export(const struct capture *capture, const struct table *samples, enum profile_kind only,
	       struct sink *out, struct error *err);

#endif

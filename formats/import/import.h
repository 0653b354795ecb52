/*
 * Imports files from other tools into one raw capture: thread dumps, folded stacks, pprof, JFR and
 * heap dumps. Each file is recognised by its content. docs/reading-files.md is the reference.
 */
#ifndef JDIAG_FORMATS_IMPORT_IMPORT_H
#define JDIAG_FORMATS_IMPORT_IMPORT_H

#include "core/model/capture.h"
#include "formats/jfr/jfr.h"
#include "formats/threaddump/search.h"

enum import_content {
	IMPORT_NOTHING,
	IMPORT_DUMPS,
	IMPORT_PROFILE,
};

/* Set the first three fields, and zero the rest. */
struct import {
	struct raw_capture *raw;
	enum profile_kind profile; /* for samples whose file does not name a profile */
	struct jfr_import_options options;
	struct search_stats stats;
	struct jfr_import *recordings;
	uint32_t recorded_dumps; /* thread dumps that were found in JFR recordings */
	int64_t heap_dump_unix_ns;
};

/*
 * Adds a file's contents, and sets `content` to what they were. `file` must not be gzipped, and is
 * overwritten. On failure the capture may hold a part of the file.
 */
int import_add(struct import *import, struct buffer *file, enum import_content *content,
	       struct error *err);

int import_add_recording(struct import *import, struct source *in, struct error *err);

/* A capture can have one heap dump. One that is cut off gives an estimate, if that is accepted. */
int import_add_heap_dump(struct import *import, struct source *in, bool accepts_cut_off,
			 struct error *err);

/* Call this after the last file. */
int import_finish(struct import *import, struct error *err);

void import_deinit(struct import *import);

#endif

/*
 * Makes one raw capture of files that were made elsewhere: thread dumps, folded stacks, pprof and
 * JFR, each recognised by its content. docs/reading-files.md says what is read and how.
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

/* Zeroed but for the first three. */
struct import {
	struct raw_capture *raw;
	enum profile_kind profile; /* of samples whose file does not say */
	struct jfr_import_options options;
	struct search_stats stats;
	struct jfr_import *recordings;
	uint32_t recorded_dumps; /* those that came in recordings */
};

/*
 * Adds what the file holds, and tells which that was. It is not gzipped, and is overwritten. On
 * failure the capture may hold a part of it.
 */
int import_add(struct import *import, struct buffer *file, enum import_content *content,
	       struct error *err);

int import_add_recording(struct import *import, struct source *in, struct error *err);

/* After the last file. */
int import_finish(struct import *import, struct error *err);

void import_deinit(struct import *import);

#endif

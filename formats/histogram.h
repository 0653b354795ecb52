/* Parses the output of HotSpot's GC.class_histogram. */
#ifndef JDIAG_FORMATS_HISTOGRAM_H
#define JDIAG_FORMATS_HISTOGRAM_H

#include "core/model/capture.h"
#include "core/model/histogram.h"
#include "core/span.h"

/* Initialises `rows` and fills it. Fails with ERROR_MALFORMED if the text has no row. */
int histogram_parse(struct span text, struct raw_capture *raw, struct table *rows,
		    struct error *err);

#endif

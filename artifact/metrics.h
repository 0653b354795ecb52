/*
 * metrics.json: the capture's time series. The reader and the writer hold only one series in memory
 * as JSON at a time.
 */
#ifndef JDIAG_ARTIFACT_METRICS_H
#define JDIAG_ARTIFACT_METRICS_H

#include "core/model/capture.h"
#include "core/sink.h"

#define METRICS_MEMBER "metrics.json"
#define METRICS_MAX_SERIES_BYTES ((size_t)32 << 20)

int metrics_write(const struct capture *capture, struct sink *out, struct error *err);

/* Skips the series that this version does not know. */
int metrics_read(const void *bytes, size_t count, struct raw_capture *raw, struct error *err);

#endif

/* Redaction of JFR recordings, which are kept in their own format beside a capture. */
#ifndef JDIAG_REDACT_RECORDING_H
#define JDIAG_REDACT_RECORDING_H

#include "formats/jfr/jfr.h"
#include "redact/gate.h"

/* Writes the redacted recording to `out`. `stats` starts zeroed. */
int recording_redact(struct source *recording, struct gate *gate, bool is_gzipped, struct sink *out,
		     struct jfr_stats *stats, struct error *err);

/*
 * Redacts a new capture and its recording, which may be empty, with the same pseudonyms. Replaces
 * the recording by its redacted and gzipped form. A recording that cannot be redacted is emptied,
 * and the capture gets an outcome that says why.
 */
int recording_redact_with_capture(struct buffer *recording, struct raw_capture *raw,
				  const struct policy *policy, struct capture **capture,
				  struct error *err);

#endif

/*
 * The only function that creates a capture. Only the redaction gate and the artifact reader may
 * include this header, and tests/e2e/test_layering.py checks that.
 */
#ifndef JDIAG_CORE_MODEL_CAPTURE_PRIVATE_H
#define JDIAG_CORE_MODEL_CAPTURE_PRIVATE_H

#include "core/model/capture.h"

/* Takes the tables and leaves `raw` empty. On failure `raw` is untouched. */
int capture_mark_redacted(struct raw_capture *raw, const struct redaction *redaction,
			  struct capture **capture, struct error *err);

#endif

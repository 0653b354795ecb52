/*
 * The one way to make a capture. Only the gate and the artifact reader may include this header;
 * the layering test holds them to it.
 */
#ifndef JDIAG_CORE_MODEL_CAPTURE_PRIVATE_H
#define JDIAG_CORE_MODEL_CAPTURE_PRIVATE_H

#include "core/model/capture.h"

/* Takes the tables and leaves `raw` empty. On failure `raw` is untouched. */
int capture_mark_redacted(struct raw_capture *raw, const struct redaction *redaction,
			  struct capture **capture, struct error *err);

#endif

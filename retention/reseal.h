/*
 * Prepares a copy of an artifact, for other recipients or under another policy. No member is copied
 * as it is: each is built again from the redacted data.
 */
#ifndef JDIAG_RETENTION_RESEAL_H
#define JDIAG_RETENTION_RESEAL_H

#include "retention/seal.h"

/* Loads the capture and the JFR recording, if there is one, and redacts both with `policy`. */
int reseal_load(const struct artifact *original, const struct policy *policy,
		struct capture **capture, struct buffer *recording, struct error *err);

/*
 * Marks what `seal` writes next as a copy of `original`. The copy's retention time counts from now,
 * but never ends later than the original's, or than the policy allows.
 */
void reseal_set_label(struct seal *seal, const struct retention_label *original,
		      const struct capture *capture);

#endif

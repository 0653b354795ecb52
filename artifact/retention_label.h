/*
 * The retention label: an artifact's id, class and expiry time. It is not encrypted, so it names no
 * host, pod or person. Anyone can read it, but only decrypting the artifact proves that the label
 * was not edited.
 */
#ifndef JDIAG_ARTIFACT_RETENTION_LABEL_H
#define JDIAG_ARTIFACT_RETENTION_LABEL_H

#include "core/clock.h"
#include "core/model/model.h"

#define RETENTION_LABEL_STANZA "jdiag-label"
#define RETENTION_CLASS_BYTES 33

struct retention_label {
	char id[CAPTURE_ID_BYTES];
	int64_t created_unix_ns; /* both times are whole seconds */
	int64_t expires_unix_ns;
	char class[RETENTION_CLASS_BYTES];
};

/* The label of a capture that is kept for `retain_ns` from its start. */
struct retention_label retention_label_for(const struct model *model, const char *class,
					   int64_t retain_ns);

/* Checks and sets the field "id", "created", "expires" or "class". Any other key is ignored. */
int retention_label_set(struct retention_label *label, const char *key, const char *value,
			struct error *err);

/* Fails if a field has not been set. */
int retention_label_check(const struct retention_label *label, struct error *err);

/* The stanza's arguments: "jdiag-label v1 id=... created=... expires=... class=...". */
void retention_label_append(const struct retention_label *label, struct buffer *out);
int retention_label_parse(const char *arguments, struct retention_label *label, struct error *err);

bool retention_label_is_expired(const struct retention_label *label, int64_t now_unix_ns);

#endif

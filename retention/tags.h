/*
 * What an artifact is chosen and filed by: its labels, and those facts for which it has no label.
 * A JSON object of strings; NULL for lack of memory.
 */
#ifndef JDIAG_RETENTION_TAGS_H
#define JDIAG_RETENTION_TAGS_H

#include <jansson.h>

#include "policy/policy.h"

/* `labels` are KEY=VALUE, and have passed the gate. */
json_t *tags_of_capture(const struct model *model, const char *const *labels, size_t count);

/* The manifest's labels pass the gate again, as the capture has. */
json_t *tags_of_artifact(const struct model *model, const json_t *manifest,
			 const struct policy *policy);

/* NULL if it has none. */
const char *tags_get(const json_t *tags, const char *key);

#endif

/*
 * An artifact's tags, by which it is selected and pushed: its --label values, plus facts such as
 * the pod, unless a label has the same key. Tags are a JSON object of strings, which the caller
 * owns; NULL means that memory ran out.
 */
#ifndef JDIAG_RETENTION_TAGS_H
#define JDIAG_RETENTION_TAGS_H

#include <jansson.h>

#include "policy/policy.h"

/* `labels` are KEY=VALUE, and are already redacted. */
json_t *tags_of_capture(const struct model *model, const char *const *labels, size_t count);

/* Redacts the manifest's labels again with `policy`, like the capture. */
json_t *tags_of_artifact(const struct model *model, const json_t *manifest,
			 const struct policy *policy);

/* NULL if the tag is missing or empty. */
const char *tags_get(const json_t *tags, const char *key);

#endif

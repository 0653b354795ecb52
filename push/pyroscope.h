/*
 * Encodes a capture's profiles as request bodies for Pyroscope's Push API, within the server's
 * default limits. It does no I/O. docs/continuous.md describes the mapping.
 */
#ifndef JDIAG_PUSH_PYROSCOPE_H
#define JDIAG_PUSH_PYROSCOPE_H

#include <jansson.h>

#include "core/clock.h"
#include "core/model/capture.h"

#define PYROSCOPE_PUSH_PATH "/push.v1.PusherService/Push"
#define PYROSCOPE_MAX_AGE_NS (3600 * NS_PER_SECOND) /* by default, it rejects older profiles */

struct pyroscope_export {
	const struct capture *capture;
	const json_t *tags;  /* an object of strings, which become labels */
	const char *service; /* NULL for the tag service_name, or else the tag service */
	int64_t started_unix_ns;

	/* Gets each JSON body: at least one for each profile type that has samples. */
	int (*on_request)(void *context, const struct buffer *body, struct error *err);
	void *context;
};

/* Stops at the first failure of `on_request`. */
int pyroscope_encode(const struct pyroscope_export *export, struct error *err);

#endif

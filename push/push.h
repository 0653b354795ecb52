/*
 * Sends a capture's profiles to a Pyroscope server, with retries. Calls block.
 *
 * Credentials come from the environment: JDIAG_PUSH_TOKEN, or JDIAG_PUSH_USER and
 * JDIAG_PUSH_PASSWORD. A push is an export: the caller checks the policy and writes the audit log.
 */
#ifndef JDIAG_PUSH_PUSH_H
#define JDIAG_PUSH_PUSH_H

#include <jansson.h>

#include "core/model/capture.h"

/* All strings are borrowed. */
struct push_config {
	const char *url;	/* of the server; NULL if it was not given */
	const char *url_option; /* "--url" or "--push", for messages */
	const char *tenant;	/* the X-Scope-OrgID header; may be NULL */
	const char *service;	/* the service_name label; NULL to take it from the tags */
	bool restamp;		/* send each profile as if it had just ended */

	/* If set, it is called in place of sleeping before a retry. */
	void (*wait_before_retry)(void *context, int64_t delay_ns);
	void *context;
};

/* Checks the URL, the credentials and that curl is installed. Does not contact the server. */
int push_check_config(const struct push_config *config, struct error *err);

/*
 * `tags` is a JSON object of strings, which become labels. Returns the number of requests, which is
 * 0 for a capture without samples; or -1. ERROR_LIMIT means that the server rejected this capture,
 * but may accept others.
 */
int push_capture(const struct push_config *config, const struct capture *capture,
		 const json_t *tags, struct error *err);

#endif

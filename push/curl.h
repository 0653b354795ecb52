/*
 * One HTTP POST, made by running curl, which keeps TLS out of jdiag's binary. The URL and the
 * credentials go to curl's standard input, so that other users cannot see them with ps.
 */
#ifndef JDIAG_PUSH_CURL_H
#define JDIAG_PUSH_CURL_H

#include "core/buffer.h"

#define CURL_REPLY_BYTES 400

struct curl_request {
	const char *url;
	const struct buffer *json;

	/* Each may be NULL. None may contain a control character. */
	const char *token;
	const char *user;
	const char *password;
	const char *tenant;
};

struct curl_reply {
	int status;		     /* the HTTP status; 0 if there was no response */
	bool is_transient;	     /* there was no response, but a retry may get one */
	char text[CURL_REPLY_BYTES]; /* the first line of the body, or of curl's error message */
};

/* Fails if curl cannot be run. */
int curl_check_installed(struct error *err);

/* Blocks for up to 30 s. Fails only if curl cannot be run; see `reply` for the result. */
int curl_post(const struct curl_request *request, struct curl_reply *reply, struct error *err);

#endif

/* One HTTP POST, by curl. The address and the credentials reach it on its standard input. */
#ifndef JDIAG_PUSH_CURL_H
#define JDIAG_PUSH_CURL_H

#include "core/buffer.h"

#define CURL_REPLY_BYTES 400

struct curl_request {
	const char *url;
	const char *token; /* these four may be NULL */
	const char *user;
	const char *password;
	const char *tenant;
	const struct buffer *json;
};

struct curl_reply {
	int status;		     /* 0 if none came */
	bool is_passing;	     /* ...for a reason that may be gone in a moment */
	char text[CURL_REPLY_BYTES]; /* the start of the body, or what curl has to say */
};

/* Fails only if curl could not be run. */
int curl_post(const struct curl_request *request, struct curl_reply *reply, struct error *err);

#endif

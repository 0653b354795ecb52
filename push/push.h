/* Talking to a Pyroscope server: where it is, trying again, and what its refusals mean. */
#ifndef JDIAG_PUSH_PUSH_H
#define JDIAG_PUSH_PUSH_H

#include "cli/invocation.h"

/* The address, the credentials and curl, before anything else is done. */
int push_client_check(const struct options *options, struct error *err);

/* `is_old` if the profile is past the age that servers take by default. */
int push_client_post(struct invocation *call, const struct buffer *json, bool is_old,
		     struct error *err);

#endif

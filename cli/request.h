/*
 * Holds a command line against the policy. What was asked for by name and is not allowed is
 * refused; what nobody asked for is left out or slowed down. Nothing here touches a JVM or a file.
 */
#ifndef JDIAG_CLI_REQUEST_H
#define JDIAG_CLI_REQUEST_H

#include "cli/options.h"
#include "policy/policy.h"

/* All that can be told from the options alone. */
int permit_options(const struct options *options, const struct policy *policy, struct error *err);

/* For writing an opened artifact for another program; or for other keys, with `reseals`. */
int permit_export(const struct options *options, const struct policy *policy, bool reseals,
		  struct error *err);

/*
 * What attach, watch, threaddump or doctor is to collect, once the options are permitted.
 * `recording` goes into it if Flight Recorder may be used.
 */
struct collect_request request_from_options(const struct options *options,
					    const struct policy *policy, struct buffer *recording);

#endif

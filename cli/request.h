/*
 * Checks the command line against the policy, and turns it into a request for the collectors.
 *
 * What the user asked for explicitly, and the policy does not allow, is refused. A default that the
 * policy does not allow is left out or reduced. Nothing here touches a JVM or a file.
 */
#ifndef JDIAG_CLI_REQUEST_H
#define JDIAG_CLI_REQUEST_H

#include "cli/invocation.h"

/* Makes all the checks that need only the options. */
int request_check(const struct invocation *invocation, struct error *err);

/* Whether a command that captures is to write an artifact. */
bool request_wants_artifact(const struct options *options);

/* Whether heapdump is to count the objects from outside, and not ask the JVM. */
bool request_reads_histogram(const struct options *options, const struct policy *policy);

/* For the command table. */
void request_check_attach(const struct options *options, const struct policy *policy,
			  struct error *err);
void request_check_watch(const struct options *options, const struct policy *policy,
			 struct error *err);
void request_check_threaddump(const struct options *options, const struct policy *policy,
			      struct error *err);
void request_check_memory(const struct options *options, const struct policy *policy,
			  struct error *err);
void request_check_heapdump(const struct options *options, const struct policy *policy,
			    struct error *err);
void request_check_push(const struct options *options, const struct policy *policy,
			struct error *err);
void request_check_prune(const struct options *options, const struct policy *policy,
			 struct error *err);

/*
 * What attach, watch, threaddump, memory or doctor collects, once request_check has passed. The
 * request gets `recording` only if the policy allows JFR.
 */
struct collect_request request_from_options(const struct options *options,
					    const struct policy *policy, struct buffer *recording);

#endif

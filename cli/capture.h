/* Runs one capture for attach, threaddump or memory. */
#ifndef JDIAG_CLI_CAPTURE_H
#define JDIAG_CLI_CAPTURE_H

#include "cli/commands.h"
#include "retention/seal.h"

/*
 * Records the capture in the audit log, and collects with a progress line and checkpoints. Ctrl-C
 * ends it early. `seal` is zeroed if there will be no artifact.
 */
int capture_run(struct invocation *invocation, struct seal *seal, struct collect_request *request,
		struct raw_capture *raw, struct error *err);

/* STATUS_PARTIAL if the capture lacks something that was asked for; otherwise STATUS_DONE. */
int capture_exit_status(const struct capture *capture);

#endif

/* Who can open an artifact: whom the user names, within what the policy says. */
#ifndef JDIAG_RETENTION_RECIPIENTS_H
#define JDIAG_RETENTION_RECIPIENTS_H

#include "artifact/age/keyring.h"
#include "cli/invocation.h"

/* Fails if the policy lists something that is no public key. */
int recipients_check_policy(const struct policy *policy, struct error *err);

/* The key by which the policy demands that there be recipients, or NULL. */
const char *recipients_rule(const struct policy *policy);

/* Returns 1 if the user's identity file has yet to be made and added, 0 if not, or -1. */
int recipients_choose(const struct invocation *invocation, struct age_keyring *keys,
		      struct error *err);

#endif

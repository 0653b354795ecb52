/* Chooses whom an artifact is encrypted to, from the user's keys and the policy's lists. */
#ifndef JDIAG_RETENTION_RECIPIENTS_H
#define JDIAG_RETENTION_RECIPIENTS_H

#include "policy/policy.h"
#include "retention/keys.h"

/* Fails if the policy lists something that is not a public key. */
int recipients_check_policy(const struct policy *policy, struct error *err);

/*
 * Returns 1 if the user's own key belongs in `chosen` but does not exist yet; otherwise 0, or -1.
 */
int recipients_choose(const struct policy *policy, const struct keys *keys,
		      struct age_keyring *chosen, struct error *err);

#endif

/* The default policy's gate, made once: loading it takes longer than most inputs do. */
#ifndef JDIAG_TESTS_FUZZ_REDACT_HOOK_H
#define JDIAG_TESTS_FUZZ_REDACT_HOOK_H

#include "redact/gate.h"

static inline struct redact_hook *fuzz_redact_hook(void)
{
	static struct policy policy;
	static struct gate gate;
	struct error err;
	if (gate.policy)
		return &gate.redact_hook;
	if (policy_load(NULL, NULL, &policy, &err) < 0)
		abort();
	gate_init(&gate, &policy);
	return &gate.redact_hook;
}

#endif

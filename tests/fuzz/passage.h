/* The default policy's gate, made once: loading it takes longer than most inputs do. */
#ifndef JDIAG_TESTS_FUZZ_PASSAGE_H
#define JDIAG_TESTS_FUZZ_PASSAGE_H

#include "redact/gate.h"

static inline struct passage *fuzz_passage(void)
{
	static struct policy policy;
	static struct gate gate;
	struct error err;
	if (gate.policy)
		return &gate.passage;
	if (policy_load(NULL, NULL, &policy, &err) < 0)
		abort();
	gate_init(&gate, &policy);
	return &gate.passage;
}

#endif

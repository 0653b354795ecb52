/* The questions that jdiag asks on the terminal. */
#ifndef JDIAG_CLI_CONFIRM_H
#define JDIAG_CLI_CONFIRM_H

#include "artifact/age/keyring.h"
#include "cli/console.h"
#include "collectors/heap/heap.h"

/*
 * Says how long the JVM will be paused, and asks whether to continue. It does not ask if
 * `is_confirmed`, or for a histogram whose pause is within `budget_ns`.
 */
int confirm_pause(const struct heap_request *request, const struct heap_estimate *estimate,
		  int64_t budget_ns, bool is_confirmed, struct console *console, struct error *err);

/*
 * Asks for public keys, where a new key would be lost. ERROR_USAGE if there is no terminal. With
 * `may_decline`, an empty answer succeeds and adds no key.
 */
int confirm_recipients(struct console *console, bool may_decline, struct age_keyring *recipients,
		       struct error *err);

#endif

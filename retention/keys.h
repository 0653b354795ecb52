/* Where keys come from: the options, the environment, and the user's identity file. */
#ifndef JDIAG_RETENTION_KEYS_H
#define JDIAG_RETENTION_KEYS_H

#include <limits.h>

#include "artifact/age/keyring.h"
#include "cli/console.h"
#include "cli/options.h"

/* By -i or JDIAG_IDENTITY. */
bool keys_names_identities(const struct options *options);

/* From -i, or else JDIAG_IDENTITY, or else the user's identity file. ERROR_KEY if there is none. */
int keys_find_identities(const struct options *options, struct age_keyring *keys,
			 struct error *err);

/* By -r and -R, or else by JDIAG_RECIPIENT. */
bool keys_names_recipients(const struct options *options);
int keys_add_named_recipients(const struct options *options, struct age_keyring *keys,
			      struct error *err);

/*
 * The public halves of the identities, which are read only if `loaded` has none. Adds none if
 * nothing is set up yet. In a pod or jdiag's image, the user's identity file counts only if it is
 * named or loaded: it may have been made there.
 */
int keys_add_own_recipients(const struct options *options, const struct age_keyring *loaded,
			    struct age_keyring *keys, struct error *err);

/* Makes an identity, writes it to a new file or to "-", and gives its public half. */
int keys_create(const char *path, struct age_recipient *recipient, struct error *err);

/* Gives the public half of the user's identity file, making the file if there is none. */
int keys_ensure_default(struct console *console, struct age_recipient *recipient,
			struct error *err);

/*
 * Asks on the terminal for public keys, in a place that must not make its own. ERROR_USAGE if there
 * is no terminal. With `may_decline`, an empty answer succeeds and adds none.
 */
int keys_ask_for_recipients(struct console *console, bool may_decline, struct age_keyring *keys,
			    struct error *err);

#endif

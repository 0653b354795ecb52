/*
 * Finds encryption keys, from the caller, the environment or the user's default identity file. As
 * in age, an identity is a private key and a recipient is a public key.
 */
#ifndef JDIAG_RETENTION_KEYS_H
#define JDIAG_RETENTION_KEYS_H

#include "artifact/age/keyring.h"
#include "core/diagnostics.h"
#include "core/text_list.h"

#define KEYS_NEXT_RECIPIENT                                                                        \
	"run 'jdiag keygen' on your own machine, and pass the key that it prints with "            \
	"--recipient or JDIAG_RECIPIENT"

#define AUTO_KEYS __attribute__((cleanup(keys_deinit)))

/* The caller sets all but `identities`, which starts zeroed. The lists are borrowed. */
struct keys {
	struct text_list identity_files;  /* -i */
	struct text_list recipients;	  /* -r */
	struct text_list recipient_files; /* -R */
	bool is_home_ephemeral;		  /* in a pod or in jdiag's image */

	struct age_keyring identities; /* empty until keys_load_identities */
};

/* Wipes the identities from memory. */
void keys_deinit(struct keys *keys);

/* Whether the user named any, with an option or with JDIAG_IDENTITY or JDIAG_RECIPIENT. */
bool keys_names_identities(const struct keys *keys);
bool keys_names_recipients(const struct keys *keys);

/*
 * Loads from `identity_files`, or else JDIAG_IDENTITY, or else the default identity file. Only the
 * first successful call reads, because a file may be a pipe. ERROR_KEY if there is no identity.
 */
int keys_load_identities(struct keys *keys, struct error *err);

/* Adds `recipients` and `recipient_files` to `out`, or else JDIAG_RECIPIENT. */
int keys_add_named_recipients(const struct keys *keys, struct age_keyring *out, struct error *err);

/*
 * Adds the public keys of the user's identities, if there are any, and keeps no new secret in
 * memory. In an ephemeral home the default identity file is ignored unless it is named or already
 * loaded, because it may have been created there and be lost with it.
 */
int keys_add_own_recipients(const struct keys *keys, struct age_keyring *out, struct error *err);

/* Generates an identity, writes it to a new file or to "-", and gives its public key. */
int keys_create(const char *path, struct age_recipient *recipient, struct error *err);

/* Gives the public key of the default identity file, and creates that file if it is missing. */
int keys_ensure_default(const struct keys *keys, const struct diagnostics *diag,
			struct age_recipient *recipient, struct error *err);

#endif

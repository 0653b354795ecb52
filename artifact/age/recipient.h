/* age's X25519 and ssh-ed25519 stanzas: the file key, wrapped for one recipient. */
#ifndef JDIAG_ARTIFACT_AGE_RECIPIENT_H
#define JDIAG_ARTIFACT_AGE_RECIPIENT_H

#include "artifact/age/header.h"
#include "artifact/age/keyring.h"

#define AGE_X25519_STANZA "X25519"

int age_recipient_wrap(const struct age_recipient *recipient, const struct age_secret *file_key,
		       struct buffer *header, struct error *err);

/* Tries every identity on every stanza. Returns 1 if one fits, 0 if none does, or -1. */
int age_recipient_unwrap(const struct age_header *header, const struct age_keyring *keys,
			 struct age_secret *file_key, struct error *err);

#endif

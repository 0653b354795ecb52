/* OpenSSH's Ed25519 keys (RFC 8709, and PROTOCOL.key in OpenSSH), as age uses them. */
#ifndef JDIAG_ARTIFACT_AGE_SSH_H
#define JDIAG_ARTIFACT_AGE_SSH_H

#include "artifact/age/keyring.h"

#define SSH_KEY_TYPE "ssh-ed25519"
#define SSH_WIRE_BYTES (4 + sizeof SSH_KEY_TYPE - 1 + 4 + AGE_KEY_BYTES)
#define SSH_PRIVATE_BEGIN "-----BEGIN OPENSSH PRIVATE KEY-----"

void ssh_write_wire(const struct age_recipient *recipient, uint8_t wire[SSH_WIRE_BYTES]);

/* `text` is the word after the type. */
bool ssh_parse_public(const char *text, struct age_recipient *recipient);

/* `text` follows SSH_PRIVATE_BEGIN. A key with a passphrase or of another type is ERROR_KEY. */
int ssh_parse_private(const char *text, struct age_identity *identity, struct error *err);

#endif

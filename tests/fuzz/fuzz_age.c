/* The armor, the header, the label and the payload. The seeds are sealed to the key below. */
#include <string.h>

#include "artifact/envelope.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_AGE_KEYRING struct age_keyring keys = {.identity_count = 1};
	memset(keys.identities[0].secret, 'k', AGE_KEY_BYTES);
	crypto_scalarmult_base(keys.identities[0].recipient.key, keys.identities[0].secret);

	struct retention_label label;
	struct error err;
	envelope_recognise(data, size);
	envelope_peek_label(data, size, &label, &err);
	struct fd_source file = source_of(data, size, -1);
	AUTO_ENVELOPE_READER struct envelope_reader reader;
	if (envelope_reader_init(&reader, &file.source, &err) == 0) {
		if (envelope_decrypt(&reader, &keys, &label, &err) == 0)
			source_discard(&reader.source, &err);
		else
			envelope_check_length(&reader, &err);
	}

	/* Once more as a bare payload, since few changes get past the header's MAC. */
	file = source_of(data, size, -1);
	struct age_decryptor decryptor;
	uint8_t byte;
	if (age_decryptor_init(&decryptor, &(struct age_secret){0}, &file.source, &err) == 0 &&
	    source_fill(&decryptor.source, &byte, 1, &err) >= 0)
		abort();
	return 0;
}

/* The armor, the header, the label and the payload. The seeds are sealed to the key below. */
#include <string.h>

#include "artifact/envelope.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_AGE_KEYRING struct age_keyring keys = {.identity_count = 1};
	memset(keys.identities[0].secret, 'k', AGE_KEY_BYTES);
	crypto_scalarmult_base(keys.identities[0].recipient.key, keys.identities[0].secret);

	AUTO_BUFFER struct buffer file = {0};
	buffer_append(&file, data, size);
	struct retention_label label;
	struct error err;
	envelope_recognise(data, size);
	envelope_inspect(&file, 0, &label, &(struct error){0}, &err);
	envelope_open(&file, &keys, &label, &err);

	/* Once more as a bare payload, since few changes get past the header's MAC. */
	buffer_truncate(&file, 0);
	buffer_append(&file, data, size);
	if (age_stream_open(&file, 0, &(struct age_secret){0}, false, &err) < 0 && file.length)
		abort();
	return 0;
}

/* Any policy that loads must work at the gate. */
#include "redact/gate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_POLICY struct policy policy = {0};
	struct error err;
	if (policy_parse(data, size, &policy, &err) < 0)
		return 0;
	struct raw_capture raw;
	raw_capture_init(&raw);
	for (enum string_kind kind = 0; kind < STRING_KIND_COUNT; kind++)
		model_intern(&raw.model, kind, "acme-lane-12 a/b");
	AUTO_CAPTURE struct capture *capture = NULL;
	if (gate_redact_once(&raw, &policy, &capture, &err) < 0)
		abort();
	return 0;
}

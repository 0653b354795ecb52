/* manifest.json and metrics.json. */
#include "artifact/manifest.h"
#include "artifact/metrics.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	metrics_read(data, size, &raw, &err);

	json_auto_t *manifest = NULL;
	if (manifest_parse(data, size, &manifest, &err) < 0)
		return 0;
	manifest_verify(manifest, &(struct members){0}, &err);
	AUTO_BUFFER struct buffer extracted = {0};
	manifest_write_extracted(manifest, &(struct table){0}, &extracted, &err);
	manifest_read_label(manifest, &(struct retention_label){0}, &err);
	manifest_read(manifest, &raw, &(struct redaction){0}, &err);
	return 0;
}

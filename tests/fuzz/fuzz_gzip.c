#include "artifact/digest.h"
#include "core/gzip.h"

#define MAX_BYTES (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct digest_sink out;
	digest_sink_init(&out, NULL);
	gzip_inflate(data, size, MAX_BYTES, &out.sink, &(struct error){0});
	if (out.count > MAX_BYTES)
		abort();
	return 0;
}

#include "formats/threaddump/search.h"
#include "tests/fuzz/dumped.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	struct search_stats tally = {0};
	/* What was read before a failure stays, and must be sound too. */
	search_json(span_over(data, size), &raw.model, &tally, &err);
	dumped_check(&raw);
	return 0;
}

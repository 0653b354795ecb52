#include "formats/threaddump/search.h"

#include "tests/fuzz/dumped.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	struct search_stats tally = {0};
	if (search_text(span_over(data, size), true, &raw.model, &tally, &err) < 0)
		return 0;
	search_finish(&raw.model, &tally);
	dumped_check(&raw);
	return 0;
}

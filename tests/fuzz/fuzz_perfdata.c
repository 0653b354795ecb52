#include <string.h>

#include "hotspot/perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perfdata perfdata = {0};
	buffer_append(&perfdata.bytes, data, size);
	perfdata_parse(&perfdata);
	const char *end = buffer_text(&perfdata.bytes) + size;
	const struct counter *counter;
	for (uint32_t i = 0; (counter = table_row(&perfdata.counters, i)); i++)
		if (strchr(counter->name, 0) >= end ||
		    (counter->text && strchr(counter->text, 0) >= end))
			abort();
	perfdata_sum(&perfdata, "gc.?.time");
	perfdata_deinit(&perfdata);
	return 0;
}

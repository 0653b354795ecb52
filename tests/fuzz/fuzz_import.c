/* All the way from a file's bytes: its kind, encodings, containers' records and prefixes. */
#include "formats/import/import.h"

#include "artifact/file_type.h"
#include "tests/fuzz/dumped.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer file = {0};
	buffer_append(&file, data, size);
	if (!size || file_type_detect(&file).format != FILE_UNDETERMINED)
		return 0;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct import import = {.raw = &raw};
	enum import_content content;
	struct error err;
	if (import_add(&import, &file, &content, &err) < 0)
		return 0;
	import_finish(&import, &err);
	if ((content == IMPORT_DUMPS) != (model_dump_count(&raw.model) > 0))
		abort();
	dumped_check(&raw);
	return 0;
}

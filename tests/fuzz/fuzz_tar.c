#include <string.h>

#include "artifact/tar.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_TABLE struct table members = {0};
	if (tar_read(data, size, &members, &(struct error){0}) < 0)
		return 0;
	for (uint32_t i = 0; i < members.count; i++) {
		const struct tar_member *member = table_row(&members, i);
		if ((const uint8_t *)member->bytes + member->size > data + size ||
		    *member->name == '/' || strncmp(member->name, "../", 3) == 0 ||
		    strstr(member->name, "/../"))
			abort();
	}
	return 0;
}

/* A tar, and a plain artifact with all its members. */
#include <string.h>

#include "artifact/artifact.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct fd_source file = source_of(data, size, -1);
	AUTO_ARTIFACT struct artifact artifact = {0};
	AUTO_CAPTURE struct capture *capture = NULL;
	bool is_open = artifact_open(&artifact, &file.source, &(struct age_keyring){0}, &err) == 0;
	if (is_open)
		artifact_load(&artifact, &capture, &err);

	const struct member *member;
	for (uint32_t i = 0; (member = table_row(&artifact.members.rows, i)); i++) {
		char name[TAR_NAME_BYTES];
		artifact_extracted_name(&artifact, member, name);
		if (member->info.size > size || !*name || *name == '/' ||
		    strncmp(name, "../", 3) == 0 || strstr(name, "/../"))
			abort();
		struct digest_sink out;
		digest_sink_init(&out, NULL);
		if (is_open)
			artifact_copy_member(&artifact, member, &out.sink, &err);
	}
	return 0;
}

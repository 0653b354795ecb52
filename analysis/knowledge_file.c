#include "analysis/knowledge_file.h"

#include <fcntl.h>

#include "core/text.h"

static int read_knowledge(const char *path, struct roles *roles, struct error *err)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	AUTO_BUFFER struct buffer json = {0};
	if (fd < 0)
		return error_from_errno(err, "check the file's name and its permissions",
					"cannot open it");
	if (buffer_read_all(&json, fd, ROLES_MAX_FILE_BYTES, err) == 0)
		return roles_add(roles, json.data, json.length, err);
	return err->code != ERROR_LIMIT
		       ? -1
		       : error_set(err, ERROR_LIMIT, "check that it is the right file",
				   "it is larger than the limit of %zu MiB",
				   ROLES_MAX_FILE_BYTES >> 20);
}

static int add_knowledge(const char *path, struct roles *roles, struct error *err)
{
	if (read_knowledge(path, roles, err) == 0)
		return 0;
	AUTO_BUFFER struct buffer shown = {0};
	text_append_printable(&shown, path);
	return error_prefix(err, "knowledge file %s", buffer_text(&shown));
}

int knowledge_load(const struct text_list *paths, struct roles *roles, struct error *err)
{
	if (roles_init(roles, err) < 0 || (access(KNOWLEDGE_SITE_FILE, F_OK) == 0 &&
					   add_knowledge(KNOWLEDGE_SITE_FILE, roles, err) < 0))
		return -1;
	for (size_t i = 0; i < paths->count; i++)
		if (add_knowledge(paths->words[i], roles, err) < 0)
			return -1;
	return 0;
}

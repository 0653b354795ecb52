#include "proc/cgroup_dir.h"

#include <stdio.h>
#include <string.h>

#include "core/cleanup.h"

static bool list_has(const char *list, const char *word)
{
	for (size_t length; *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		if (length == strlen(word) && memcmp(list, word, length) == 0)
			return true;
	}
	return false;
}

/* Parses "ID:CONTROLLERS:PATH" lines. The controller "" selects cgroup v2. */
static bool find_group(const char *membership, const char *controller, char group[PATH_MAX])
{
	AUTO_FREE char *copy = strdup(membership);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *list = strsep(&line, ":");
		if (line && (*controller ? list_has(list, controller) : !*list))
			return snprintf(group, PATH_MAX, "%s", line) < PATH_MAX;
	}
	return false;
}

/* "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS" */
static bool find_in_mount(struct cgroup_dir *dir, char *line, const char *controller,
			  const char *group)
{
	char *tail = strstr(line, " - ");
	if (!tail)
		return false;
	tail += 3;
	const char *type = strsep(&tail, " ");
	strsep(&tail, " ");
	if (*controller ? strcmp(type, "cgroup") != 0 || !tail || !list_has(tail, controller)
			: strcmp(type, "cgroup2") != 0)
		return false;

	const char *fields[5];
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		fields[i] = strsep(&line, " ");
	const char *root = fields[3], *point = fields[4];
	if (!point)
		return false;

	/* Both paths are relative to the reader's cgroup namespace, so "/.." cancels out. */
	size_t shared = strcmp(root, "/") == 0 ? 0 : strlen(root);
	if (strncmp(group, root, shared) != 0 || (group[shared] && group[shared] != '/') ||
	    strstr(group + shared, "/.."))
		return false;
	const char *below = strcmp(group + shared, "/") == 0 ? "" : group + shared;
	dir->mount_length = strlen(point);
	return snprintf(dir->path, PATH_MAX, "%s%s", point, below) < PATH_MAX;
}

bool cgroup_dir_find(struct cgroup_dir *dir, const char *membership, const char *controller)
{
	char group[PATH_MAX];
	if (!find_group(membership, controller, group))
		controller = "";
	if (!*controller && !find_group(membership, "", group))
		return false;
	dir->version = *controller ? 1 : 2;

	AUTO_FREE char *copy = strdup(dir->view->mountinfo);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		if (find_in_mount(dir, line, controller, group))
			return true;
	return false;
}

int cgroup_dir_open(const struct cgroup_dir *dir, const char *file)
{
	char path[PATH_MAX + 64];
	snprintf(path, sizeof path, "%s/%s", dir->path, file);
	return dir->view->open(dir->view->context, path);
}

bool cgroup_dir_go_up(struct cgroup_dir *dir)
{
	char *slash = strrchr(dir->path + dir->mount_length, '/');
	if (slash)
		*slash = 0;
	return slash;
}

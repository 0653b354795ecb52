#include "cli/places.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

const char *places_variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

/* The XDG specification says to ignore a relative folder. */
static bool find(const char *variable, const char *in_home, const char *name, char path[PATH_MAX])
{
	const char *folder = places_variable(variable), *home = places_variable("HOME");
	if (folder && *folder == '/')
		return snprintf(path, PATH_MAX, "%s/jdiag/%s", folder, name) < PATH_MAX;
	return home && snprintf(path, PATH_MAX, "%s/%s/jdiag/%s", home, in_home, name) < PATH_MAX;
}

bool places_identity(char path[PATH_MAX])
{
	return find("XDG_CONFIG_HOME", ".config", "identity.txt", path);
}

bool places_audit_log(char path[PATH_MAX])
{
	return find("XDG_STATE_HOME", ".local/state", "audit.jsonl", path);
}

int places_make_parents(char *path, struct error *err)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		int result =
			access(path, F_OK) == 0 || mkdir(path, 0700) == 0 || errno == EEXIST
				? 0
				: error_from_errno(err, NULL, "cannot make the folder %s", path);
		*slash = '/';
		if (result < 0)
			return -1;
	}
	return 0;
}

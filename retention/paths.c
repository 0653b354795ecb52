#include "retention/paths.h"
#include "core/environment.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* The XDG specification says to ignore a relative folder. */
static bool find(const char *variable, const char *in_home, const char *name, char path[PATH_MAX])
{
	const char *folder = environment_get(variable), *home = environment_get("HOME");
	if (folder && *folder == '/')
		return snprintf(path, PATH_MAX, "%s/jdiag/%s", folder, name) < PATH_MAX;
	return home && snprintf(path, PATH_MAX, "%s/%s/jdiag/%s", home, in_home, name) < PATH_MAX;
}

bool paths_identity_file(char path[PATH_MAX])
{
	return find("XDG_CONFIG_HOME", ".config", "identity.txt", path);
}

bool paths_audit_log(char path[PATH_MAX])
{
	return find("XDG_STATE_HOME", ".local/state", "audit.jsonl", path);
}

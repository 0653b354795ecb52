#include "retention/paths.h"

#include <stdio.h>

#include "core/environment.h"

/* The XDG specification says to ignore a relative path. */
static bool find_path(const char *variable, const char *default_directory, const char *name,
		      char path[PATH_MAX])
{
	const char *directory = environment_get(variable), *home = environment_get("HOME");
	if (directory && *directory == '/')
		return snprintf(path, PATH_MAX, "%s/jdiag/%s", directory, name) < PATH_MAX;
	return home &&
	       snprintf(path, PATH_MAX, "%s/%s/jdiag/%s", home, default_directory, name) < PATH_MAX;
}

bool paths_identity_file(char path[PATH_MAX])
{
	return find_path("XDG_CONFIG_HOME", ".config", "identity.txt", path);
}

bool paths_audit_log(char path[PATH_MAX])
{
	return find_path("XDG_STATE_HOME", ".local/state", "audit.jsonl", path);
}

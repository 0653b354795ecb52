#include "core/make_parents.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

int make_parent_directories(char *path, struct error *err)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		bool exists = access(path, F_OK) == 0 || mkdir(path, 0700) == 0 || errno == EEXIST;
		if (!exists)
			error_from_errno(err, NULL, "cannot create the directory %s", path);
		*slash = '/';
		if (!exists)
			return -1;
	}
	return 0;
}

/* Reads environment variables, and treats an empty one as unset. */
#ifndef JDIAG_CORE_ENVIRONMENT_H
#define JDIAG_CORE_ENVIRONMENT_H

#include <stdlib.h>

/* Returns NULL if the variable is not set or is empty. */
static inline const char *environment_get(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

#endif

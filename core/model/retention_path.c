#include "core/model/retention_path.h"

#include <string.h>

#include "core/cleanup.h"

static const char *const markers[] = {
	MARKER_SHARED,	    MARKER_CLASSES, MARKER_THREADS,  MARKER_THREAD_LOCAL,
	MARKER_STACKS,	    MARKER_JNI,	    MARKER_SOFT,     MARKER_FINALIZER,
	MARKER_OTHER_ROOTS, MARKER_LRU,	    MARKER_CLEANERS,
};

static const char *const resources[RESOURCE_KIND_COUNT] = {
	[RESOURCE_KIND_DIRECT_BUFFER] = RESOURCE_DIRECT_BUFFER,
	[RESOURCE_KIND_MAPPED_BUFFER] = RESOURCE_MAPPED_BUFFER,
	[RESOURCE_KIND_INFLATER] = RESOURCE_INFLATER,
	[RESOURCE_KIND_DEFLATER] = RESOURCE_DEFLATER,
	[RESOURCE_KIND_CLASS_LOADER] = RESOURCE_CLASS_LOADER,
	[RESOURCE_KIND_DESCRIPTOR] = RESOURCE_DESCRIPTOR,
};

const char *resource_kind_name(enum resource_kind kind)
{
	return resources[kind];
}

enum resource_kind resource_named(const char *name)
{
	enum resource_kind kind = 0;
	while (kind < RESOURCE_KIND_COUNT && strcmp(resources[kind], name) != 0)
		kind++;
	return kind;
}

bool retention_is_marker(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(markers); i++)
		if (strcmp(markers[i], name) == 0)
			return true;
	return false;
}

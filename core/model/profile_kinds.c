#include "core/model/profile_kinds.h"

#define DESCRIPTOR(kind, kind_name, primary, ...)                                                  \
	[kind] = {.name = (kind_name), .is_primary = (primary), __VA_ARGS__},

const struct profile_descriptor profile_kinds[PROFILE_COUNT] = {PROFILE_KIND_LIST(DESCRIPTOR)};

enum profile_kind profile_next_primary(enum profile_kind from)
{
	while (from < PROFILE_COUNT && !profile_kinds[from].is_primary)
		from++;
	return from;
}

const char *profile_name(enum profile_kind kind)
{
	return profile_kinds[kind].name;
}

const char *profile_unit(enum profile_kind kind)
{
	static const char *const names[] = {
		[WEIGHT_NANOSECONDS] = "nanoseconds",
		[WEIGHT_BYTES] = "bytes",
		[WEIGHT_OCCURRENCES] = "count",
	};
	return names[profile_kinds[kind].unit];
}

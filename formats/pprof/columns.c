#include "formats/pprof/columns.h"

#include "core/clock.h"
#include "core/span.h"

#define ANY_COUNT "samples sample"

/* The names that Go, async-profiler, Pyroscope and Datadog use, besides the profile's own name. */
static const struct {
	char weights[80];
	char counts[80];
} names[PROFILE_COUNT] = {
	[PROFILE_CPU] = {"cpu-time", "cpu-samples"},
	[PROFILE_WALL] = {"wall-time", "wall-samples"},
	[PROFILE_ALLOC] = {"alloc_space alloc-space allocations alloc_in_new_tlab_bytes",
			   "alloc_objects alloc-samples alloc_in_new_tlab_objects"},
	[PROFILE_LIVE] = {"inuse_space inuse-space space", "inuse_objects inuse-objects objects"},
	[PROFILE_LOCK] = {"delay locks", "contentions"},
};

static const struct {
	const char *name;
	const char *base;
	int64_t scale;
} units[] = {
	{"nanoseconds", "nanoseconds", 1},
	{"microseconds", "nanoseconds", NS_PER_US},
	{"milliseconds", "nanoseconds", NS_PER_MS},
	{"seconds", "nanoseconds", NS_PER_SECOND},
	{"bytes", "bytes", 1},
	{"kilobytes", "bytes", 1024},
	{"count", "count", 1},
};

static bool is_named_for(const struct pprof_type *type, enum profile_kind kind)
{
	return strcmp(type->name, profile_name(kind)) == 0 ||
	       span_is_in_word_list(span_of(type->name), names[kind].weights);
}

/* Returns 0 if the type is not a weight of this profile. */
static int64_t scale_of(const struct pprof_type *type, enum profile_kind kind)
{
	for (size_t i = 0; is_named_for(type, kind) && i < COUNT_OF(units); i++)
		if (strcmp(type->unit, units[i].name) == 0 &&
		    strcmp(units[i].base, profile_unit(kind)) == 0)
			return units[i].scale;
	return 0;
}

static uint32_t find_among(const struct pprof_types *types, const char *words)
{
	for (uint32_t i = 0; i < types->count; i++)
		if (span_is_in_word_list(span_of(types->of_samples[i].name), words))
			return i;
	return TABLE_NONE;
}

/* In the profile's unit, or 0. */
static int64_t interval_of(const struct pprof_types *types, enum profile_kind kind)
{
	int64_t interval;
	return __builtin_mul_overflow(types->period, scale_of(&types->period_type, kind), &interval)
		       ? 0
		       : interval;
}

static struct pprof_columns counted(uint32_t column)
{
	return (struct pprof_columns){.scale = column != TABLE_NONE,
				      .weight = column,
				      .count = column,
				      .is_counted = true};
}

static struct pprof_columns columns_of(const struct pprof_types *types, enum profile_kind kind)
{
	uint32_t count = find_among(types, names[kind].counts);
	struct pprof_columns found = counted(count);
	for (uint32_t i = 0; i < types->count; i++) {
		const struct pprof_type *type = &types->of_samples[i];
		if (scale_of(type, kind))
			return (struct pprof_columns){
				.scale = scale_of(type, kind),
				.weight = i,
				.count = count != TABLE_NONE ? count : find_among(types, ANY_COUNT),
				.interval = interval_of(types, kind),
			};
		if (is_named_for(type, kind) && strcmp(type->unit, "count") == 0)
			found = counted(i);
	}
	return found;
}

unsigned pprof_choose_columns(const struct pprof_types *types, enum profile_kind fallback,
			      struct pprof_columns columns[PROFILE_COUNT])
{
	unsigned found = 0;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		columns[kind] = columns_of(types, kind);
		found += columns[kind].scale > 0;
	}
	uint32_t samples = find_among(types, ANY_COUNT);
	if (found || samples == TABLE_NONE)
		return found;

	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		int64_t interval = interval_of(types, kind);
		if (interval) {
			columns[kind] =
				(struct pprof_columns){interval, samples, samples, false, interval};
			return 1;
		}
	}
	columns[fallback] = counted(samples);
	return 1;
}

/* Maps pprof's sample types to profile kinds. Every tool uses different names for them. */
#ifndef JDIAG_FORMATS_PPROF_COLUMNS_H
#define JDIAG_FORMATS_PPROF_COLUMNS_H

#include "core/model/samples.h"

#define PPROF_MAX_TYPES 64

struct pprof_type {
	const char *name;
	const char *unit;
};

struct pprof_types {
	struct pprof_type of_samples[PPROF_MAX_TYPES];
	uint32_t count;
	struct pprof_type period_type;
	int64_t period;
};

struct pprof_columns {
	int64_t scale; /* from a weight to the profile's unit; 0 if the file has no such profile */
	uint32_t weight;
	uint32_t count; /* TABLE_NONE if each sample counts as one */
	bool is_counted;
	int64_t interval;
};

/* Returns how many profiles there are. Samples of no recognised type go to `fallback`. */
unsigned pprof_choose_columns(const struct pprof_types *types, enum profile_kind fallback,
			      struct pprof_columns columns[PROFILE_COUNT]);

#endif

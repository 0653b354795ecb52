/* What the files of the JFR importer share. */
#ifndef JDIAG_FORMATS_JFR_IMPORT_READING_H
#define JDIAG_FORMATS_JFR_IMPORT_READING_H

#include "formats/jfr/jfr.h"
#include "formats/jfr/record.h"

/* As the recording's own events state them; 0 where they do not. */
struct sampling {
	int64_t cpu_interval_ns;
	int64_t wall_interval_ns;
	bool is_wall_only; /* async-profiler's event is "wall" */
	bool has_wall;
};

struct jfr_import {
	struct raw_capture *raw;
	struct model *model;
	struct jfr_import_options options;
	struct jfr_stats stats;
	struct sampling sampling;
	struct buffer scratch;

	struct table sums; /* the samples that have no time of their own */
	struct table series;
	bool has_metric[METRIC_COUNT];
	bool has_profile[PROFILE_COUNT];
	bool has_sampled_wall;
	struct table allocators; /* thread_id of each that has had an allocation sample */
	int64_t largest_allocation;
	uint64_t capped_allocations;
	struct cached_frame *frame_cache;

	/* Of the chunk in hand. */
	struct jfr_chunk *chunk;
	int64_t chunk_start_ns; /* in the capture's time */
	int64_t duration_ns;	/* up to its end */
	uint64_t end_unix_ns;
	bool is_from_hotspot; /* and not from a profiler that writes the same format */
	bool was_from_hotspot;
	bool has_wall_events;		/* of a type that is for nothing else */
	struct table methods;		/* struct frame, by a constant's note */
	struct table first_allocations; /* struct sample */
	struct table activities;
};

static inline bool import_wants(const struct jfr_import *import, enum profile_kind kind)
{
	return !(import->options.skipped_profiles & 1U << kind);
}

/* import.c */

/* These are never negative, and small enough to add up. */
int64_t clamp_amount(double amount);
int64_t import_span_ns(const struct jfr_import *import, const struct record *event,
		       const char *field);

/* When the event began, in the capture's time; it may be before 0. */
int64_t import_time_ns(const struct jfr_import *import, const struct record *event);

/* Whether the chunk has events of this type, or says that it would have. */
bool import_is_recorded(const struct jfr_import *import, const char *type);

uint64_t import_event_count(const struct jfr_import *import, const char *type);

/* constants.c: each takes NULL, and remembers its answer in the constant's note. */
int constants_begin_chunk(struct jfr_import *import, struct error *err);
thread_id constants_thread(struct jfr_import *import, struct jfr_constant *thread);
string_id constants_class(struct jfr_import *import, struct jfr_constant *class);
stack_id constants_stack(struct jfr_import *import, struct jfr_constant *trace);

/* samples.c and series.c. A reader may serve several types, which `variant` tells apart. */
struct event_reader {
	const char *type;
	void (*read)(struct jfr_import *import, const struct record *event, int variant);
	int variant;
	unsigned profiles; /* the bit 1 << KIND of those that it feeds; 0 for other knowledge */
	const char *superseded_by; /* a better type for the same, if the chunk has any of those */
};

extern const struct event_reader sample_readers[],
	series_readers[]; /* each ends with a zeroed row */

void jfr_samples_begin(struct jfr_import *import);
void jfr_samples_add(struct jfr_import *import, struct sample sample);
void jfr_samples_end_chunk(struct jfr_import *import);

void series_begin(struct jfr_import *import);
void series_end_chunk(struct jfr_import *import);
void series_finish(struct jfr_import *import);

/* holders.c */

/* A stretch of one thread's time. */
struct activity {
	struct sample sample;
	thread_id previous_owner; /* if it waited for a monitor */
	uint64_t monitor;
};

void holders_find(struct jfr_import *import);

#endif

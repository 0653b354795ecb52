/*
 * Writes a profile in pprof's format, and reads it back without loss. docs/artifact-format.md gives
 * the mapping. Both directions stream, so memory depends on the number of frames and not on the
 * number of samples.
 */
#ifndef JDIAG_FORMATS_PPROF_PPROF_H
#define JDIAG_FORMATS_PPROF_PPROF_H

#include "core/model/capture.h"
#include "core/sink.h"

#define PPROF_MAX_BYTES ((uint64_t)4 << 30)	  /* of the whole, inflated */
#define PPROF_MAX_TABLE_BYTES ((size_t)256 << 20) /* of all but the samples */
#define PPROF_MAX_FIELD_BYTES ((size_t)1 << 20)	  /* of one sample, location or string */
#define PPROF_MAX_TABLE_ROWS (4U << 20)		  /* strings, mappings, functions or locations */

/*
 * Writes, gzipped, those of `samples` that belong to the profile `kind`. `samples` is a table of
 * struct sample with the capture's ids, such as a view's; NULL stands for the capture's own.
 */
int pprof_write(const struct capture *capture, const struct table *samples, enum profile_kind kind,
		struct sink *out, struct error *err);

/* The totals of all samples with one stack. */
struct pprof_sum {
	stack_id stack;
	int64_t count;
	int64_t weight;
};

struct pprof_value_type {
	const char *name; /* NULL for a column that is left out */
	const char *unit;
};

/* The value names and limits that the receiver of pprof_write_sums requires. */
struct pprof_options {
	struct pprof_value_type count, weight, period;
	int64_t interval;
	int64_t started_unix_ns, duration_ns;
	size_t max_samples;
	size_t max_bytes;   /* before gzip; the last sample may pass it */
	unsigned max_depth; /* at least 1; "[truncated]" takes the place of the innermost frames */
};

/*
 * Writes, gzipped, as many of the sums as fit, and at least one. Generated classes lose their
 * addresses and serial numbers. Returns how many, or -1.
 */
ssize_t pprof_write_sums(const struct capture *capture, const struct pprof_sum *sums, size_t count,
			 const struct pprof_options *options, struct sink *out, struct error *err);

/*
 * Adds a profile that pprof_write made, gzipped or not, to `raw`. Text that was jdiag's own becomes
 * STRING_TRUSTED again, so use this only for members of an artifact. On failure `raw` may hold a
 * part of the profile.
 */
int pprof_read(const void *bytes, size_t count, struct raw_capture *raw, struct error *err);

/* Whether these bytes, which are not gzipped, begin as a profile does. */
bool pprof_recognise(const void *bytes, size_t count);

/*
 * Like pprof_read, for an untrusted file from any tool. Each known sample type is added to its
 * profile. A plain "samples" type goes to `kind`. Fails with ERROR_UNSUPPORTED if no type is known.
 */
int pprof_import(const void *bytes, size_t count, enum profile_kind kind, struct raw_capture *raw,
		 struct error *err);

#endif

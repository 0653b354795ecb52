/*
 * Parses the records that the kernel writes to the ring buffer of a perf event. Their layout
 * follows from PERF_SAMPLE_FIELDS, `sample_id_all` and arch_perf_register_mask.
 */
#ifndef JDIAG_PROC_PERF_RECORDS_H
#define JDIAG_PROC_PERF_RECORDS_H

#include <linux/perf_event.h>

#include "arch/snapshot.h"
#include "core/cursor.h"
#include "proc/proc.h"

#define PERF_SAMPLE_FIELDS                                                                         \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |      \
	 PERF_SAMPLE_STACK_USER)

#define PERF_MAX_KERNEL_FRAMES 127

enum perf_record_kind {
	PERF_OTHER, /* of another process, of an unknown type, or damaged */
	PERF_STACK_SAMPLE,
	PERF_THREAD_NAME,
	PERF_SWITCH_IN,
	PERF_SWITCH_OUT,
	PERF_LOST_RECORDS,
};

struct perf_record {
	enum perf_record_kind kind;
	uint32_t host_tid;
	int64_t time_ns; /* on the monotonic clock */

	/* PERF_STACK_SAMPLE. The snapshot borrows the record's bytes, and has no anchor. */
	struct snapshot snapshot; /* zeroed if the thread is exiting */
	size_t kernel_frame_count;
	uint64_t kernel_frames[PERF_MAX_KERNEL_FRAMES]; /* leaf first; each is within an instruction
							   of its function */

	char name[KERNEL_NAME_BYTES]; /* PERF_THREAD_NAME */
	bool is_preempted;	      /* PERF_SWITCH_OUT: the thread could have continued */
	uint64_t lost;		      /* PERF_LOST_RECORDS */
};

/* A record's first bytes, which are enough for perf_record_is_foreign. */
#define PERF_RECORD_PREFIX_BYTES (sizeof(struct perf_event_header) + sizeof(uint32_t))

/* Whether it is a sample of a process other than `pid`. The rest of one is never read. */
bool perf_record_is_foreign(struct cursor prefix, uint32_t pid);

/* `bytes` is one whole record. Sets only the fields of its kind. */
void perf_record_parse(struct cursor bytes, uint32_t pid, struct perf_record *record);

#endif

/*
 * The recent captures of a watch, from which its artifacts are merged. Each capture is one segment,
 * of about a minute at most. Segments are unredacted, and exist only in jdiag's memory.
 * Times are monotonic.
 */
#ifndef JDIAG_WATCH_HISTORY_H
#define JDIAG_WATCH_HISTORY_H

#include "core/model/capture.h"

#define HISTORY_MAX_SEGMENTS 2048 /* beyond this, the oldest is dropped */

struct segment {
	struct raw_capture raw;
	int64_t ended_ns;
	bool is_pending; /* it belongs to a scheduled profile that has not been written yet */
};

/* A zeroed history is empty. */
struct history {
	struct segment *segments[HISTORY_MAX_SEGMENTS]; /* oldest first */
	size_t count;
};

/* Drops all segments. The history can be used again. */
void history_deinit(struct history *history);

/* Moves `raw` into the history and leaves it empty. Does nothing if memory is short. */
void history_add(struct history *history, struct raw_capture *raw, int64_t ended_ns,
		 bool is_pending);

/* Drops the segments that had ended by `until_ns`, unless they are pending. */
void history_trim(struct history *history, int64_t until_ns);

/* NULL if the history is empty. */
const struct segment *history_newest(const struct history *history);

/*
 * Merges everything after `since_ns` into `raw`, which must be initialised. Returns the number of
 * segments, which may be 0; or -1.
 */
int history_merge_since(const struct history *history, int64_t since_ns, struct raw_capture *raw,
			struct error *err);

/* Like history_merge_since, for the pending segments. They are not pending afterwards. */
int history_merge_pending(struct history *history, struct raw_capture *raw, struct error *err);

#endif

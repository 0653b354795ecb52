/*
 * What a watch remembers: its last captures, unredacted, in jdiag's own memory. Each is a segment,
 * and lasts a minute at most.
 */
#ifndef JDIAG_WATCH_HISTORY_H
#define JDIAG_WATCH_HISTORY_H

#include "core/model/capture.h"

#define HISTORY_MAX_SEGMENTS 2048

struct segment {
	struct raw_capture raw;
	int64_t ended_ns; /* on the monotonic clock */
	bool is_pending;  /* to the schedule, which has not written it yet */
};

/* It starts zeroed. */
struct history {
	struct segment *segments[HISTORY_MAX_SEGMENTS]; /* oldest first */
	size_t count;
};

/* Takes the tables and leaves `raw` empty. */
void history_add(struct history *history, struct raw_capture *raw, int64_t now_ns, bool is_pending);

/* Drops what had ended by then and is not owed. */
void history_trim(struct history *history, int64_t until_ns);
void history_deinit(struct history *history);

/* Both fill `raw`, which is initialised; and return how many segments there were, or -1. */
int history_merge_since(const struct history *history, int64_t since_ns, struct raw_capture *raw,
			struct error *err);
int history_merge_pending(struct history *history, struct raw_capture *raw, struct error *err);

#endif

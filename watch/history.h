/*
 * What a watch remembers: its last captures, unredacted, in jdiag's own memory. Each is a segment,
 * and lasts a minute at most.
 */
#ifndef JDIAG_WATCH_HISTORY_H
#define JDIAG_WATCH_HISTORY_H

#include "core/capture.h"

#define WINDOW_MAX_SEGMENTS 2048

struct segment {
	struct raw_capture raw;
	int64_t ended_ns; /* on the monotonic clock */
	bool is_owed;	  /* to the schedule, which has not written it yet */
};

/* It starts zeroed. */
struct window {
	struct segment *segments[WINDOW_MAX_SEGMENTS]; /* oldest first */
	size_t count;
};

/* Takes the tables and leaves `raw` empty. */
void window_add(struct window *window, struct raw_capture *raw, int64_t now_ns, bool is_owed);

/* Drops what had ended by then and is not owed. */
void window_forget(struct window *window, int64_t until_ns);
void window_deinit(struct window *window);

/* Both fill `raw`, which is initialised; and return how many segments there were, or -1. */
int window_merge_since(const struct window *window, int64_t since_ns, struct raw_capture *raw,
		       struct error *err);
int window_merge_owed(struct window *window, struct raw_capture *raw, struct error *err);

#endif

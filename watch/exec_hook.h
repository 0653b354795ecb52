/*
 * Runs --exec for each artifact of the folder that has not been sent, one at a time, beside the
 * watch. It never blocks it. An artifact can be sent twice, but is never left out.
 */
#ifndef JDIAG_WATCH_EXEC_HOOK_H
#define JDIAG_WATCH_EXEC_HOOK_H

#include "watch/artifact_dir.h"

/* It starts zeroed, but for the store. */
struct exec_hook {
	const struct artifact_dir *dir;
	pid_t child;
	char name[NAME_MAX + 1]; /* of the last that it was run for */
	int64_t began_ns;
	int64_t rests_until_ns;
	int64_t back_off_ns;
	bool is_idle; /* it has found nothing to send; whoever writes an artifact clears this */
};

/* Call it every second or so. */
void exec_hook_step(struct exec_hook *exec_hook);

/* Goes on for a short while. Returns whether everything has been sent. */
bool exec_hook_finish(struct exec_hook *exec_hook);

#endif

/*
 * Corrects the state of threads that sleep for microseconds in native calls, as in fsync on a fast
 * disk. Such a wait usually ends between the start of a round and the moment at which its thread is
 * read. If no core is idle, the thread then waits for the sampler's, and is sampled as running.
 *
 * The kernel knows how long each thread ran or was ready to run. Running spans beyond that become
 * waits, in the native methods whose time the CPU profile does not explain. Without that profile,
 * a method gets only the part that the thread's other native methods cannot account for.
 */
#ifndef JDIAG_COLLECTORS_WAITS_WOKEN_H
#define JDIAG_COLLECTORS_WAITS_WOKEN_H

#include "collectors/session/wait_log.h"
#include "core/model/model.h"

/* Call after wait_figures_complete, which has already given out the kernel's count of waits. */
void woken_spans_correct(const struct wait_log *log, struct model *model);

#endif

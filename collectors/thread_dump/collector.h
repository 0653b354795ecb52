/*
 * The collector of thread dumps. Each comes from the best source that works at the time: attach,
 * then an agent that was loaded at start-up, then from outside.
 */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_COLLECTOR_H
#define JDIAG_COLLECTORS_THREAD_DUMP_COLLECTOR_H

#include "collectors/session/session.h"

extern const struct collector thread_dump_collector;

#endif

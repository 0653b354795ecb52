/*
 * The collector of thread dumps. It chooses a source for each dump. The default is the JVM's
 * memory. It asks the JVM if the memory would give a less complete dump, or if `jdiag threaddump`
 * can ask cheaply: through attach, or else through an agent that was loaded at start-up. If the JVM
 * does not answer, it finds out why, and reads the memory.
 */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_COLLECTOR_H
#define JDIAG_COLLECTORS_THREAD_DUMP_COLLECTOR_H

#include "collectors/session/session.h"

extern const struct collector thread_dump_collector;

#endif

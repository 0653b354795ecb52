/*
 * The collector of thread dumps. It chooses a source for each dump. It reads the JVM's memory,
 * unless that gives less or `jdiag threaddump` can ask the JVM cheaply. It asks through attach, or
 * else through an agent that was loaded at start-up. If the JVM does not answer, it finds out why,
 * and reads the memory after all.
 */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_COLLECTOR_H
#define JDIAG_COLLECTORS_THREAD_DUMP_COLLECTOR_H

#include "collectors/session/session.h"

extern const struct collector thread_dump_collector;

#endif

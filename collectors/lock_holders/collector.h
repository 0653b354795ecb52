/*
 * The collector of lock holders. It reads the JVM's memory and stops no thread. It provides the
 * holder profile, the lock profile's waits on java.util.concurrent locks, and the lengths of
 * executors' queues.
 */
#ifndef JDIAG_COLLECTORS_LOCK_HOLDERS_COLLECTOR_H
#define JDIAG_COLLECTORS_LOCK_HOLDERS_COLLECTOR_H

#include "collectors/session/session.h"

/* It must come after the collectors of CPU and wall-clock samples. */
extern const struct collector lock_holders_collector;

#endif

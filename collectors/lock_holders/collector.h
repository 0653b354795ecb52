/*
 * The collector of who waits for whom. It reads the JVM's memory and stops no thread. It gives the
 * holder profile, the lock profile's waits on java.util.concurrent locks, and executors' queues.
 */
#ifndef JDIAG_COLLECTORS_LOCK_HOLDERS_COLLECTOR_H
#define JDIAG_COLLECTORS_LOCK_HOLDERS_COLLECTOR_H

#include "collectors/session/session.h"

/* To come after the collectors of CPU and wall-clock samples. */
extern const struct collector lock_holders_collector;

#endif

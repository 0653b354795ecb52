/*
 * The collector of the memory account: the parts of resident memory and of the cgroup's use, direct
 * buffers, class loaders and descriptors. It only reads, so it works on a JVM that is stopped.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_ACCOUNT_H
#define JDIAG_COLLECTORS_MEMORY_ACCOUNT_H

#include "collectors/session/session.h"

extern const struct collector account_collector;

#endif

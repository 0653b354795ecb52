/*
 * How often native threads may be attaching to the JVM. Nothing counts those alone, so this is the
 * rate of all threads that come and go, in a JVM that has native code other than the JDK's.
 */
#ifndef JDIAG_TARGET_NATIVE_ATTACH_RATE_H
#define JDIAG_TARGET_NATIVE_ATTACH_RATE_H

#include "target/target.h"

/* An upper estimate; below 0 if the JVM has no counters. With such code it watches for 0.2 s. */
double native_attach_rate_per_second(struct target *target);

#endif

/*
 * The default sampling intervals. core/model/profile_kinds.h assigns them to the profile kinds.
 * A policy can raise them, and the agent's governor lengthens them when sampling costs too much.
 */
#ifndef JDIAG_CORE_MODEL_SAMPLING_INTERVALS_H
#define JDIAG_CORE_MODEL_SAMPLING_INTERVALS_H

#include "core/clock.h"

/* For `jdiag attach`. 99 Hz avoids sampling in step with work that repeats at 100 Hz. */
#define DEFAULT_CPU_INTERVAL_NS (NS_PER_SECOND / 99)
#define DEFAULT_WALL_INTERVAL_NS (50 * NS_PER_MS)
#define DEFAULT_ALLOC_INTERVAL_BYTES (512 << 10) /* HotSpot's own default */

/* A wall-clock profile of this length or more has 300 rounds even at twice the default interval. */
#define LONG_WALL_PROFILE_NS (30 * NS_PER_SECOND)
#define LONG_WALL_INTERVAL_NS (100 * NS_PER_MS)

/* Unless an interval is given, the agent shortens it down to this for a slow allocator. */
#define ADAPTIVE_ALLOC_INTERVAL_MIN_BYTES (8 << 10)

/*
 * So many allocation or lock samples give each share to within a point, with 95% confidence. A
 * capture of this length or more takes them at that rate, and a shorter one at up to this multiple.
 */
#define ENOUGH_SAMPLES 10000
#define ENOUGH_SAMPLES_NS (30 * NS_PER_SECOND)
#define SHORT_CAPTURE_MAX_FACTOR 3

/* For `jdiag watch`, which samples all the time, until a trigger fires. */
#define WATCH_CPU_INTERVAL_NS (NS_PER_SECOND / 19)
#define WATCH_WALL_INTERVAL_NS NS_PER_SECOND
#define WATCH_ALLOC_INTERVAL_BYTES (8 << 20)

/* For sampling without the agent, where each sample stops a running thread briefly. */
#define OUTSIDE_INTERVAL_NS (100 * NS_PER_MS)

/* For a Flight Recorder recording. It must match policies/jfr.jfc. */
#define JFR_INTERVAL_NS (20 * NS_PER_MS)

#endif

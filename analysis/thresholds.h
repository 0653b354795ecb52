/*
 * The thresholds that decide whether the verdict reports something, and how severe it is. Limits on
 * how far a rule searches are in the rule's own file.
 *
 * A share is from 0 to 1. An amount in threads is an average over the capture: 1.0 is one thread
 * all the time, or two threads half of the time. Most values are a judgement. Those marked "Fitted"
 * give the right verdicts for the services in tests/workloads on a machine with two cores, and have
 * no other derivation. Minimums in cores and bytes do not scale with the machine, so on a large
 * host only the shares keep a healthy service from a warning.
 *
 * After a change, run tests/e2e/test_verdict_recorded.py and update docs/verdict.md.
 */
#ifndef JDIAG_ANALYSIS_THRESHOLDS_H
#define JDIAG_ANALYSIS_THRESHOLDS_H

#include "core/clock.h"

/* ---- Significance and severity ---- */

/* More than one thread: a single waiting thread is usually a background job. */
#define SIGNIFICANT_THREADS 1.5
/* Of the working time. To remove less than a fifth would not end an incident. */
#define SIGNIFICANT_SHARE 0.2
/* One thread for one second, at the default wall-clock interval. */
#define SIGNIFICANT_SAMPLES 20
/*
 * Thread dumps are few, so five threads in one dump, or one thread in five dumps, must be enough.
 */
#define SIGNIFICANT_DUMP_STACKS 5
/* With fewer CPU samples, the margin of a share of one half is over 17 points. */
#define MIN_CPU_SAMPLES 30
/* Of the working time. A warning that explains more than all else together is critical. */
#define CRITICAL_SHARE 0.5
/* A group of a lower rank has too little of the working time to be significant. Bounds the work. */
#define MAX_GROUPS_EXAMINED 24

/* ---- Load state ---- */

/* Threads or cores. Timers and health checks stay below this. */
#define IDLE_MAX_THREADS 0.1
/* Threads or cores. Below 1, so that one busy thread counts even if it sometimes loses its core. */
#define BUSY_MIN_THREADS 0.7

/* ---- Idle, working, slow or stuck ---- */

/* Application frames on a stack. A background loop and its wait method make two. */
#define WORKING_STACK_DEPTH 3
/* Of the time. If a pool's queue is not empty for most of the time, its threads are not idle. */
#define WORKING_BACKLOG_SHARE 0.5
/* The threads assumed for a file with no time scale: enough for 38% of it to be significant. */
#define UNSCALED_WORKING_THREADS 4
/* The delay that a user starts to notice. */
#define SLOW_WAIT_NS (100 * NS_PER_MS)
/* Samples for each wait. A wait seen only once seems as long as the sampling interval. Fitted. */
#define SLOW_WAIT_SAMPLES 1.8
/* Of the time in waits. If more of it may hide further waits, their mean is only a bound. */
#define UNCOUNTED_WAITS_SHARE 0.1
/* Counts are rounded, so the mean of fewer waits says less than that of their call site. */
#define MEAN_WAIT_MIN_COUNT 10
/* Of the time in waits. A shorter wait for a core is usual, and not worth showing in text. */
#define SHOWN_READY_SHARE 0.05
/*
 * Thread dumps cannot time waits, but a thread with this little CPU time ends few of them. Fitted.
 */
#define SLOW_CORES_PER_THREAD 0.003
/* The same for virtual threads, where only the CPU time of all Java code is known. Fitted. */
#define SLOW_JVM_CORES_PER_THREAD 0.008
/* The least time assumed for a series of thread dumps, which may have no timestamps. */
#define MIN_DUMP_SERIES_NS (500 * NS_PER_MS)
/*
 * The share of waiting threads that must seem slow if their waits were not timed: a clear majority.
 */
#define UNTIMED_SLOW_SHARE 0.7
/* Of the capture. Below 1, because sampling starts late and ends early. */
#define STUCK_TIME_SHARE 0.9
/* Between thread dumps. A wait with a timeout uses a little CPU time without making progress. */
#define STUCK_MAX_CPU_NS (20 * NS_PER_MS)
/*
 * A thread that keeps a lock this long, up to the last sample, is not in a normal critical section.
 */
#define STEADY_HOLDER_NS NS_PER_SECOND
/* Of a pool's threads. Below 1, because a busy worker also spends time taking its next task. */
#define POOL_SATURATED_SHARE 0.9
/* Of the working time. Guessing who completes a future is costly, and pointless for less. */
#define GUESS_BLOCKERS_MIN_SHARE 0.05
/* Of a finding's threads. Smaller call sites are not counted in "and 2 more methods". Fitted. */
#define LISTED_SITE_SHARE 0.04
/* Of a finding's time. A thread with this much is named alone. */
#define SINGLE_THREAD_SHARE 0.8

/* ---- Lock convoys and resource pools ---- */

/* A lock holder counts as waiting only where wall-clock samples confirm it, as one read may be
 * stale. */
#define CONVOY_WAITING_HOLDER_THREADS 0.3
/*
 * On a busy machine, threads queue for any lock whose holder has lost its core. The lock is the
 * cause only if this share of Java CPU time, and this many cores, are used under it. Fitted.
 */
#define CONVOY_CPU_SHARE 0.35
#define CONVOY_CORES 0.25
/* An exhausted pool has at least one resource in use. Half, to allow for gaps in the samples. */
#define POOL_HOLDERS_MIN_THREADS 0.5

/* ---- Thread pools ---- */

/* Of a pool's threads. If even a few do not wait for a future, the queued tasks can still run. */
#define STARVED_THREADS_SHARE 0.9
/* Of the waiting time. If a thread works on the results for more than this, they will come. */
#define STARVED_MAX_RUNNER_SHARE 0.05
/* Of the time. A queue that is empty more often only absorbs bursts, which is its purpose. */
#define LASTING_BACKLOG_SHARE 0.8
/* Queued tasks for each thread: a new task then waits about twice as long as it runs. */
#define SATURATED_BACKLOG_PER_THREAD 2
/* Of the available cores. Above this, more threads would not help, so saturation is only a note. */
#define SATURATED_MAX_CPU_SHARE 0.8
/* One waiting caller for each worker is an ordinary hand-over. A bottleneck has clearly more. */
#define BOTTLENECK_CALLERS_PER_THREAD 1.5
#define BOTTLENECK_MIN_CALLERS 3

/* ---- Event loops, slow calls and pinning ---- */

/* Of one event loop's time. Lower than for other waits, as all of its connections wait too. */
#define EVENT_LOOP_BLOCKED_SHARE 0.2
/* Half a second at the default wall-clock interval. */
#define EVENT_LOOP_MIN_SAMPLES 10
/* A single stack in a thread dump can be chance. */
#define EVENT_LOOP_MIN_DUMP_STACKS 2
/* About one request at a time is enough for a warning, if a single wait is this long. */
#define SINGLE_REQUEST_THREADS 0.7
#define SINGLE_REQUEST_WAIT_NS NS_PER_SECOND
/* One or two tasks that sleep look the same as background loops that pause between iterations. */
#define SLEEPING_TASKS_MIN_THREADS 3
/* Six threads, less a margin: more than usually run the same background loop. Fitted. */
#define BACKGROUND_MAX_THREADS 5.5
/* Of a pool's threads. One thread dump cannot time a call, but can show that it occupies a pool. */
#define POOL_FILLED_SHARE 0.9
/* Of the cores, which is the default number of carrier threads. Few are then left to run others. */
#define PINNED_CARRIERS_SHARE 0.7
/* If the capture does not say. With two, a single pinned carrier is not enough for a warning. */
#define PINNED_ASSUMED_CORES 2

/* ---- Hot code: shares of Java CPU time, and cores ---- */

/* One method uses more than all others together, and most of a core. */
#define HOT_CODE_SHARE 0.5
#define HOT_CODE_CORES 0.6
/* Serialisation, cryptography and compression can usually be reduced, so fewer cores are enough. */
#define HOT_LIBRARY_CORES 0.4
/* Regexes, exceptions and logging are rarely the purpose of a service, so less is too much. */
#define HOT_OVERHEAD_SHARE 0.4
#define HOT_OVERHEAD_CORES 0.25
/* A method and its caller together need more than one method alone. Fitted. */
#define HOT_PAIR_SHARE 0.65
/* From here on, threads that only wait for a core count too. Below it, they are mostly noise. */
#define HOT_RUNNABLE_MIN_CORES 0.25
/* A loop that sleeps for less than this polls, and the CPU time of its sleeps is hot code. */
#define HOT_POLLING_WAIT_NS (10 * NS_PER_MS)
/* In a series of thread dumps: one thread in each of three dumps, the default number. */
#define HOT_MIN_SERIES_STACKS 3
/* Of the hot time. If the top method has less, the title says "and elsewhere". */
#define HOT_SINGLE_SITE_SHARE 0.8
/* A JVM that uses less has no hot code, even if there are too few CPU samples to check. */
#define HOT_IMPOSSIBLE_CORES 0.2

/* ---- Garbage collection and allocation ---- */

/* Of the time, in pauses. G1's default goal is about 8%, so a healthy JVM stays below this. */
#define GC_BUSY_PAUSE_SHARE 0.1
/* One or two long pauses in a short capture can be chance. */
#define GC_BUSY_MIN_COLLECTIONS 3
/* A concurrent collector has short pauses, so its cores and its share of the CPU time count too. */
#define GC_BUSY_CORES 0.4
#define GC_BUSY_CPU_SHARE 0.4
/* Of the time, in pauses. The application has then lost about a third of its throughput. */
#define GC_CRITICAL_PAUSE_SHARE 0.3
/* Of the time, in pauses. Lower than for other pauses, as calls of System.gc can be removed. */
#define GC_FORCED_PAUSE_SHARE 0.03
/* Of the pause time. A caller waits during its own pause, but samples at a safepoint miss much. */
#define GC_FORCED_CALLER_SHARE 0.25
/*
 * Of the maximum heap, after collections. G1 keeps 10% in reserve, so this is near the end. Fitted.
 */
#define HEAP_FULL_SHARE 0.88
/* The same while the collector is busy. The maximum includes spaces that some collectors keep
 * empty. */
#define HEAP_FULL_SHARE_WHEN_BUSY 0.75
/* After only one collection, the heap's lowest use may still include garbage. */
#define HEAP_FULL_MIN_COLLECTIONS 2
/* One method allocates more than all others together, at a rate that a young generation notices. */
#define CHURN_ALLOCATION_SHARE 0.5
#define CHURN_BYTES_PER_SECOND 100e6
/* If the collector keeps up, the method must cost this share of Java CPU time and cores. Fitted. */
#define CHURN_CPU_SHARE 0.28
#define CHURN_CORES 0.07
/*
 * Of the sampled bytes. Less than this does not change a conclusion, so the report does not warn.
 */
#define ALLOCATION_UNDERCOUNT_SHARE 0.1
/* A smaller bias of the allocation shares changes no conclusion either. */
#define ALLOCATION_BIAS_NOTED 0.05
/* What HotSpot's samplers typically have, for a profile that was not corrected. */
#define ALLOCATION_BIAS_UNCORRECTED 0.1

/* ---- Growth of memory, and its owner ---- */

/* Each third of a series then has a reading or more. */
#define GROWTH_MIN_SECONDS 3.0
#define GROWTH_MIN_POINTS 3
/* Walks that are closer together show only what was in use at those two moments. */
#define GROWTH_MIN_WALK_INTERVAL_NS (2 * NS_PER_SECOND)
/* A younger JVM still loads classes and compiles, which takes metaspace and native memory. */
#define WARM_UP_NS (120 * NS_PER_SECOND)
/* Of a limit on direct buffers, metaspace or descriptors. One burst can take the rest. */
#define RESOURCE_FULL_SHARE 0.9
/* Methods outside the JDK, from the call site up. Further up, any code runs under the owner's. */
#define OWNER_MAX_CALL_DEPTH 3
/* Of a retainer's bytes. A class with less is not what makes it large. */
#define OWNER_CLASS_SHARE 0.2

/* ---- The heap's retainers ---- */

/* Of the reachable heap: enough for a line of evidence, for a title, and more than all others. */
#define RETAINER_LISTED_SHARE 0.1
#define RETAINER_NAMED_SHARE 0.25
#define RETAINER_DOMINANT_SHARE 0.5
/* In a heap whose maximum is not known, a warning needs twice as much as all others together. */
#define RETAINER_SUSPECT_SHARE 0.67
/* Some field is the largest in any heap, and a small one needs no attention. */
#define RETAINER_MIN_BYTES 32e6
/* Of the maximum heap, reachable. From about here on, G1 marks the heap without a break. */
#define HEAP_TIGHT_SHARE 0.7
/* Of the maximum heap, reachable. With less, a heap that seems full is full of garbage. */
#define HEAP_MOSTLY_GARBAGE_SHARE 0.6

/* ---- Leaks in the heap ---- */

/*
 * Of the bytes allocated at one line. Most objects die young, so a surviving majority is unusual.
 */
#define LEAK_SURVIVING_SHARE 0.6
/* Of the time, from the oldest survivor to the youngest. Objects that are just in use are all
 * young. */
#define LEAK_AGE_SPREAD 0.4
/* Surviving samples: enough to name a method, and to confirm the growth that two walks show. */
#define LEAK_NOTE_SAMPLES 3
#define LEAK_WARNING_SAMPLES 6
/* Growth. Less is within what a few requests in progress hold. */
#define LEAK_NOTE_BYTES 1e6
#define LEAK_WARNING_BYTES 3e6
/* A warning from only one kind of evidence needs twice as much. */
#define LEAK_UNWALKED_SAMPLES 12
#define LEAK_UNWALKED_BYTES 6e6
/* Of one measure of growth. Another agrees with it from here on: all of them are rough. */
#define LEAK_CONFIRMED_SHARE 0.25
/* The same for the whole heap's growth against one method's survivors, with no growing field. */
#define LEAK_SLOW_CONFIRMED_SHARE 0.5
/* Of the survivors that a growth predicts. With fewer, the growth did not last. */
#define LEAK_CONTRADICTED_SHARE 0.1
/* With fewer new objects, the growth is that of one array. */
#define LEAK_MIN_OBJECTS 16
/* Growth that no samples confirm: of the maximum heap, or of what is reachable. */
#define LEAK_OF_MAXIMUM_SHARE 0.02
#define LEAK_OF_REACHABLE_SHARE 0.2
/* Of the maximum heap. So large a field may grow slowly, if that fills the heap in six hours. */
#define LEAK_LARGE_OWNER_SHARE 0.25
#define LEAK_LARGE_OWNER_SECONDS (6 * 3600)
/* The growing fields that are examined, so that a cache does not hide a slower leak. */
#define LEAK_MAX_RETAINERS 4

/* ---- Leaks outside the heap: growth that lasts, within one capture ---- */

/* More than the JDK's temporary buffers for a few new threads. */
#define DIRECT_LEAK_BYTES 2e6
/* More than a pool adds while it warms up: Netty's has a chunk of 4 to 16 MB for each arena. */
#define DIRECT_LEAK_BUFFERS 16
#define DIRECT_LARGE_LEAK_BYTES 64e6
/* A database or an index maps a few new files in a capture, not so many. */
#define MAPPED_LEAK_BUFFERS 100
/* Inflaters or Deflaters: more than one for each thread of a pool that is filling. */
#define ZLIB_LEAK_STREAMS 50
#define ZLIB_LEAK_BYTES 1e6
/* With no owner in the heap: more than the collector's own tables change by. */
#define NATIVE_NOTE_BYTES 4e6
#define NATIVE_WARNING_BYTES 10e6
/* While the code cache of a young JVM grows so much, the compiler's arenas take up to this. Fitted.
 */
#define WARM_UP_CODE_BYTES 500e3
#define WARM_UP_NATIVE_BYTES 12e6
/* Freed, but kept by malloc: more than the compiler leaves behind. */
#define NATIVE_FREE_BYTES 32e6
/* 180 MB an hour. In a long capture, malloc's fragmentation alone adds up to the amounts above. */
#define NATIVE_WARNING_BYTES_PER_SECOND 50e3
/* Upper bounds of what the JVM takes from malloc for a new thread and a new class. */
#define NATIVE_BYTES_PER_THREAD 256e3
#define NATIVE_BYTES_PER_CLASS 8e3
#define NATIVE_BYTES_PER_DIRECTORY 33e3 /* glibc's buffer for readdir */
/* Loaders that one field keeps. An application server has one for each application or JSP. */
#define METASPACE_LEAK_LOADERS 30
/* Classes. The first use of a feature loads as many, but at once. */
#define METASPACE_LEAK_CLASSES 200
/* More than a connection pool adds, and more than the usual change in a large count. */
#define DESCRIPTOR_LEAK_COUNT 40
#define DESCRIPTOR_LEAK_SHARE 0.02
/* Of the descriptors, or of their growth. A field with less is not their owner. */
#define DESCRIPTOR_OWNER_SHARE 0.3
/* Established connections. A thread may have one in each of two pools. */
#define CONNECTIONS_PER_THREAD 2
/* If the limit is this near, growth is a warning whatever its reason. */
#define DESCRIPTOR_URGENT_SECONDS 300

/* ---- Thread growth ---- */

/* More than a pool usually adds when the load changes. */
#define GROWTH_MIN_THREADS 12
/* Of the growth, in each half of the capture. A pool that fills all at once is not a leak. */
#define GROWTH_EACH_HALF_SHARE 0.2
/* Of the threads that started. If most of them end, they are short-lived and not leaked. */
#define GROWTH_NOT_ENDED_SHARE 0.5
/* Of the new threads' time. If they do this much work, the pool grows because it is needed. */
#define GROWTH_IN_USE_SHARE 0.2
/* At this rate, a limit of a few thousand threads is reached within minutes. */
#define GROWTH_CRITICAL_PER_SECOND 50

/* ---- Safepoints and cgroup limits ---- */

/* Of the time. Reaching safepoints normally takes well under 1%. */
#define SAFEPOINT_SLOW_SHARE 0.15
/* For each safepoint. On a busy machine threads also stop late, but only by a few time slices. */
#define SAFEPOINT_SLOW_SECONDS 0.05
/*
 * Of the cgroup's periods. Some throttling is normal for bursts; at three quarters it is constant.
 */
#define THROTTLED_SHARE 0.25
#define THROTTLED_CRITICAL_SHARE 0.75
/*
 * Runnable threads for each core used, plus one thread so that noise in an idle JVM does not count.
 */
#define CONTENTION_THREADS_PER_CORE 2
#define CONTENTION_EXTRA_THREADS 1
/* Of the available cores. If the JVM uses more, its own threads are what compete for them. */
#define CONTENTION_MAX_CPU_SHARE 0.5
/* Of the memory limit. JVMs are often sized to run near it, so only the last 5% is a warning. */
#define MEMORY_NOTE_SHARE 0.9
#define MEMORY_WARNING_SHARE 0.95

/* ---- Notes on where the time goes ---- */

/* So many fit on the verdict's one screen. */
#define OBSERVATIONS_MAX 3
/* Of the working time, and samples. Half of what a warning needs, as a note claims no fault. */
#define OBSERVATION_SHARE 0.1
#define OBSERVATION_SAMPLES 10

#endif

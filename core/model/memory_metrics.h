/*
 * The time series of the memory account, the descriptors and the garbage collector. They are part
 * of METRIC_LIST in facts.h. In the lists with labels, a row is an id, the name of the series and
 * what a report calls it.
 */
#ifndef JDIAG_CORE_MODEL_MEMORY_METRICS_H
#define JDIAG_CORE_MODEL_MEMORY_METRICS_H

/*
 * The parts of resident memory. Those of one reading have the same time, and add up to the resident
 * size. A part that a reading cannot tell from another has no point. MALLOC stands for MALLOC_USED
 * and MALLOC_FREE together. HEAP_ALIASES is not real memory: the kernel counts a page of
 * non-generational ZGC once for each of its three addresses.
 */
#define RESIDENT_PART_LIST(ROW, X)                                                                 \
	ROW(X, PART_HEAP, "resident_java_heap", "Java heap")                                       \
	ROW(X, PART_HEAP_ALIASES, "resident_heap_aliases", "ZGC's repeated mappings")              \
	ROW(X, PART_METASPACE, "resident_metaspace", "metaspace")                                  \
	ROW(X, PART_CODE_CACHE, "resident_code_cache", "code cache")                               \
	ROW(X, PART_GC, "resident_gc_structures", "GC structures")                                 \
	ROW(X, PART_STACKS, "resident_thread_stacks", "thread stacks")                             \
	ROW(X, PART_DIRECT, "resident_direct_buffers", "direct buffers")                           \
	ROW(X, PART_UNSAFE, "resident_unsafe", "Unsafe allocations")                               \
	ROW(X, PART_JVM_MALLOC, "resident_jvm_malloc", "malloc by the JVM")                        \
	ROW(X, PART_MALLOC_USED, "resident_malloc_in_use", "malloc in use")                        \
	ROW(X, PART_MALLOC_FREE, "resident_malloc_free", "malloc kept free")                       \
	ROW(X, PART_MALLOC, "resident_malloc", "malloc")                                           \
	ROW(X, PART_FILES, "resident_mapped_files", "mapped files")                                \
	ROW(X, PART_SHARED, "resident_shared_memory", "shared memory")                             \
	ROW(X, PART_OTHER, "resident_other", "other")

/* The parts of the cgroup's use, likewise. CGROUP_JVM is what the JVM has and no file backs. */
#define CGROUP_PART_LIST(ROW, X)                                                                   \
	ROW(X, CGROUP_JVM, "cgroup_jvm", "this JVM")                                               \
	ROW(X, CGROUP_OTHERS, "cgroup_other_processes", "other processes")                         \
	ROW(X, CGROUP_PAGE_CACHE, "cgroup_page_cache", "page cache")                               \
	ROW(X, CGROUP_TMPFS, "cgroup_tmpfs", "tmpfs")                                              \
	ROW(X, CGROUP_KERNEL, "cgroup_kernel", "kernel")

/* What the JVM has from malloc, by Native Memory Tracking's categories. */
#define NMT_CATEGORY_LIST(ROW, X)                                                                  \
	ROW(X, NMT_CLASSES, "nmt_malloc_class", "Class")                                           \
	ROW(X, NMT_THREADS, "nmt_malloc_thread", "Thread")                                         \
	ROW(X, NMT_CODE, "nmt_malloc_code", "Code")                                                \
	ROW(X, NMT_GC, "nmt_malloc_gc", "GC")                                                      \
	ROW(X, NMT_COMPILER, "nmt_malloc_compiler", "Compiler")                                    \
	ROW(X, NMT_INTERNAL, "nmt_malloc_internal", "Internal")                                    \
	ROW(X, NMT_OTHER, "nmt_malloc_other", "Other")                                             \
	ROW(X, NMT_SYMBOLS, "nmt_malloc_symbol", "Symbol")                                         \
	ROW(X, NMT_TRACING, "nmt_malloc_tracing", "Tracing")                                       \
	ROW(X, NMT_MONITORS, "nmt_malloc_monitors", "Object Monitors")                             \
	ROW(X, NMT_REST, "nmt_malloc_rest", "the remaining categories")

/* The kinds of open descriptor. A kind has points from the first reading that finds one. */
#define DESCRIPTOR_KIND_LIST(ROW, X)                                                               \
	ROW(X, FD_FILES, "descriptors_files", "files")                                             \
	ROW(X, FD_DELETED_FILES, "descriptors_deleted_files", "deleted files")                     \
	ROW(X, FD_DIRECTORIES, "descriptors_directories", "directories")                           \
	ROW(X, FD_PIPES, "descriptors_pipes", "pipes")                                             \
	ROW(X, FD_TCP_LISTEN, "descriptors_tcp_listen", "listening TCP sockets")                   \
	ROW(X, FD_TCP_ESTABLISHED, "descriptors_tcp_established", "established TCP sockets")       \
	ROW(X, FD_TCP_CLOSE_WAIT, "descriptors_tcp_close_wait", "TCP sockets in CLOSE_WAIT")       \
	ROW(X, FD_TCP_OTHER, "descriptors_tcp_other", "TCP sockets that are opening or closing")   \
	ROW(X, FD_UDP, "descriptors_udp", "UDP sockets")                                           \
	ROW(X, FD_UNIX, "descriptors_unix", "Unix sockets")                                        \
	ROW(X, FD_OTHER_SOCKETS, "descriptors_other_sockets", "unconnected or other sockets")      \
	ROW(X, FD_EVENTS, "descriptors_events", "epoll and event descriptors")                     \
	ROW(X, FD_OTHER, "descriptors_other", "other descriptors")

/* Collections by cause. A cause has points from the reading before it is first seen. */
#define GC_CAUSE_LIST(ROW, X)                                                                      \
	ROW(X, CAUSE_ALLOCATION, "gc_cause_allocation", "allocation")                              \
	ROW(X, CAUSE_HUMONGOUS, "gc_cause_humongous", "humongous allocation")                      \
	ROW(X, CAUSE_STALL, "gc_cause_allocation_stall", "allocation stall")                       \
	ROW(X, CAUSE_EXPLICIT, "gc_cause_system_gc", "System.gc()")                                \
	ROW(X, CAUSE_METASPACE, "gc_cause_metaspace", "metaspace threshold")                       \
	ROW(X, CAUSE_CODE_CACHE, "gc_cause_code_cache", "code cache threshold")                    \
	ROW(X, CAUSE_GC_LOCKER, "gc_cause_gc_locker", "GCLocker")                                  \
	ROW(X, CAUSE_PERIODIC, "gc_cause_periodic", "periodic collection")                         \
	ROW(X, CAUSE_TOOL, "gc_cause_tool", "a diagnostic tool")                                   \
	ROW(X, CAUSE_OTHER, "gc_cause_other", "other causes")

#define MEMORY_ROW_BYTES(X, id, name, label) X(id, name, "bytes", false)
#define MEMORY_ROW_COUNT(X, id, name, label) X(id, name, "count", false)
#define MEMORY_ROW_EVENTS(X, id, name, label) X(id, name, "count", true)

/*
 * The counts and times of GC are of pauses, and GC_CYCLES of ZGC's and Shenandoah's concurrent
 * cycles. GC_LONGEST_PAUSE, HEAP_AFTER_GC and OLD_AFTER_GC have a point only for a reading before
 * which there was a collection; the last two also for the first reading, if that value is known.
 */
#define MEMORY_METRIC_LIST(X)                                                                      \
	RESIDENT_PART_LIST(MEMORY_ROW_BYTES, X)                                                    \
	CGROUP_PART_LIST(MEMORY_ROW_BYTES, X)                                                      \
	NMT_CATEGORY_LIST(MEMORY_ROW_BYTES, X)                                                     \
	DESCRIPTOR_KIND_LIST(MEMORY_ROW_COUNT, X)                                                  \
	GC_CAUSE_LIST(MEMORY_ROW_EVENTS, X)                                                        \
	X(SWAPPED, "swapped_memory", "bytes", false)                                               \
	X(DIRECT_BYTES, "direct_buffer_bytes", "bytes", false)                                     \
	X(DIRECT_BUFFERS, "direct_buffers", "count", false)                                        \
	X(CLASSES, "classes", "count", false)                                                      \
	X(CLASS_LOADERS, "class_loaders", "count", false)                                          \
	X(DESCRIPTORS, "descriptors", "count", false)                                              \
	X(GC_YOUNG_COUNT, "gc_young_count", "count", true)                                         \
	X(GC_YOUNG_TIME, "gc_young_time", "nanoseconds", true)                                     \
	X(GC_FULL_COUNT, "gc_full_count", "count", true)                                           \
	X(GC_FULL_TIME, "gc_full_time", "nanoseconds", true)                                       \
	X(GC_CYCLES, "gc_concurrent_cycles", "count", true)                                        \
	X(GC_LONGEST_PAUSE, "gc_longest_pause", "nanoseconds", false)                              \
	X(ALLOCATION_STALLS, "gc_allocation_stalls", "count", true)                                \
	X(HEAP_AFTER_GC, "heap_after_gc", "bytes", false)                                          \
	X(OLD_AFTER_GC, "old_generation_after_gc", "bytes", false)                                 \
	X(HEAP_OOM_ERRORS, "out_of_memory_errors", "count", false)                                 \
	X(METASPACE_OOM_ERRORS, "metaspace_out_of_memory_errors", "count", false)

#endif

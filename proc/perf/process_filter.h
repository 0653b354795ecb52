/* A BPF program that makes the kernel discard a perf event's samples of all processes but one. */
#ifndef JDIAG_PROC_PERF_PROCESS_FILTER_H
#define JDIAG_PROC_PERF_PROCESS_FILTER_H

/*
 * `namespace_pid` is the process's id in its own PID namespace. Returns a descriptor for
 * PERF_EVENT_IOC_SET_BPF, or -1. It needs Linux 5.7, and CAP_BPF with CAP_PERFMON.
 */
int process_filter_load(int proc_fd, int namespace_pid);

#endif

/*
 * The thread table, with a slot for every thread of the process. With JVMTI, Java threads report
 * their own start and end; the control thread finds the other threads in /proc. Slots never move
 * during a session, so the signal handler can use a slot by its index without the lock.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_THREAD_TABLE_H
#define JDIAG_JVMTI_AGENT_THREADS_THREAD_TABLE_H

#include "jvmti-agent/shared/agent.h"

bool thread_table_init(struct thread_table *threads);
void thread_table_deinit(struct thread_table *threads);

/* The caller holds the lock. thread_table_find_or_add returns NULL if the table is full. */
struct thread_slot *thread_table_find_or_add(struct thread_table *threads, uint32_t tid);
void thread_table_remove(struct thread_table *threads, struct thread_slot *slot);

/* Start and stop sampling the slot's thread. The caller holds the lock. */
void thread_table_activate(struct agent_session *session, struct thread_slot *slot);
void thread_table_deactivate(struct agent_session *session, struct thread_slot *slot);

/* These take the lock themselves. */
struct thread_slot *thread_table_own_slot(struct thread_table *threads);
void thread_table_exclude_self(struct thread_table *threads);

/* Sends the name that the thread has had since `time_ns`, unless it equals the last name sent. */
void thread_table_report_name(struct agent_session *session, struct thread_slot *slot,
			      const char *name, bool is_kernel_name, int64_t time_ns);

#endif

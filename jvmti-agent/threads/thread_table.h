/*
 * A slot for every thread of the process. With JVMTI, Java threads report their own start and end;
 * the clock thread finds the others in /proc. Slots never move while the session lasts, so the
 * signal handler reaches one by its index, without the lock.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_THREAD_TABLE_H
#define JDIAG_JVMTI_AGENT_THREADS_THREAD_TABLE_H

#include "jvmti-agent/shared/agent.h"

bool thread_table_init(struct thread_table *threads);
void thread_table_deinit(struct thread_table *threads);

/* These need the lock. thread_table_find_or_add returns the thread's slot, a new one if need be, or
 * NULL. */
struct thread_slot *thread_table_find_or_add(struct thread_table *threads, uint32_t tid);
void thread_table_remove(struct thread_table *threads, struct thread_slot *slot);

/* Also under the lock: the slot's thread comes under sampling, and leaves it. */
void thread_table_activate(struct agent_session *session, struct thread_slot *slot);
void thread_table_deactivate(struct agent_session *session, struct thread_slot *slot);

/* These take the lock themselves. */
struct thread_slot *thread_table_own_slot(struct thread_table *threads);
void thread_table_exclude_self(struct thread_table *threads);

/* Tells the CLI the name that the slot's thread has had since `time_ns`, if that is news. */
void thread_table_report_name(struct agent_session *session, struct thread_slot *slot,
			      const char *name, bool is_kernel_name, int64_t time_ns);

#endif

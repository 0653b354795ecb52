/*
 * The threads that perf events have seen, with their ids and names. A record has only the kernel's
 * id in jdiag's PID namespace, and the thread may have ended by the time that jdiag reads it.
 */
#ifndef JDIAG_COLLECTORS_PERF_THREADS_H
#define JDIAG_COLLECTORS_PERF_THREADS_H

#include "collectors/session/session.h"
#include "proc/perf/records.h"

struct perf_thread {
	uint32_t host_tid; /* the key */
	uint32_t tid;	   /* in the JVM's PID namespace; 0 if the thread ended too soon */
	char kernel_name[KERNEL_NAME_BYTES];
	bool is_identified;
	bool is_listed;	      /* it has been looked for in the JVM's list of threads */
	uint64_t java_thread; /* the address of its JavaThread, or 0 */

	string_id name;		/* from the JVM's memory, or 0 */
	string_id earlier_name; /* until `renamed_ns` */
	int64_t renamed_ns;	/* these are on the monotonic clock */
	int64_t name_read_ns;
	int64_t kernel_name_ns; /* when it was last set */
	uint32_t kernel_names;	/* how often it was set since `name_read_ns` */
	bool has_missed_names;	/* before `renamed_ns`, it had names that were never read */
	string_id shortest_name;
};

struct perf_threads {
	struct capture_session *session;
	struct table rows; /* struct perf_thread */
	int64_t next_listing_ns;
	uint32_t uncertain; /* how often perf_threads_read_name had to guess; the owner may reset it
			     */
};

void perf_threads_init(struct perf_threads *threads, struct capture_session *session);
void perf_threads_deinit(struct perf_threads *threads);

/* For a PERF_THREAD_NAME. */
void perf_threads_set_kernel_name(struct perf_threads *threads, const struct perf_record *record);

/* Returns the thread's row, with its ids. TABLE_NONE for the agent's threads, or past the limit. */
uint32_t perf_threads_find(struct perf_threads *threads, uint32_t host_tid);

static inline struct perf_thread *perf_threads_at(const struct perf_threads *threads, uint32_t row)
{
	return table_row(&threads->rows, row);
}

/*
 * The name that the thread had at a recent time, if the JVM's memory shows it; or 0. If that name
 * was missed, this is the shortest one seen, which is usually the name between two tasks.
 */
string_id perf_threads_read_name(struct perf_threads *threads, uint32_t row, int64_t time_ns);

/* `name` is from perf_threads_read_name. For 0, the agent's or the kernel's name is used. */
thread_id perf_threads_intern(const struct perf_threads *threads, uint32_t row, string_id name);

#endif

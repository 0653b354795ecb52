#include "collectors/perf/threads.h"

#include "core/text.h"

#define AGENT_THREAD_PREFIX "jdiag-"

/* Listing the JVM's threads may take one part in this many of a core. */
#define LISTING_GAP_PER_COST 1000

/* The kernel does not hear of a name that another thread sets, nor of any in early JDK 8. */
#define NAME_MAX_AGE_NS (2 * NS_PER_SECOND)
#define FIRST_RELEASE_WITH_KERNEL_NAMES 9

void perf_threads_init(struct perf_threads *threads, struct capture_session *session)
{
	*threads = (struct perf_threads){
		.session = session,
		.rows = table_of(sizeof(struct perf_thread), sizeof(uint32_t), THREADS_MAX_ROWS)};
}

void perf_threads_deinit(struct perf_threads *threads)
{
	table_deinit(&threads->rows);
}

static uint32_t row_of(struct perf_threads *threads, uint32_t host_tid)
{
	uint32_t row = table_find(&threads->rows, &host_tid);
	return row != TABLE_NONE
		       ? row
		       : table_intern(&threads->rows, &(struct perf_thread){.host_tid = host_tid});
}

/* Every thread of the JVM sets its name when it starts, so this may be a reused id. */
void perf_threads_set_kernel_name(struct perf_threads *threads, const struct perf_record *record)
{
	struct perf_thread *thread = perf_threads_at(threads, row_of(threads, record->host_tid));
	if (!thread)
		return;
	thread->kernel_names++;
	if (record->time_ns < thread->kernel_name_ns)
		return;
	bool may_be_new = !thread->java_thread;
	memcpy(thread->kernel_name, record->name, sizeof thread->kernel_name);
	thread->kernel_name_ns = record->time_ns;
	if (may_be_new)
		thread->is_identified = thread->is_listed = false;
}

static void identify(struct perf_threads *threads, struct perf_thread *thread)
{
	struct task task = tasks_identify(&threads->session->target.tasks, thread->host_tid);
	thread->is_identified = true;
	thread->tid = task.tid ? task.tid : thread->tid;
	if (*task.name)
		memcpy(thread->kernel_name, task.name, sizeof task.name);
	else
		thread->is_listed = true; /* it has ended */
}

static bool look_up(struct perf_threads *threads, struct perf_thread *thread)
{
	const struct thread_reader *reader = &threads->session->reader;
	const struct listed_thread *listed =
		table_row(&reader->java_threads, table_find(&reader->java_threads, &thread->tid));
	thread->java_thread = listed ? listed->address : 0;
	return listed;
}

static void find_java_thread(struct perf_threads *threads, struct perf_thread *thread)
{
	struct capture_session *session = threads->session;
	thread->is_listed = look_up(threads, thread);
	if (thread->is_listed || session->now_ns < threads->next_listing_ns)
		return;
	int64_t before_ns = clock_own_cpu_ns();
	thread_reader_refresh(&session->reader);
	threads->next_listing_ns =
		session->now_ns + (clock_own_cpu_ns() - before_ns) * LISTING_GAP_PER_COST;
	thread->is_listed = true;
	look_up(threads, thread);
}

uint32_t perf_threads_find(struct perf_threads *threads, uint32_t host_tid)
{
	uint32_t row = row_of(threads, host_tid);
	struct perf_thread *thread = perf_threads_at(threads, row);
	if (thread && !thread->is_identified)
		identify(threads, thread);
	if (!thread || text_starts_with(thread->kernel_name, AGENT_THREAD_PREFIX))
		return TABLE_NONE;
	if (!thread->is_listed)
		find_java_thread(threads, thread);
	return row;
}

static void refresh_name(struct perf_threads *threads, struct perf_thread *thread)
{
	struct capture_session *session = threads->session;
	struct objects *objects = &session->reader.objects;
	struct vm_thread vm_thread;
	struct thread_object object;
	int64_t read_before_ns = thread->name_read_ns;
	if (vm_thread_tid(objects->vm, thread->java_thread) != thread->tid) {
		thread->java_thread = 0;
		thread->is_identified = thread->is_listed = false;
		if (thread->kernel_name_ns > read_before_ns && thread->kernel_names == 1)
			thread->name = thread->shortest_name = 0;
		return;
	}
	if (!vm_thread_read(objects, thread->java_thread, &vm_thread) ||
	    !vm_thread_read_object(objects, &vm_thread, thread->kernel_name, &object) ||
	    !object.name)
		return;
	thread->name_read_ns = session->now_ns;
	const struct strings *strings = &session->model->strings;
	if (!thread->shortest_name || strings_get(strings, object.name)->length <
					      strings_get(strings, thread->shortest_name)->length)
		thread->shortest_name = object.name;
	thread->has_missed_names = thread->kernel_names > 1;
	thread->kernel_names = 0;
	if (object.name == thread->name && !thread->has_missed_names)
		return;

	bool has_time = thread->kernel_name_ns > read_before_ns;
	threads->uncertain += thread->name && !has_time;
	thread->earlier_name =
		thread->name && !thread->has_missed_names ? thread->name : thread->shortest_name;
	thread->name = object.name;
	thread->renamed_ns = has_time ? thread->kernel_name_ns
				      : read_before_ns + (session->now_ns - read_before_ns) / 2;
}

string_id perf_threads_read_name(struct perf_threads *threads, uint32_t row, int64_t time_ns)
{
	struct capture_session *session = threads->session;
	struct perf_thread *thread = perf_threads_at(threads, row);
	int64_t max_age_ns = session->target.version.major < FIRST_RELEASE_WITH_KERNEL_NAMES
				     ? 0
				     : NAME_MAX_AGE_NS;
	if (thread->java_thread && thread->name_read_ns != session->now_ns &&
	    (thread->kernel_name_ns > thread->name_read_ns ||
	     session->now_ns - thread->name_read_ns > max_age_ns))
		refresh_name(threads, thread);
	if (time_ns >= thread->renamed_ns)
		return thread->name;
	threads->uncertain += thread->has_missed_names;
	return thread->earlier_name;
}

thread_id perf_threads_intern(const struct perf_threads *threads, uint32_t row, string_id name)
{
	struct capture_session *session = threads->session;
	const struct perf_thread *thread = perf_threads_at(threads, row);
	return model_intern_thread(
		session->model,
		name ? name : session_thread_name(session, thread->tid, thread->kernel_name),
		thread->tid);
}

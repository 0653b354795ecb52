#include "collectors/vthreads/list.h"

#include <sys/param.h>

#define SLICE_NS (10 * NS_PER_MS)
#define RETRY_NS (2 * NS_PER_MS)
#define LISTING_MAX_NS (30 * NS_PER_SECOND)

/* After this long without progress, unreadable threads are skipped; later the listing ends. */
#define STRICT_NS (200 * NS_PER_MS)
#define NO_PROGRESS_TIMEOUT_NS (2 * NS_PER_SECOND)

bool vthread_list_is_needed(struct capture_session *session)
{
	const struct dump *dump = model_last_dump(session->model);
	for (uint32_t i = 0; i < dump->thread_count; i++)
		if (model_dump_thread(session->model, dump, i)->mounted_java_id)
			return true;
	return probe_uses_virtual_threads(&session->target) == TRISTATE_YES;
}

static void add_thread(struct vthread_list *list, const struct vthread_snapshot *seen,
		       const struct buffer *name)
{
	struct model *model = list->session->model;
	struct dump *dump = model_last_dump(model);
	string_id text = strings_intern(&model->strings, STRING_THREAD_NAME, buffer_text(name),
					name->length);
	struct dump_thread row = {
		.thread = model_intern_thread(model, text, 0),
		.stack = stack_reader_dump_stack(&list->session->stacks, "not read"),
		.state = (uint8_t)seen->state,
		.flags = DUMP_THREAD_VIRTUAL | DUMP_THREAD_DAEMON,
		.java_id = seen->java_id,
		.address = seen->java_id};
	struct dump_thread *thread = model_add_dump_thread(model, dump, &row);
	if (thread)
		vthread_locks_add_thread(&list->locks, thread, seen);
	list->containers.progress++;
}

static bool visit(void *context, uint64_t thread)
{
	struct vthread_list *list = context;
	struct thread_containers *containers = &list->containers;
	uint64_t java_id = thread_object_java_id(containers->objects, thread);
	if (vthread_locks_has_thread(&list->locks, java_id))
		return true;
	if (clock_monotonic_ns() >= containers->until_ns)
		return false;

	struct vthread_snapshot seen;
	AUTO_BUFFER struct buffer name = {0};
	vthread_read(&list->vthreads, thread, &seen);
	if (seen.state == STATE_TERMINATED)
		return true;
	bool is_named = vthread_read_name(&list->vthreads, thread, java_id, &name);
	if (!thread_containers_addresses_valid(containers) ||
	    (!is_named && !containers->skips_unreadable))
		return false;
	if (is_named)
		add_thread(list, &seen, &name);
	else
		containers->skipped++;
	return true;
}

static bool visit_again(void *context, uint64_t thread)
{
	struct vthread_list *list = context;
	return deadlock_recheck_check_virtual(&list->recheck, &list->containers, thread) &&
	       list->recheck.left;
}

static int find_cycles(struct vthread_list *list, struct error *err)
{
	vthread_locks_give_locks_to_owners(&list->locks);
	return deadlock_recheck_init(&list->recheck, &list->locks, err);
}

int vthread_list_begin(struct vthread_list *list, struct capture_session *session,
		       struct error *err)
{
	struct thread_reader *reader = &session->reader;
	if (session_open_memory(session, err) < 0)
		return -1;
	thread_reader_refresh(reader);
	*list = (struct vthread_list){
		.session = session,
		.before = *model_last_dump(session->model),
		.started_ns = clock_monotonic_ns(),
		.advanced_ns = clock_monotonic_ns(),
	};
	if (!thread_containers_init(&list->containers, &reader->objects, &reader->java_threads))
		return error_set(err, ERROR_UNSUPPORTED, NULL,
				 "jdiag does not know where this JVM stores them");
	list->containers.visit = visit;
	list->containers.context = list;
	vthread_reader_init(&list->vthreads, reader, list->containers.virtual_class,
			    !session->plan.why_no_memory.code);
	memory_cache_begin(&session->target.memory);
	vthread_locks_init(&list->locks, session->model, &list->vthreads);
	memory_cache_end(&session->target.memory);
	return 0;
}

static void scan_slice(struct vthread_list *list)
{
	struct thread_containers *containers = &list->containers;
	int64_t now_ns = clock_monotonic_ns();
	stack_reader_refresh(&list->session->stacks);
	if (!thread_containers_scan(containers, now_ns + SLICE_NS,
				    now_ns - list->advanced_ns > STRICT_NS))
		return;
	if (list->has_all) {
		list->has_rechecked = deadlock_recheck_check_platform(&list->recheck, containers);
		return;
	}
	thread_containers_restart(containers);
	containers->progress++;

	/* A node that has just moved can be read where another one now is, which hides a thread. */
	if (objects_move_concurrently(containers->objects) && !list->is_repeating) {
		list->is_repeating = true;
		list->skipped = containers->skipped;
		containers->skipped = 0;
		return;
	}
	list->has_all = true;
	list->skipped =
		list->is_repeating ? MIN(list->skipped, containers->skipped) : containers->skipped;
	find_cycles(list, &list->failure);
	containers->visit = visit_again;
}

bool vthread_list_step(struct vthread_list *list)
{
	struct capture_session *session = list->session;
	uint64_t progress = list->containers.progress;
	scan_slice(list);
	bool has_advanced = list->containers.progress != progress;
	int64_t now_ns = clock_monotonic_ns();
	if (has_advanced)
		list->advanced_ns = now_ns;
	poll_set_add_deadline(&session->polls, now_ns + (has_advanced ? 0 : RETRY_NS));
	if (list->has_all && (!list->recheck.left || list->has_rechecked))
		return false;
	return !session->model->dumps.threads.overflow &&
	       now_ns - list->advanced_ns < NO_PROGRESS_TIMEOUT_NS &&
	       now_ns - list->started_ns < LISTING_MAX_NS;
}

static int explain_incomplete(const struct vthread_list *list, struct error *err)
{
	if (list->session->early_end.code)
		return error_set(err, list->session->early_end.code, NULL,
				 "the capture ended early");
	if (list->has_all || clock_monotonic_ns() - list->advanced_ns > STRICT_NS)
		return error_set(err, ERROR_BUSY, "take the dump again",
				 "the garbage collector was moving them, or the JVM has ended");
	return error_set(err, ERROR_LIMIT,
			 "use `jdiag threaddump`, which reads them for up to 30 s",
			 "the time limit or the size limit was reached before all were read");
}

int vthread_list_end(struct vthread_list *list, bool keeps_part, struct error *err)
{
	struct model *model = list->session->model;
	bool is_whole = (list->has_all || list->is_repeating) && !list->skipped;
	if (!is_whole && !keeps_part) {
		model_rewind_dump(model, model_last_dump(model), &list->before);
		return explain_incomplete(list, err);
	}
	*err = list->failure;
	if (err->code || (!list->has_all && find_cycles(list, err) < 0) ||
	    deadlock_recheck_report(&list->recheck, err) < 0)
		return -1;
	return is_whole ? 0 : explain_incomplete(list, err);
}

void vthread_list_deinit(struct vthread_list *list)
{
	thread_containers_deinit(&list->containers);
	deadlock_recheck_deinit(&list->recheck);
	vthread_locks_deinit(&list->locks);
}

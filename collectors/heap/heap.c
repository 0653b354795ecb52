#include "collectors/heap/heap.h"

#include "collectors/heap/dump.h"
#include "collectors/heap/estimate.h"
#include "collectors/session/facts.h"
#include "formats/histogram.h"
#include "target/access.h"
#include "target/open_jvm.h"

struct heap_session {
	const struct heap_request *request;
	struct raw_capture *raw;
	struct heap_estimate estimate;
	struct target target;
	struct jcmd jcmd;
	struct heap_dump dump;
};

static int prepare(struct heap_session *session, struct error *err)
{
	const struct heap_request *request = session->request;
	struct target *target = &session->target;
	if (target_open_jvm(target, request->pid, request->stop_fd, err) < 0)
		return -1;
	unsigned shortages = heap_check_run(target, HEAP_FULL | HEAP_THREAD_COULD_KILL);
	struct target_probe probe = probe_with_heap_result(target, shortages);
	session->jcmd.queue.heap_shortage = HEAP_THREAD_COULD_KILL;
	session->jcmd.is_heap_full = shortages & HEAP_FULL;
	if (access_check_attach(&probe, err) < 0)
		return error_prefix(err, "the heap can be read only through attach");
	if (heap_estimate_make(request, target, &probe, &session->estimate, err) < 0)
		return -1;
	target_tmpdir_remove_stale(target);

	struct model *model = &session->raw->model;
	model_assign_id(model);
	facts_record(target, model);
	model->level = LEVEL_ATTACH;
	model->started_unix_ns = clock_unix_ns();
	if (request->is_histogram)
		return 0;
	int result = heap_dump_prepare(&session->dump, err);
	session->estimate.is_split = session->dump.is_split;
	return result;
}

int heap_session_open(const struct heap_request *request, struct raw_capture *raw,
		      struct heap_session **session, struct heap_estimate *estimate,
		      struct error *err)
{
	struct heap_session *opened = *session = malloc(sizeof *opened);
	if (!opened)
		return error_no_memory(err);
	*opened = (struct heap_session){.request = request, .raw = raw};
	attach_queue_init(&opened->jcmd.queue, &opened->target);
	heap_dump_init(&opened->dump, request, &opened->estimate, &opened->target, &opened->jcmd);
	int result = prepare(opened, err);
	*estimate = opened->estimate;
	return result;
}

void heap_session_cleanup(struct heap_session **session)
{
	struct heap_session *ended = *session;
	if (!ended)
		return;
	heap_dump_deinit(&ended->dump);
	attach_call_end(&ended->jcmd.call);
	target_deinit(&ended->target);
	free(ended);
	*session = NULL;
}

int heap_take_histogram(struct heap_session *session, struct histogram *histogram,
			struct error *err)
{
	bool collects = session->estimate.collects;
	if (jcmd_run(&session->jcmd, collects ? "GC.class_histogram" : "GC.class_histogram -all",
		     heap_estimate_timeout_ns(&session->estimate), session->request->stop_fd,
		     err) < 0)
		return -1;
	histogram->is_live = collects;
	session->raw->model.duration_ns = histogram->took_ns = heap_took_ns(session);
	size_t length;
	const char *text = attach_reply(&session->jcmd.call, &length);
	return histogram_parse(span_over(text, length), session->raw, &histogram->rows, err);
}

struct source *heap_begin_dump(struct heap_session *session, struct sink *header_sink,
			       struct error *err)
{
	return heap_dump_begin(&session->dump, header_sink, err);
}

int64_t heap_took_ns(const struct heap_session *session)
{
	const struct attach_call *call = &session->jcmd.call;
	return call->state == ATTACH_ANSWERED ? call->answered_ns - call->sent_ns : 0;
}

#include "target/attach.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "core/clock.h"
#include "core/secret.h"
#include "helper/attach_wire.h"
#include "target/access.h"

#define COMMAND_BYTES 32
#define RETRY_MIN_NS (NS_PER_MS / 2)
#define RETRY_MAX_NS (50 * NS_PER_MS)

#define RUN_DOCTOR "run `jdiag doctor` to see why"
#define RUN_AS_JVM_USER "run jdiag with the JVM's uid and gid"

void attach_queue_init(struct attach_queue *queue, struct target *target)
{
	*queue = (struct attach_queue){
		.target = target, .socket = -1, .heap_shortage = HEAP_TOO_FULL_FOR_THREAD};
}

static void start_front_call(struct attach_queue *queue)
{
	fd_close(&queue->socket);
	queue->heap = heap_check_begin(queue->heap_shortage);
	if (queue->front) {
		queue->front->state = ATTACH_PENDING;
		queue->front->started_ns = clock_monotonic_ns();
	}
}

static void dequeue(struct attach_call *call)
{
	struct attach_queue *queue = call->queue;
	if (!queue)
		return;
	struct attach_call **link = &queue->front;
	while (*link != call)
		link = &(*link)->next;
	*link = call->next;
	call->queue = NULL;
	if (link == &queue->front)
		start_front_call(queue);
}

void attach_call_end(struct attach_call *call)
{
	dequeue(call);
	buffer_deinit(&call->request);
	buffer_deinit(&call->reply);
	*call = (struct attach_call){0};
}

void attach_submit(struct attach_queue *queue, struct attach_call *call, const char *command,
		   const char *first, const char *second, const char *third)
{
	attach_call_end(call);
	*call = (struct attach_call){
		.state = ATTACH_QUEUED, .queue = queue, .reply = secret_buffer()};

	/* A reply that is streamed keeps the JVM at its safepoint until we have read all of it. */
	char unstreamed[COMMAND_BYTES];
	snprintf(unstreamed, sizeof unstreamed, "%s streaming=0", command);
	bool streams = target_has(queue->target, FEATURE_STREAMS_REPLIES);
	attach_wire_encode(&call->request, streams ? unstreamed : command, first, second, third);

	struct attach_call **link = &queue->front;
	while (*link)
		link = &(*link)->next;
	*link = call;
	if (link == &queue->front)
		start_front_call(queue);
}

void attach_submit_jcmd(struct attach_queue *queue, struct attach_call *call, const char *command)
{
	attach_submit(queue, call, "jcmd", command, "", "");
}

/* The JVM may have changed since the plan was made, so it is probed again right before SIGQUIT. */
static int start_listener(struct attach_queue *queue, struct poll_set *polls, struct error *err)
{
	struct target *target = queue->target;
	if (!target_refresh_stat(target) || !target_refresh_status(target))
		return error_set(err, ERROR_GONE, NULL, "the JVM has exited");
	if (heap_check_step(&queue->heap, target, polls))
		return 0;
	struct target_probe probe = probe_with_heap_result(target, queue->heap.shortages);
	if (access_check_attach(&probe, err) < 0)
		return -1;
	if (probe.has_attach_socket)
		return 0;

	queue->has_triggered = helper_call(&target->helper, HELPER_TRIGGER_ATTACH, NULL) == 0;
	if (!queue->has_triggered)
		return error_from_errno(err, RUN_DOCTOR,
					"cannot ask the JVM to start its attach listener");
	return 0;
}

static int send_request(struct attach_queue *queue, struct attach_call *call)
{
	if (!target_is_peer(queue->target, queue->socket))
		return error_set(&call->failure, ERROR_PERMISSION,
				 "two JVMs with the same pid must not share a /tmp",
				 "the attach socket in the JVM's /tmp belongs to another process");

	/* A request is small enough to always fit in the socket's buffer. */
	queue->has_triggered = false;
	call->sent_ns = clock_monotonic_ns();
	if (send(queue->socket, call->request.data, call->request.length, MSG_NOSIGNAL) < 0)
		return error_from_errno(&call->failure, RUN_AS_JVM_USER,
					"the JVM closed the attach connection");
	return 0;
}

static int try_to_connect(struct attach_queue *queue, struct attach_call *call,
			  struct poll_set *polls)
{
	struct target *target = queue->target;
	char path[64];
	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, target->status.namespace_pid);
	queue->socket = helper_call_for_fd(&target->helper, HELPER_CONNECT, path);
	if (queue->socket >= 0)
		return send_request(queue, call);

	if (errno == ECONNREFUSED)
		return error_set(&call->failure, ERROR_SYSTEM,
				 "an earlier JVM left it: delete /tmp/.java_pid* and try again",
				 "nothing listens on the attach socket in the JVM's /tmp");
	if (errno != ENOENT && errno != EAGAIN)
		return error_from_errno(&call->failure, RUN_DOCTOR,
					"cannot connect to the JVM's attach socket");
	if (errno == ENOENT && !queue->has_triggered &&
	    start_listener(queue, polls, &call->failure) < 0)
		return -1;

	int64_t now_ns = clock_monotonic_ns();
	int64_t backoff_ns = MAX((now_ns - call->started_ns) / 4, RETRY_MIN_NS);
	poll_set_add_deadline(polls, now_ns + MIN(backoff_ns, RETRY_MAX_NS));
	return 0;
}

static int read_reply(struct attach_queue *queue, struct attach_call *call, struct poll_set *polls)
{
	struct error err = {0};
	ssize_t count = 1;
	while (count > 0)
		count = buffer_read_from(&call->reply, queue->socket, ATTACH_REPLY_MAX_BYTES, &err);
	if (count < 0 && err.code == ERROR_SYSTEM && errno == EAGAIN) {
		poll_set_add_fd(polls, queue->socket);
		return 0;
	}
	if (count < 0) {
		call->failure = err;
		return error_prefix(&call->failure, "the JVM's answer");
	}
	if (!call->reply.length)
		return error_set(&call->failure, ERROR_PERMISSION, RUN_AS_JVM_USER,
				 "the JVM closed the attach connection without an answer");
	call->status = (int)strtol(buffer_text(&call->reply), NULL, 10);
	call->answered_ns = clock_monotonic_ns();
	call->state = ATTACH_ANSWERED;
	return 0;
}

void attach_queue_step(struct attach_queue *queue, struct poll_set *polls)
{
	struct attach_call *call = queue->front;
	if (!call)
		return;
	if ((queue->socket < 0 && try_to_connect(queue, call, polls) < 0) ||
	    (queue->socket >= 0 && read_reply(queue, call, polls) < 0))
		call->state = ATTACH_FAILED;
	if (attach_call_is_done(call)) {
		dequeue(call);
		poll_set_add_deadline(polls, clock_monotonic_ns());
	}
}

const char *attach_reply(const struct attach_call *call, size_t *length)
{
	const char *text = buffer_text(&call->reply);
	size_t status_length = strcspn(text, "\n");
	status_length += text[status_length] == '\n';
	*length = call->reply.length - status_length;
	return text + status_length;
}

#include "target/attach.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "collectors/plan/probe.h"
#include "core/clock.h"
#include "core/secret.h"
#include "helper/attach_wire.h"

#define COMMAND_BYTES 32
#define RETRY_MIN_NS (NS_PER_MS / 2)
#define RETRY_MAX_NS (50 * NS_PER_MS)

void attach_init(struct attach *attach, struct target *target)
{
	*attach = (struct attach){.target = target, .socket = -1, .reply = secret_buffer()};
}

void attach_end(struct attach *attach)
{
	fd_close(&attach->socket);
	buffer_deinit(&attach->request);
	buffer_deinit(&attach->reply);
	attach->state = ATTACH_IDLE;
}

void attach_deinit(struct attach *attach)
{
	if (attach->target)
		attach_end(attach);
}

void attach_begin(struct attach *attach, const char *command, const char *first, const char *second,
		  const char *third)
{
	/* A reply that is streamed keeps the JVM at its safepoint until we have read all of it. */
	char unstreamed[COMMAND_BYTES];
	snprintf(unstreamed, sizeof unstreamed, "%s streaming=0", command);
	bool streams = target_has(attach->target, FEATURE_STREAMS_REPLIES);
	attach_wire_encode(&attach->request, streams ? unstreamed : command, first, second, third);
	attach->state = ATTACH_PENDING;
	attach->started_ns = clock_monotonic_ns();
}

/* The socket may have been deleted, or the JVM stopped, since the plan was made: so ask again. */
static int start_listener(struct attach *attach)
{
	struct target *target = attach->target;
	if (!target_refresh_stat(target) || !target_refresh_status(target))
		return error_set(&attach->failure, ERROR_GONE, NULL, "the JVM has exited");
	struct target_probe probe = probe_target(target);
	attach->failure = plan_make(&probe, &(struct collect_request){0}).why_no_attach;
	if (attach->failure.code)
		return -1;
	if (probe.has_attach_socket)
		return 0;

	attach->has_triggered = helper_call(&target->helper, HELPER_TRIGGER_ATTACH, NULL) == 0;
	if (!attach->has_triggered)
		return error_from_errno(&attach->failure, "`jdiag doctor` says what is in the way",
					"cannot ask the JVM to start its attach listener");
	return 0;
}

static int send_request(struct attach *attach)
{
	if (!target_is_peer(attach->target, attach->socket))
		return error_set(&attach->failure, ERROR_PERMISSION,
				 "two JVMs with one pid must not share a /tmp",
				 "the attach socket in the JVM's /tmp belongs to another process");

	/* So few bytes always fit. */
	attach->has_triggered = false;
	attach->sent_ns = clock_monotonic_ns();
	if (send(attach->socket, attach->request.data, attach->request.length, MSG_NOSIGNAL) < 0)
		return error_from_errno(&attach->failure, "run jdiag with the JVM's uid and gid",
					"the JVM closed the attach connection");
	return 0;
}

static int try_to_connect(struct attach *attach, struct poll_set *polls)
{
	struct target *target = attach->target;
	char path[64];
	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, target->status.namespace_pid);
	attach->socket = helper_call_for_fd(&target->helper, HELPER_CONNECT, path);
	if (attach->socket >= 0)
		return send_request(attach);

	if (errno == ECONNREFUSED)
		return error_set(&attach->failure, ERROR_SYSTEM,
				 "an earlier JVM left it: delete /tmp/.java_pid* and try again",
				 "nothing listens on the attach socket in the JVM's /tmp");
	if (errno != ENOENT && errno != EAGAIN)
		return error_from_errno(&attach->failure, "`jdiag doctor` says what is in the way",
					"cannot connect to the JVM's attach socket");
	if (errno == ENOENT && !attach->has_triggered && start_listener(attach) < 0)
		return -1;

	int64_t now_ns = clock_monotonic_ns(), pause_ns = (now_ns - attach->started_ns) / 4;
	pause_ns = pause_ns < RETRY_MIN_NS ? RETRY_MIN_NS : pause_ns;
	poll_set_add_deadline(polls, now_ns + (pause_ns > RETRY_MAX_NS ? RETRY_MAX_NS : pause_ns));
	return 0;
}

static int read_reply(struct attach *attach, struct poll_set *polls)
{
	ssize_t count = 1;
	while (count > 0)
		count = buffer_read_from(&attach->reply, attach->socket, ATTACH_REPLY_MAX_BYTES,
					 &attach->failure);
	if (count < 0 && attach->failure.code == ERROR_SYSTEM && errno == EAGAIN) {
		poll_set_add_fd(polls, attach->socket);
		return 0;
	}
	if (count < 0)
		return error_prefix(&attach->failure, "the JVM's answer");
	if (!attach->reply.length)
		return error_set(&attach->failure, ERROR_PERMISSION,
				 "run jdiag with the JVM's uid and gid",
				 "the JVM closed the attach connection without an answer");
	attach->status = (int)strtol(buffer_text(&attach->reply), NULL, 10);
	attach->state = ATTACH_ANSWERED;
	return 0;
}

enum attach_state attach_poll(struct attach *attach, struct poll_set *polls)
{
	if (attach->state == ATTACH_PENDING && attach->socket < 0 &&
	    try_to_connect(attach, polls) < 0)
		attach->state = ATTACH_FAILED;
	if (attach->state == ATTACH_PENDING && attach->socket >= 0 && read_reply(attach, polls) < 0)
		attach->state = ATTACH_FAILED;
	return attach->state;
}

const char *attach_reply(const struct attach *attach, size_t *length)
{
	const char *text = buffer_text(&attach->reply);
	size_t skipped = strcspn(text, "\n");
	skipped += text[skipped] == '\n';
	*length = attach->reply.length - skipped;
	return text + skipped;
}

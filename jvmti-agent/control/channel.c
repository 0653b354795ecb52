#include "jvmti-agent/control/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "jvmti-agent/jvm/methods.h"
#include "jvmti-agent/shared/os.h"

#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)
#define LEASE_MAX_NS (25 * SECOND * 3600)
#define INTERVAL_MIN_NS MILLISECOND

bool channel_peer_is_own_user(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof peer;
	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid();
}

void channel_send_busy(int socket, int64_t remaining_ns)
{
	struct record_busy busy = {{sizeof busy, RECORD_BUSY}, remaining_ns};
	send(socket, &busy, sizeof busy, SEND_FLAGS);
}

static bool send_hello(const struct agent_session *session)
{
	struct record_hello hello = {.header = {sizeof hello, RECORD_HELLO},
				     .version = PROTOCOL_VERSION,
				     .has_agct = agent.vm.agct != NULL,
				     .can_dump = agent.can_dump,
				     .has_jvmti = agent.jvmti != NULL};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
				.cmsg_level = SOL_SOCKET,
				.cmsg_type = SCM_RIGHTS}};
	memcpy(CMSG_DATA(&control.header), &session->memory, sizeof(int));
	struct iovec data = {&hello, sizeof hello};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
	if (session->memory >= 0) {
		message.msg_control = &control;
		message.msg_controllen = sizeof control;
	}
	return sendmsg(session->socket, &message, SEND_FLAGS) == sizeof hello;
}

static bool wait_readable(int socket, short events, int64_t timeout_ns)
{
	struct pollfd wanted = {.fd = socket, .events = events};
	struct timespec timeout = os_timespec(timeout_ns > 0 ? timeout_ns : 0);
	return ppoll(&wanted, 1, &timeout, NULL) > 0 && wanted.revents & ~POLLOUT;
}

static bool start_is_valid(const struct record_start *start)
{
	const int64_t *interval = start->interval;
	bool has_engine = start->engine == PROTOCOL_ENGINE_SAFEPOINT ||
			  start->engine == PROTOCOL_ENGINE_COPY ||
			  (start->engine == PROTOCOL_ENGINE_AGCT && agent.vm.agct);
	bool needs_jvmti = start->engine != PROTOCOL_ENGINE_COPY || start->resolves_methods ||
			   start->duration_ns[EVENT_ALLOC] || start->duration_ns[EVENT_LOCK] ||
			   start->duration_ns[EVENT_LIVE];
	return (start->uses_jvmti || !needs_jvmti) && start->header.type == RECORD_START &&
	       start->header.bytes == sizeof *start && has_engine && start->lease_ns > 0 &&
	       start->lease_ns <= LEASE_MAX_NS && start->budget_permille > 0 &&
	       interval[EVENT_CPU] >= INTERVAL_MIN_NS && interval[EVENT_CPU] <= LEASE_MAX_NS &&
	       interval[EVENT_WALL] >= INTERVAL_MIN_NS && interval[EVENT_WALL] <= LEASE_MAX_NS &&
	       interval[EVENT_ALLOC] > 0 && interval[EVENT_ALLOC] <= INT32_MAX;
}

bool channel_exchange_hello(struct agent_session *session, int64_t timeout_ns)
{
	/* The CLI sends START in one write, and a Unix socket does not split so small a write. */
	struct record_start *start = &session->config;
	return send_hello(session) && wait_readable(session->socket, POLLIN, timeout_ns) &&
	       recv(session->socket, start, sizeof *start, MSG_DONTWAIT) == sizeof *start &&
	       start_is_valid(start);
}

bool channel_flush(struct agent_session *session)
{
	struct ring *ring = &session->ring;
	bool new_methods = false;
	if (ring_is_past_resident_part(ring))
		session->backlog_ns = os_now_ns();
	for (const struct record_header *record; (record = ring_next(ring));)
		new_methods |= methods_collect_ids(session, record);
	if (new_methods)
		os_flag_set(&session->worker_wakeup);

	for (struct record_part unsent; (unsent = ring_unsent(ring)).count;) {
		ssize_t sent = send(session->socket, unsent.bytes, unsent.count, SEND_FLAGS);
		if (sent < 0 && (errno == EAGAIN || errno == EINTR))
			return false;
		/* If the CLI has disconnected, the records are discarded. */
		ring_release(ring, sent < 0 ? unsent.count : (size_t)sent);
	}
	return ring->tail == ring->head;
}

bool channel_poll(struct agent_session *session, int64_t timeout_ns)
{
	channel_flush(session);
	bool has_unsent = ring_unsent(&session->ring).count > 0;
	if (!wait_readable(session->socket, has_unsent ? POLLIN | POLLOUT : POLLIN, timeout_ns))
		return true;

	struct record_header command;
	if (recv(session->socket, &command, sizeof command, MSG_DONTWAIT) != sizeof command)
		return false;
	if (command.type == RECORD_PREEMPTIBLE) {
		agent.is_preemptible = true;
		return true;
	}
	if (command.type == RECORD_RESUME_CPU) {
		session->config.cpu_is_paused = false;
		return true;
	}
	if (command.type == RECORD_FLUSH_FAST) {
		session->flushes_fast = true;
		return true;
	}
	if (command.type != RECORD_DUMP || !agent.can_dump || !session->config.uses_jvmti)
		return false;
	session->dumps_requested++;
	os_flag_set(&session->worker_wakeup);
	return true;
}

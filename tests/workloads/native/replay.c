/*
 * Preloaded into a JVM, it makes the agent's stream look like that of a JVM on many more cores. It
 * records the samples that the agent sends, and after each one replays REPLAY_COPIES - 1 of them
 * from the last second or so, chosen at random. A send waits for jdiag, so if jdiag cannot keep up,
 * the agent's ring fills and samples are lost.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "jvmti-agent/protocol.h"

#define RECORDED_MAX 1024

/* Only the agent's control thread uses these. */
static struct record_sample *recorded[RECORDED_MAX];
static size_t recorded_count;
static uint8_t pending[2 * PROTOCOL_MAX_RECORD_BYTES] __attribute__((aligned(8)));
static size_t pending_bytes;
static unsigned seed = 1;

static void send_all(int socket, const void *bytes, size_t count)
{
	for (ssize_t sent = 0; count; count -= (size_t)sent, bytes = (const char *)bytes + sent) {
		struct pollfd writable = {.fd = socket, .events = POLLOUT};
		sent = sendto(socket, bytes, count, MSG_NOSIGNAL | MSG_DONTWAIT, NULL, 0);
		if (sent < 0 && (poll(&writable, 1, -1) < 0 || writable.revents != POLLOUT))
			return;
		sent = sent < 0 ? 0 : sent;
	}
}

/* The agent limits allocation and lock samples to one rate for any number of cores. */
static void replay_after(int socket, const struct record_sample *sample)
{
	if (!(sample->events & (EVENT_BIT(EVENT_CPU) | EVENT_BIT(EVENT_WALL))))
		return;
	struct record_sample **slot = &recorded[recorded_count++ % RECORDED_MAX];
	free(*slot);
	*slot = malloc(sample->header.bytes);
	if (!*slot)
		abort();
	memcpy(*slot, sample, sample->header.bytes);

	const char *copies = getenv("REPLAY_COPIES");
	size_t choices = recorded_count < RECORDED_MAX ? recorded_count : RECORDED_MAX;
	for (long i = copies ? strtol(copies, NULL, 10) : 0; choices && i > 1; i--) {
		struct record_sample *copy = recorded[(size_t)rand_r(&seed) % choices];
		copy->time_ns = copy->since_ns = sample->time_ns;
		send_all(socket, copy, copy->header.bytes);
	}
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t send(int socket, const void *bytes, size_t count, int flags)
{
	char name[16] = "";
	prctl(PR_GET_NAME, name);
	if (strcmp(name, "jdiag-control") != 0)
		return sendto(socket, bytes, count, flags, NULL, 0);

	count = count < PROTOCOL_MAX_RECORD_BYTES ? count : PROTOCOL_MAX_RECORD_BYTES;
	memcpy(pending + pending_bytes, bytes, count);
	pending_bytes += count;
	size_t done = 0;
	while (pending_bytes - done >= sizeof(struct record_header)) {
		const struct record_header *header = (const void *)(pending + done);
		if (header->bytes > pending_bytes - done)
			break;
		send_all(socket, header, header->bytes);
		if (header->type == RECORD_SAMPLE)
			replay_after(socket, (const void *)header);
		done += header->bytes;
	}
	pending_bytes -= done;
	memmove(pending, pending + done, pending_bytes);
	return (ssize_t)count;
}

/* The orders about a room, and what is done with it when jdiag has gone. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "core/cleanup.h"
#include "helper/errand.h"

#define WILL_PATIENCE_MS 30000

int errand_open_folder(struct errand *errand)
{
	return errand_answer_with(errand, errand_find(errand, errand->order.path, S_IFDIR));
}

int errand_sweep(struct errand *errand)
{
	AUTO_FD int parent = errand_find(errand, errand->order.path, S_IFDIR);
	if (parent >= 0)
		room_sweep(parent);
	return 0;
}

int errand_make_room(struct errand *errand)
{
	char *slash = strrchr(errand->order.path, '/');
	errno = EINVAL;
	if (!slash)
		return -1;
	*slash = 0;
	AUTO_FD int parent = errand_find(errand, errand->order.path, S_IFDIR);
	return parent < 0 ? -1
			  : errand_answer_with(errand, room_make(&errand->room, parent, slash + 1));
}

int errand_use_room(struct errand *errand)
{
	struct room *room = &errand->room;
	const char *name = errand->order.path;
	switch (errand->order.verb) {
	case ENVOY_ROOM_PUT:
		return room_put(room, name, errand->given);
	case ENVOY_ROOM_TAKE:
		return errand_answer_with(errand, room_take(room, name));
	case ENVOY_ROOM_PIPE:
		return errand_answer_with(errand, room_add_pipe(room, name));
	case ENVOY_ROOM_RENEW:
		return room_renew(room);
	default:
		room_clear(room);
		return 0;
	}
}

int errand_note_will(struct errand *errand)
{
	snprintf(errand->will, sizeof errand->will, "%.*s", WILL_BYTES - 1, errand->order.path);
	return 0;
}

/* The JVM answers one call at a time, so this comes after any that jdiag left unanswered. */
static void carry_out_will(const struct errand *errand)
{
	char path[64], request[WILL_BYTES + 16];
	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, errand->knock.namespace_pid);
	AUTO_FD int socket = errand_connect(errand, path);
	int length = snprintf(request, sizeof request, "1%cjcmd%c%s%c%c", 0, 0, errand->will, 0, 0);
	struct pollfd answer = {.fd = socket, .events = POLLIN};
	if (socket >= 0 && send(socket, request, (size_t)length + 1, MSG_NOSIGNAL) > 0)
		poll(&answer, 1, WILL_PATIENCE_MS);
}

void errand_vacate(struct errand *errand)
{
	if (*errand->will)
		carry_out_will(errand);
	*errand->will = 0;
	room_clear(&errand->room);
}

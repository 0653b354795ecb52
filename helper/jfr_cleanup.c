#include "helper/jfr_cleanup.h"

#include <poll.h>
#include <sys/socket.h>

#include "helper/attach_wire.h"

#define ANSWER_TIMEOUT_MS 30000

void jfr_cleanup_run(int socket, const char *command)
{
	AUTO_BUFFER struct buffer request = {0};
	attach_wire_encode(&request, "jcmd", command, "", "");
	struct pollfd answer = {.fd = socket, .events = POLLIN};
	if (!request.failure && send(socket, request.data, request.length, MSG_NOSIGNAL) > 0)
		poll(&answer, 1, ANSWER_TIMEOUT_MS);
}

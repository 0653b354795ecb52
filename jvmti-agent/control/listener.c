#include "jvmti-agent/control/listener.h"

#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "jvmti-agent/control/control.h"
#include "jvmti-agent/protocol.h"
#include "jvmti-agent/shared/os.h"

#define SOCKET_FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)

/* The pause after each connection, so that repeated connections cannot keep this thread busy. */
#define ACCEPT_BACKOFF_NS (20 * MILLISECOND)

static struct sockaddr_un file_address(void)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof address.sun_path, PROTOCOL_SOCKET_FILE, getpid());
	return address;
}

static int listen_at(const struct sockaddr_un *address, size_t name_bytes)
{
	/* On Linux, bind gives the file the mode of the socket. */
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
	socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name_bytes);
	if (fd >= 0 && (fchmod(fd, 0600) < 0 || bind(fd, (const void *)address, size) < 0 ||
			listen(fd, 4) < 0)) {
		close(fd);
		return -1;
	}
	return fd;
}

static int listen_in_file(void)
{
	struct sockaddr_un address = file_address();
	unlink(address.sun_path); /* left by an earlier JVM with this pid */
	return listen_at(&address, sizeof address.sun_path);
}

static int listen_in_abstract(void)
{
	char namespace[48] = "";
	if (readlink("/proc/self/ns/pid", namespace, sizeof namespace - 1) < 0)
		return -1;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path + 1, sizeof address.sun_path - 1, PROTOCOL_SOCKET_ABSTRACT,
		 namespace, getpid());
	return listen_at(&address, 1 + strlen(address.sun_path + 1));
}

static void *listener_main(void *argument)
{
	(void)argument;
	pthread_detach(pthread_self());
	prctl(PR_SET_NAME, "jdiag-listener");
	struct pollfd listeners[] = {{.fd = listen_in_file(), .events = POLLIN},
				     {.fd = listen_in_abstract(), .events = POLLIN}};
	while (listeners[0].fd >= 0 || listeners[1].fd >= 0) {
		if (ppoll(listeners, 2, NULL, NULL) <= 0)
			continue;
		for (size_t i = 0; i < 2; i++) {
			if (listeners[i].revents & ~POLLIN)
				listeners[i].fd = -1; /* the application has closed it */
			int peer = listeners[i].revents == POLLIN
					   ? accept4(listeners[i].fd, NULL, NULL, SOCKET_FLAGS)
					   : -1;
			if (peer >= 0)
				control_accept(peer);
		}
		os_sleep(ACCEPT_BACKOFF_NS);
	}
	return NULL;
}

void listener_start(void)
{
	pthread_t thread;
	control_start_thread(&thread, listener_main, NULL);
}

void listener_clean_up(void)
{
	struct sockaddr_un address = file_address();
	unlink(address.sun_path);
}

/*
 * Stands in for the agent of another jdiag release: -agentpath:LIBRARY=VERSION,BYTES. It answers
 * each connection with a HELLO of that protocol version and size. When the peer has disconnected,
 * it prints "RECEIVED bytes". It does not include protocol.h, so that the test fails if the parts
 * of the protocol that must never change do change.
 */

#include <jvmti.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define RECORD_HELLO 1

static struct {
	uint32_t bytes, type, version;
	uint8_t rest[52];
} hello = {.type = RECORD_HELLO};

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int listener;
static pthread_barrier_t is_named;

static void *serve(void *unused)
{
	(void)unused;
	prctl(PR_SET_NAME, "jdiag-listener");
	pthread_barrier_wait(&is_named);
	for (int peer; (peer = accept(listener, NULL, NULL)) >= 0; close(peer)) {
		char buffer[256];
		long total = 0;
		send(peer, &hello, hello.bytes, MSG_NOSIGNAL);
		for (ssize_t count; (count = read(peer, buffer, sizeof buffer)) > 0;)
			total += count;
		dprintf(STDOUT_FILENO, "RECEIVED %ld\n", total);
	}
	return NULL;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *java, char *options, void *reserved)
{
	(void)java, (void)reserved;
	char *rest;
	hello.version = (uint32_t)strtoul(options, &rest, 10);
	hello.bytes = *rest == ',' ? (uint32_t)strtoul(rest + 1, NULL, 10) : 0;
	if (!hello.bytes || hello.bytes > sizeof hello)
		return JNI_ERR;
	snprintf(address.sun_path, sizeof address.sun_path, "/tmp/.jdiag_pid%d", getpid());
	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	pthread_t thread;
	if (bind(listener, (const void *)&address, sizeof address) || listen(listener, 4) ||
	    pthread_barrier_init(&is_named, NULL, 2) || pthread_create(&thread, NULL, serve, NULL))
		return JNI_ERR;
	pthread_barrier_wait(&is_named);
	return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *java)
{
	(void)java;
	unlink(address.sun_path);
}

#include "collectors/agent/inject.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <zlib.h>

#include "core/sink.h"
#include "jvmti-agent/protocol.h"

#define IMAGE_NAME_BYTES 32

extern const unsigned char agent_image[];
extern const size_t agent_image_size;

static uint32_t image_checksum(void)
{
	return (uint32_t)crc32_z(0, agent_image, agent_image_size);
}

static const char *image_name(char name[IMAGE_NAME_BYTES])
{
	snprintf(name, IMAGE_NAME_BYTES, "libjdiag-%08x", image_checksum());
	return name;
}

static bool make_image(struct injection *injection)
{
	if (injection->image >= 0)
		return true;
	char name[IMAGE_NAME_BYTES];
	struct error ignored;
	AUTO_FD int fd = fd_share_create_memfd(image_name(name), true);
	struct fd_sink file = sink_to_fd(fd, "the agent");
	const unsigned char *soname = memmem(agent_image, agent_image_size, PROTOCOL_LIBRARY_NAME,
					     sizeof PROTOCOL_LIBRARY_NAME);
	if (fd < 0 || !soname ||
	    sink_write(&file.sink, agent_image, agent_image_size, &ignored) < 0 ||
	    pwrite(fd, name, strlen(name), soname - agent_image) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
		return false;
	injection->image = fd_take(&fd);
	return true;
}

/* glibc finds a library that is already loaded by its SONAME. */
static bool path_by_soname(struct injection *injection, struct target *target,
			   char path[FD_SHARE_PATH_BYTES])
{
	(void)injection;
	return maps_find(&target->maps, image_name(path)) && !maps_find(&target->maps, "/ld-musl-");
}

/* musl does not, so there the agent keeps a file descriptor of its library open. */
static bool path_by_descriptor(struct injection *injection, struct target *target,
			       char path[FD_SHARE_PATH_BYTES])
{
	(void)injection;
	char name[IMAGE_NAME_BYTES];
	if (!maps_find(&target->maps, image_name(name)))
		return false;
	int fd = proc_find_descriptor(target->proc_fd, name);
	if (fd < 0)
		fd = helper_call(&target->helper, HELPER_FIND_DESCRIPTOR, name);

	snprintf(path, FD_SHARE_PATH_BYTES, "/proc/self/fd/%d", fd);
	return fd >= 0;
}

static bool path_in_memfd(struct injection *injection, struct target *target,
			  char path[FD_SHARE_PATH_BYTES])
{
	/*
	 * Given a path that it has loaded before, glibc returns that library without opening the
	 * file. So each build of the agent uses its own descriptor number, and thus its own path.
	 */
	return make_image(injection) &&
	       fd_share_with_target(target, injection->image, 100 + (int)(image_checksum() % 150),
				    path);
}

static bool path_in_directory(struct injection *injection, struct target *target,
			      const char *directory, char path[FD_SHARE_PATH_BYTES])
{
	char name[IMAGE_NAME_BYTES];
	snprintf(path, FD_SHARE_PATH_BYTES, "%s/.%s-%s.so", directory, image_name(name),
		 injection->nonce);
	return make_image(injection) &&
	       helper_call_with_fd(&target->helper, HELPER_CREATE_TEMP_FILE, path, 0,
				   injection->image) == 0;
}

static bool path_in_tmp(struct injection *injection, struct target *target,
			char path[FD_SHARE_PATH_BYTES])
{
	return path_in_directory(injection, target, "/tmp", path);
}

static bool path_in_shm(struct injection *injection, struct target *target,
			char path[FD_SHARE_PATH_BYTES])
{
	return path_in_directory(injection, target, "/dev/shm", path);
}

static bool (*const load_methods[])(struct injection *, struct target *,
				    char[FD_SHARE_PATH_BYTES]) = {
	path_by_soname, path_by_descriptor, path_in_memfd, path_in_tmp, path_in_shm,
};

static int request_load(struct injection *injection, struct capture_session *session,
			struct error *err)
{
	char path[FD_SHARE_PATH_BYTES];
	while (injection->next_method < COUNT_OF(load_methods)) {
		if (load_methods[injection->next_method++](injection, &session->target, path)) {
			attach_submit(&session->attach, &injection->call, "load", path, "true",
				      injection->socket_path);
			return 0;
		}
	}
	return error_set(
		err, ERROR_UNSUPPORTED,
		"run jdiag in the JVM's PID namespace (kubectl debug --target), or start the "
		"JVM with -agentpath:/path/to/libjdiag.so",
		"the JVM could not load the agent from memory, /tmp or /dev/shm; the directories "
		"may be full or mounted noexec, or a security module may forbid loading it");
}

static int begin(struct injection *injection, struct capture_session *session, struct error *err)
{
	*injection = (struct injection){.begun = true, .listener = -1, .image = -1, .socket = -1};
	uint64_t nonce = (uint64_t)clock_unix_ns();
	(void)!getrandom(&nonce, sizeof nonce, GRND_NONBLOCK);
	snprintf(injection->nonce, sizeof injection->nonce, "%016" PRIx64, nonce);

	/* Next to the attach socket: the only directory that the JVM can certainly reach. */
	snprintf(injection->socket_path, sizeof injection->socket_path, "/tmp/.jdiag-%s",
		 injection->nonce);
	injection->listener =
		helper_call_for_fd(&session->target.helper, HELPER_LISTEN, injection->socket_path);
	if (injection->listener < 0)
		return error_from_errno(err, "check that the JVM's /tmp is writable and not full",
					"cannot create a socket for the agent in the JVM's /tmp");
	return request_load(injection, session, err);
}

static void accept_connection(struct injection *injection, const struct target *target)
{
	while (injection->socket < 0) {
		AUTO_FD int socket =
			accept4(injection->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (socket < 0)
			return;
		if (target_is_peer(target, socket))
			injection->socket = fd_take(&socket);
	}
}

/* On JDK 21 and later the reply's status is 0 even for a failure, so check the reply's text. */
static int try_next_method(struct injection *injection, struct capture_session *session,
			   struct error *err)
{
	size_t length;
	const char *reply = attach_reply(&injection->call, &length);
	if (strstr(reply, "Dynamic agent loading is not enabled"))
		return error_set(
			err, ERROR_UNSUPPORTED,
			"start the JVM with -agentpath:/path/to/libjdiag.so",
			"loading agents is switched off by -XX:-EnableDynamicAgentLoading");
	if (strstr(reply, "return code:"))
		return error_set(err, ERROR_SYSTEM,
				 "check whether the JVM has run out of file descriptors",
				 "the agent was loaded, but could not connect to jdiag");
	return request_load(injection, session, err);
}

int inject_step(struct injection *injection, struct capture_session *session, struct error *err)
{
	if (!injection->begun && begin(injection, session, err) < 0)
		return -1;
	if (injection->call.state == ATTACH_FAILED)
		*err = injection->call.failure;
	if (injection->call.state != ATTACH_ANSWERED)
		return -1;

	/* The agent connects inside Agent_OnAttach, so before the JVM replies. */
	session_raise_level(session, LEVEL_ATTACH);
	accept_connection(injection, &session->target);
	if (injection->socket < 0)
		try_next_method(injection, session, err);
	return fd_take(&injection->socket);
}

void inject_end(struct injection *injection, struct capture_session *session)
{
	if (!injection->begun)
		return;
	attach_call_end(&injection->call);
	helper_call(&session->target.helper, HELPER_REMOVE_TEMP_FILES, NULL);
	fd_close(&injection->listener);
	fd_close(&injection->image);
	fd_close(&injection->socket);
	injection->begun = false;
}

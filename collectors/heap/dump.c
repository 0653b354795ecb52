/*
 * GC.heap_dump writes only to a path. With -overwrite that can be a FIFO. From JDK 22 the heap
 * itself goes to PATH.p0, to be appended later; a FIFO there is appended as if it were empty. JDK 8
 * seeks back in its file, so it needs a real one.
 */
#include <stdio.h>
#include <sys/param.h>

#include "collectors/heap/session.h"
#include "core/clock.h"
#include "core/format.h"
#include "core/span.h"
#include "helper/tmpdir.h"
#include "target/fd_share.h"

#define DUMP_FILE "heap"
#define SEGMENT_FILE DUMP_FILE ".p0"
#define SHARED_FD_NUMBER 91

#define HELP_TIMEOUT_NS (10 * NS_PER_SECOND)
#define FILE_TIMEOUT_NS (3600 * NS_PER_SECOND)
#define RENEW_NS (TMPDIR_LEASE_MS * NS_PER_MS / 8)

/* A dump has eight bytes a reference and a head an object; segments are copied once. */
#define FILE_BYTES_PER_HEAP_BYTE 3
#define FILE_BASE_BYTES (INT64_C(32) << 20)

#define NEXT_SCRATCH                                                                               \
	"name a folder of the JVM's where the raw dump may lie for a moment: --scratch DIR"

static int check_pod_storage(const struct heap_session *session, int64_t needed_bytes,
			     struct error *err)
{
	int64_t limit_bytes = session->request->pod.scratch_bytes;
	int64_t left_bytes =
		MIN(limit_bytes - session->storage_used_bytes, session->estimate.storage_bytes);
	if (!limit_bytes || needed_bytes <= left_bytes)
		return 0;
	return error_set(err, ERROR_LIMIT, "give --scratch a folder on a persistent volume",
			 "the dump may need %s, and with over %s more in %s the pod is evicted",
			 format_bytes((double)needed_bytes).text,
			 format_bytes((double)MAX(left_bytes, 0)).text, session->request->scratch);
}

static int prepare_file(struct heap_session *session, struct error *err)
{
	const char *directory = session->request->scratch;
	if (*directory != '/' || strlen(directory) > TARGET_TMPDIR_MAX_PARENT_BYTES ||
	    strpbrk(directory, "\"%\n"))
		return error_set(
			err, ERROR_USAGE, "give the folder as the JVM sees it, such as /data",
			"--scratch takes a whole path of %d bytes at most, without \" or %%",
			TARGET_TMPDIR_MAX_PARENT_BYTES);
	helper_call(&session->target.helper, HELPER_TMPDIR_REMOVE_STALE, directory);
	if (target_tmpdir_create(&session->tmpdir, &session->target, directory) < 0)
		return error_from_errno(
			err, "give a folder that the JVM can write in, as the JVM sees it",
			"cannot make a folder in %s", directory);
	struct free_space space = target_tmpdir_space(&session->target, directory);
	int64_t needed_bytes =
		FILE_BASE_BYTES + FILE_BYTES_PER_HEAP_BYTE * session->estimate.used_bytes;
	if (space.is_memory)
		space.free_bytes =
			MIN(space.free_bytes, cgroup_headroom_bytes(&session->target.cgroup));
	if (space.free_bytes >= needed_bytes)
		return check_pod_storage(session, needed_bytes, err);
	return error_set(err, ERROR_LIMIT, "give --scratch a larger folder, on a disk",
			 "the dump may need %s, and %s has space for %s",
			 format_bytes((double)needed_bytes).text, directory,
			 format_bytes((double)MAX(space.free_bytes, 0)).text);
}

int dump_prepare(struct heap_session *session, struct error *err)
{
	if (session->request->scratch)
		return prepare_file(session, err);
	if (heap_session_call(session, "help GC.heap_dump", HELP_TIMEOUT_NS, err) < 0)
		return -1;
	size_t length;
	const char *help = attach_reply(&session->attach, &length);
	if (!strstr(help, "-overwrite"))
		return error_set(err, ERROR_UNSUPPORTED, NEXT_SCRATCH,
				 "this JDK can write a heap dump only to a plain file, with every "
				 "secret in it");
	session->estimate.is_split =
		strstr(help, "-parallel"); /* which came with the segment files */

	/*
	 * The JVM opens the second FIFO while it is paused, and would wait for ever if both of our
	 * processes had been killed by then. A path through /proc goes when the envoy does.
	 */
	if (session->estimate.is_split && !target_sees_us(&session->target))
		return error_set(err, ERROR_UNSUPPORTED,
				 "run jdiag in the JVM's PID namespace (kubectl debug --target, "
				 "nsenter -p), or " NEXT_SCRATCH,
				 "from outside its PID namespace, this JDK cannot safely be given "
				 "a pipe for its heap");
	for (size_t i = 0; i < COUNT_OF(target_tmpdir_parents); i++)
		if (target_tmpdir_create(&session->tmpdir, &session->target,
					 target_tmpdir_parents[i]) == 0)
			return 0;
	return error_from_errno(err, NEXT_SCRATCH,
				"cannot make a folder for a pipe in the JVM's /dev/shm or /tmp");
}

/* Its status is 0 whatever has happened. */
static int check_answer(const struct heap_session *session, struct error *err)
{
	size_t length;
	const char *reply = attach_reply(&session->attach, &length);
	if (strstr(reply, "Heap dump file created"))
		return 0;
	if (strstr(reply, "No space left"))
		return error_set(err, ERROR_LIMIT, "give --scratch a larger folder",
				 "the JVM's disk ran full");
	return error_set(err, ERROR_SYSTEM,
			 session->request->scratch ? "check that it can write there" : NEXT_SCRATCH,
			 "the JVM could not write its heap dump");
}

static int keep_lease(struct heap_session *session, bool at_once, struct error *err)
{
	int64_t now_ns = clock_monotonic_ns();
	if (!at_once && now_ns - session->renewed_ns < RENEW_NS)
		return 0;
	session->renewed_ns = now_ns;
	watchdog_renew(&session->watchdog);
	if (helper_call(&session->target.helper, HELPER_TMPDIR_RENEW_LEASE, NULL) != 0)
		return error_set(err, ERROR_TIMEOUT,
				 "try again, with a faster disk or more CPU for jdiag",
				 "jdiag was held up for more than %d s, so the JVM was let go and "
				 "the dump is lost",
				 TMPDIR_LEASE_MS / 1000);
	if (session->attach.state == ATTACH_ANSWERED ||
	    now_ns - session->attach.started_ns < session->estimate.max_pause_ns)
		return 0;
	return error_set(err, ERROR_TIMEOUT,
			 session->request->pod.liveness_ns
				 ? "use --histogram: the liveness probe leaves little more time"
				 : "allow more with --max-pause, or use --histogram",
			 "the dump took more than %s, so the JVM was let go",
			 format_time((double)session->estimate.max_pause_ns).text);
}

static int drain_header(struct heap_session *session, void *bytes, size_t count, struct error *err)
{
	ssize_t got;
	while (session->header_fd >= 0 && (got = read(session->header_fd, bytes, count)) > 0)
		if (sink_write(session->header_sink, bytes, (size_t)got, err) < 0)
			return -1;
	return 0;
}

/* We hold both ends of the pipes, so the end is when the JVM has answered and they are empty. */
static ssize_t read_piped(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct heap_session *session = (struct heap_session *)source;
	for (;;) {
		struct poll_set polls = {.until_ns =
						 clock_monotonic_ns() +
						 MIN(RENEW_NS, session->estimate.max_pause_ns / 4)};
		poll_set_add_fd(&polls, session->heap_fd);
		poll_set_add_fd(&polls, session->header_fd);
		int answered = heap_session_wait(session, &polls, err);
		if (answered < 0 || keep_lease(session, false, err) < 0 ||
		    drain_header(session, bytes, count, err) < 0)
			return -1;
		ssize_t got = read(session->heap_fd, bytes, count);
		if (got > 0)
			return got;
		if (answered)
			return keep_lease(session, true, err) < 0 ? -1 : check_answer(session, err);
	}
}

static struct source *begin_piped(struct heap_session *session, const char *options,
				  struct error *err)
{
	struct target *target = &session->target;
	bool is_split = session->estimate.is_split;
	session->heap_fd = helper_call_for_fd(&target->helper, HELPER_TMPDIR_CREATE_FIFO,
					      is_split ? SEGMENT_FILE : DUMP_FILE);
	if (is_split)
		session->header_fd =
			helper_call_for_fd(&target->helper, HELPER_TMPDIR_CREATE_FIFO, DUMP_FILE);
	char shared_path[FD_SHARE_PATH_BYTES], command[512];
	bool is_shared =
		fd_share_with_target(target, session->tmpdir.fd, SHARED_FD_NUMBER, shared_path);
	if (session->heap_fd < 0 || (is_split && (session->header_fd < 0 || !is_shared))) {
		error_from_errno(err, NEXT_SCRATCH, "cannot make a pipe for the JVM");
		return NULL;
	}
	if (watchdog_renew(&session->watchdog) < 0) {
		error_from_errno(err, "raise ulimit -i", "cannot start a timer for the dump");
		return NULL;
	}
	snprintf(command, sizeof command, "GC.heap_dump %s-overwrite %s%s/" DUMP_FILE, options,
		 is_split ? "-parallel=1 " : "", is_shared ? shared_path : session->tmpdir.path);
	attach_end(&session->attach);
	attach_begin(&session->attach, "jcmd", command, "", "");
	session->took_ns = 0;
	session->piped.read = read_piped;
	return &session->piped;
}

struct source *heap_begin_dump(struct heap_session *session, struct sink *header_sink,
			       struct error *err)
{
	const char *options = session->estimate.collects ? "" : "-all ";
	session->header_sink = header_sink;
	if (!session->request->scratch)
		return begin_piped(session, options, err);

	char command[512];
	snprintf(command, sizeof command, "GC.heap_dump %s\"%s/" DUMP_FILE "\"", options,
		 session->tmpdir.path);
	if (heap_session_call(session, command, FILE_TIMEOUT_NS, err) < 0 ||
	    check_answer(session, err) < 0)
		return NULL;
	session->heap_fd =
		helper_call_for_fd(&session->target.helper, HELPER_TMPDIR_TAKE_FILE, DUMP_FILE);
	if (session->heap_fd < 0) {
		error_from_errno(err, NULL, "cannot open the dump that the JVM wrote");
		error_set_next(err, "it is not scrubbed: see that no " TMPDIR_PREFIX
				    "* is left in --scratch");
		return NULL;
	}
	target_tmpdir_remove(&session->tmpdir);
	session->file = source_of(NULL, 0, session->heap_fd);
	return &session->file.source;
}

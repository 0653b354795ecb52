#include "collectors/heap/dump.h"

#include <stdio.h>
#include <sys/param.h>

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

/* A dump has eight bytes for each reference and a header for each object; segments are copied once.
 */
#define FILE_BYTES_PER_HEAP_BYTE 3
#define FILE_BASE_BYTES (INT64_C(32) << 20)

#define NEXT_SCRATCH                                                                               \
	"use --scratch DIR to name a directory of the JVM where the unscrubbed dump may be "       \
	"stored briefly"

void heap_dump_init(struct heap_dump *dump, const struct heap_request *request,
		    const struct heap_estimate *estimate, struct target *target, struct jcmd *jcmd)
{
	*dump = (struct heap_dump){.request = request,
				   .estimate = estimate,
				   .target = target,
				   .jcmd = jcmd,
				   .heap_fd = -1,
				   .header_fd = -1};
}

void heap_dump_deinit(struct heap_dump *dump)
{
	target_tmpdir_remove(&dump->tmpdir);
	fd_close(&dump->heap_fd);
	fd_close(&dump->header_fd);
	fifo_reader_timeout_stop(&dump->timeout);
}

static int check_pod_storage(const struct heap_dump *dump, int64_t needed_bytes, struct error *err)
{
	int64_t left_bytes = dump->estimate->scratch_bytes;
	if (needed_bytes <= left_bytes)
		return 0;
	return error_set(
		err, ERROR_LIMIT, "give --scratch a directory on a persistent volume",
		"the dump may need %s, but the pod is evicted if more than %s is added to %s",
		format_bytes((double)needed_bytes).text, format_bytes((double)left_bytes).text,
		dump->request->scratch);
}

static int prepare_file(struct heap_dump *dump, struct error *err)
{
	const char *directory = dump->request->scratch;
	if (*directory != '/' || strlen(directory) > TARGET_TMPDIR_MAX_PARENT_BYTES ||
	    strpbrk(directory, "\"%\n"))
		return error_set(
			err, ERROR_USAGE, "give the directory as the JVM sees it, such as /data",
			"--scratch takes an absolute path of %d bytes at most, without \" or %%",
			TARGET_TMPDIR_MAX_PARENT_BYTES);
	helper_call(&dump->target->helper, HELPER_TMPDIR_REMOVE_STALE, directory);
	if (target_tmpdir_create(&dump->tmpdir, dump->target, directory) < 0)
		return error_from_errno(
			err, "give a directory that the JVM can write to, as the JVM sees it",
			"cannot create a directory in %s", directory);
	struct free_space space = target_tmpdir_space(dump->target, directory);
	int64_t needed_bytes =
		FILE_BASE_BYTES + FILE_BYTES_PER_HEAP_BYTE * dump->estimate->used_bytes;
	if (space.is_memory)
		space.free_bytes =
			MIN(space.free_bytes, cgroup_headroom_bytes(&dump->target->cgroup));
	if (space.free_bytes >= needed_bytes)
		return check_pod_storage(dump, needed_bytes, err);
	return error_set(err, ERROR_LIMIT, "give --scratch a larger directory, on a disk",
			 "the dump may need %s, and %s has space for %s",
			 format_bytes((double)needed_bytes).text, directory,
			 format_bytes((double)MAX(space.free_bytes, 0)).text);
}

int heap_dump_prepare(struct heap_dump *dump, struct error *err)
{
	/* A dump to a file has a long timeout, so first see whether a full JVM answers at all. */
	if ((!dump->request->scratch || dump->jcmd->is_heap_full) &&
	    jcmd_run(dump->jcmd, "help GC.heap_dump", HELP_TIMEOUT_NS, dump->request->stop_fd,
		     err) < 0)
		return -1;
	if (dump->request->scratch)
		return prepare_file(dump, err);
	size_t length;
	const char *help = attach_reply(&dump->jcmd->call, &length);
	if (!strstr(help, "-overwrite"))
		return error_set(err, ERROR_UNSUPPORTED, NEXT_SCRATCH,
				 "this JDK can write a heap dump only to a regular file, which "
				 "contains every secret");
	dump->is_split = strstr(help, "-parallel"); /* added together with the segment files */

	/*
	 * The JVM opens the second FIFO while it is paused, and would wait forever if both of our
	 * processes had been killed by then. A path through /proc disappears with the helper
	 * process.
	 */
	if (dump->is_split && !target_sees_us(dump->target))
		return error_set(err, ERROR_UNSUPPORTED,
				 "run jdiag in the JVM's PID namespace (kubectl debug --target, "
				 "nsenter -p), or " NEXT_SCRATCH,
				 "from outside its PID namespace, this JDK cannot safely be given "
				 "a pipe for its heap");
	for (size_t i = 0; i < COUNT_OF(target_tmpdir_parents); i++)
		if (target_tmpdir_create(&dump->tmpdir, dump->target, target_tmpdir_parents[i]) ==
		    0)
			return 0;
	return error_from_errno(
		err, NEXT_SCRATCH,
		"cannot create a directory for a pipe in the JVM's /dev/shm or /tmp");
}

/* The reply's status is 0 even for a failure. */
static int check_answer(const struct heap_dump *dump, struct error *err)
{
	size_t length;
	const char *reply = attach_reply(&dump->jcmd->call, &length);
	if (strstr(reply, "Heap dump file created"))
		return 0;
	if (strstr(reply, "No space left"))
		return error_set(err, ERROR_LIMIT, "give --scratch a larger directory",
				 "the JVM's disk is full");
	return error_set(err, ERROR_SYSTEM,
			 dump->request->scratch ? "check that it can write there" : NEXT_SCRATCH,
			 "the JVM could not write its heap dump");
}

static int keep_lease(struct heap_dump *dump, bool at_once, struct error *err)
{
	int64_t now_ns = clock_monotonic_ns();
	if (!at_once && now_ns - dump->renewed_ns < RENEW_NS)
		return 0;
	dump->renewed_ns = now_ns;
	fifo_reader_timeout_renew(&dump->timeout);
	if (helper_call(&dump->target->helper, HELPER_TMPDIR_RENEW_LEASE, NULL) != 0)
		return error_set(err, ERROR_TIMEOUT,
				 "try again, with a faster disk or more CPU for jdiag",
				 "jdiag made no progress for more than %d s, so it aborted the "
				 "dump to let the JVM continue",
				 TMPDIR_LEASE_MS / 1000);
	if (dump->jcmd->call.state == ATTACH_ANSWERED ||
	    now_ns - dump->jcmd->call.started_ns < dump->estimate->max_pause_ns)
		return 0;
	return error_set(err, ERROR_TIMEOUT,
			 dump->request->pod.liveness_ns
				 ? "use --histogram: the liveness probe leaves little more time"
				 : "allow more with --max-pause, or use --histogram",
			 "the dump took more than %s, so jdiag aborted it to let the JVM continue",
			 format_time((double)dump->estimate->max_pause_ns).text);
}

static int drain_header(struct heap_dump *dump, void *bytes, size_t count, struct error *err)
{
	ssize_t got;
	while (dump->header_fd >= 0 && (got = read(dump->header_fd, bytes, count)) > 0)
		if (sink_write(dump->header_sink, bytes, (size_t)got, err) < 0)
			return -1;
	return 0;
}

/* We hold both ends of the pipes, so there is no EOF. The dump ends when the JVM has answered and
 * they are empty. */
static ssize_t read_piped(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct heap_dump *dump = (struct heap_dump *)source;
	for (;;) {
		struct poll_set polls = {.until_ns =
						 clock_monotonic_ns() +
						 MIN(RENEW_NS, dump->estimate->max_pause_ns / 4)};
		poll_set_add_fd(&polls, dump->heap_fd);
		poll_set_add_fd(&polls, dump->header_fd);
		int answered = jcmd_wait(dump->jcmd, &polls, dump->request->stop_fd, err);
		if (answered < 0 || keep_lease(dump, false, err) < 0 ||
		    drain_header(dump, bytes, count, err) < 0)
			return -1;
		ssize_t got = read(dump->heap_fd, bytes, count);
		if (got > 0)
			return got;
		if (answered)
			return keep_lease(dump, true, err) < 0 ? -1 : check_answer(dump, err);
	}
}

static struct source *begin_piped(struct heap_dump *dump, const char *options, struct error *err)
{
	struct target *target = dump->target;
	bool is_split = dump->is_split;
	dump->heap_fd = helper_call_for_fd(&target->helper, HELPER_TMPDIR_CREATE_FIFO,
					   is_split ? SEGMENT_FILE : DUMP_FILE);
	if (is_split)
		dump->header_fd =
			helper_call_for_fd(&target->helper, HELPER_TMPDIR_CREATE_FIFO, DUMP_FILE);
	char shared_path[FD_SHARE_PATH_BYTES], command[512];
	bool is_shared =
		fd_share_with_target(target, dump->tmpdir.fd, SHARED_FD_NUMBER, shared_path);
	if (dump->heap_fd < 0 || (is_split && (dump->header_fd < 0 || !is_shared))) {
		error_from_errno(err, NEXT_SCRATCH, "cannot create a pipe for the JVM");
		return NULL;
	}
	if (fifo_reader_timeout_renew(&dump->timeout) < 0) {
		error_from_errno(err, "raise ulimit -i", "cannot start a timer for the dump");
		return NULL;
	}
	snprintf(command, sizeof command, "GC.heap_dump %s-overwrite %s%s/" DUMP_FILE, options,
		 is_split ? "-parallel=1 " : "", is_shared ? shared_path : dump->tmpdir.path);
	attach_submit_jcmd(&dump->jcmd->queue, &dump->jcmd->call, command);
	dump->piped.read = read_piped;
	return &dump->piped;
}

struct source *heap_dump_begin(struct heap_dump *dump, struct sink *header_sink, struct error *err)
{
	const char *options = dump->estimate->collects ? "" : "-all ";
	dump->header_sink = header_sink;
	if (!dump->request->scratch)
		return begin_piped(dump, options, err);

	char command[512];
	snprintf(command, sizeof command, "GC.heap_dump %s\"%s/" DUMP_FILE "\"", options,
		 dump->tmpdir.path);
	if (jcmd_run(dump->jcmd, command, FILE_TIMEOUT_NS, dump->request->stop_fd, err) < 0 ||
	    check_answer(dump, err) < 0)
		return NULL;
	dump->heap_fd =
		helper_call_for_fd(&dump->target->helper, HELPER_TMPDIR_TAKE_FILE, DUMP_FILE);
	if (dump->heap_fd < 0) {
		error_from_errno(err, NULL, "cannot open the dump that the JVM wrote");
		error_set_next(err, "it is not scrubbed: check that no " TMPDIR_PREFIX
				    "* is left in --scratch");
		return NULL;
	}
	target_tmpdir_remove(&dump->tmpdir);
	dump->file = source_of(NULL, 0, dump->heap_fd);
	return &dump->file.source;
}

/*
 * GC.heap_dump writes only to a path. With -overwrite that can be a FIFO. From JDK 22 the heap
 * itself goes to PATH.p0, to be appended later; a FIFO there is appended as if it were empty. JDK 8
 * seeks back in its file, so it needs a real one.
 */
#include <stdio.h>
#include <sys/param.h>

#include "collectors/heap/session.h"
#include "core/clock.h"
#include "core/figures.h"
#include "core/span.h"
#include "helper/tmpdir.h"
#include "target/fd_share.h"

#define DUMP_FILE "heap"
#define SEGMENT_FILE DUMP_FILE ".p0"
#define SHOWN_NUMBER 91

#define HELP_PATIENCE_NS (10 * NS_PER_SECOND)
#define FILE_PATIENCE_NS (3600 * NS_PER_SECOND)
#define RENEW_NS (ROOM_LEASE_MS * NS_PER_MS / 8)

/* A dump has eight bytes a reference and a head an object; segments are copied once. */
#define FILE_BYTES_PER_HEAP_BYTE 3
#define FILE_BASE_BYTES (INT64_C(32) << 20)

#define NEXT_SCRATCH                                                                               \
	"name a folder of the JVM's where the raw dump may lie for a moment: --scratch DIR"

static int check_pod_storage(const struct heap_visit *visit, int64_t needed_bytes,
			     struct error *err)
{
	int64_t limit_bytes = visit->request->pod.scratch_bytes;
	int64_t left_bytes =
		MIN(limit_bytes - visit->storage_used_bytes, visit->outlook.storage_bytes);
	if (!limit_bytes || needed_bytes <= left_bytes)
		return 0;
	return error_set(err, ERROR_LIMIT, "give --scratch a folder on a persistent volume",
			 "the dump may need %s, and with over %s more in %s the pod is evicted",
			 figure_bytes((double)needed_bytes).text,
			 figure_bytes((double)MAX(left_bytes, 0)).text, visit->request->scratch);
}

static int prepare_file(struct heap_visit *visit, struct error *err)
{
	const char *folder = visit->request->scratch;
	if (*folder != '/' || strlen(folder) > SCRATCH_MAX_FOLDER_BYTES || strpbrk(folder, "\"%\n"))
		return error_set(
			err, ERROR_USAGE, "give the folder as the JVM sees it, such as /data",
			"--scratch takes a whole path of %d bytes at most, without \" or %%",
			SCRATCH_MAX_FOLDER_BYTES);
	envoy_ask(&visit->target.envoy, ENVOY_SWEEP, folder);
	if (scratch_make(&visit->scratch, &visit->target, folder) < 0)
		return error_from_errno(
			err, "give a folder that the JVM can write in, as the JVM sees it",
			"cannot make a folder in %s", folder);
	struct space space = scratch_space(&visit->target, folder);
	int64_t needed_bytes =
		FILE_BASE_BYTES + FILE_BYTES_PER_HEAP_BYTE * visit->outlook.used_bytes;
	if (space.is_memory)
		space.free_bytes =
			MIN(space.free_bytes, cgroup_headroom_bytes(&visit->target.cgroup));
	if (space.free_bytes >= needed_bytes)
		return check_pod_storage(visit, needed_bytes, err);
	return error_set(err, ERROR_LIMIT, "give --scratch a larger folder, on a disk",
			 "the dump may need %s, and %s has space for %s",
			 figure_bytes((double)needed_bytes).text, folder,
			 figure_bytes((double)MAX(space.free_bytes, 0)).text);
}

int dump_prepare(struct heap_visit *visit, struct error *err)
{
	if (visit->request->scratch)
		return prepare_file(visit, err);
	if (visit_call(visit, "help GC.heap_dump", HELP_PATIENCE_NS, err) < 0)
		return -1;
	size_t length;
	const char *help = attach_reply(&visit->attach, &length);
	if (!strstr(help, "-overwrite"))
		return error_set(err, ERROR_UNSUPPORTED, NEXT_SCRATCH,
				 "this JDK can write a heap dump only to a plain file, with every "
				 "secret in it");
	visit->outlook.is_split = strstr(help, "-parallel"); /* which came with the segment files */

	/*
	 * The JVM opens the second FIFO while it is paused, and would wait for ever if both of our
	 * processes had been killed by then. A path through /proc goes when the envoy does.
	 */
	if (visit->outlook.is_split && !target_sees_us(&visit->target))
		return error_set(err, ERROR_UNSUPPORTED,
				 "run jdiag in the JVM's PID namespace (kubectl debug --target, "
				 "nsenter -p), or " NEXT_SCRATCH,
				 "from outside its PID namespace, this JDK cannot safely be given "
				 "a pipe for its heap");
	for (size_t i = 0; i < COUNT_OF(scratch_folders); i++)
		if (scratch_make(&visit->scratch, &visit->target, scratch_folders[i]) == 0)
			return 0;
	return error_from_errno(err, NEXT_SCRATCH,
				"cannot make a folder for a pipe in the JVM's /dev/shm or /tmp");
}

/* Its status is 0 whatever has happened. */
static int check_answer(const struct heap_visit *visit, struct error *err)
{
	size_t length;
	const char *reply = attach_reply(&visit->attach, &length);
	if (strstr(reply, "Heap dump file created"))
		return 0;
	if (strstr(reply, "No space left"))
		return error_set(err, ERROR_LIMIT, "give --scratch a larger folder",
				 "the JVM's disk ran full");
	return error_set(err, ERROR_SYSTEM,
			 visit->request->scratch ? "check that it can write there" : NEXT_SCRATCH,
			 "the JVM could not write its heap dump");
}

static int keep_lease(struct heap_visit *visit, bool at_once, struct error *err)
{
	int64_t now_ns = clock_monotonic_ns();
	if (!at_once && now_ns - visit->renewed_ns < RENEW_NS)
		return 0;
	visit->renewed_ns = now_ns;
	watchdog_renew(&visit->watchdog);
	if (envoy_ask(&visit->target.envoy, ENVOY_ROOM_RENEW, NULL) != 0)
		return error_set(err, ERROR_TIMEOUT,
				 "try again, with a faster disk or more CPU for jdiag",
				 "jdiag was held up for more than %d s, so the JVM was let go and "
				 "the dump is lost",
				 ROOM_LEASE_MS / 1000);
	if (visit->attach.state == ATTACH_ANSWERED ||
	    now_ns - visit->attach.began_ns < visit->outlook.max_pause_ns)
		return 0;
	return error_set(err, ERROR_TIMEOUT,
			 visit->request->pod.liveness_ns
				 ? "use --histogram: the liveness probe leaves little more time"
				 : "allow more with --max-pause, or use --histogram",
			 "the dump took more than %s, so the JVM was let go",
			 figure_time((double)visit->outlook.max_pause_ns).text);
}

static int drain_aside(struct heap_visit *visit, void *bytes, size_t count, struct error *err)
{
	ssize_t got;
	while (visit->aside_fd >= 0 && (got = read(visit->aside_fd, bytes, count)) > 0)
		if (sink_write(visit->aside, bytes, (size_t)got, err) < 0)
			return -1;
	return 0;
}

/* We hold both ends of the pipes, so the end is when the JVM has answered and they are empty. */
static ssize_t read_piped(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct heap_visit *visit = (struct heap_visit *)source;
	for (;;) {
		struct waiting waiting = {.until_ns =
						  clock_monotonic_ns() +
						  MIN(RENEW_NS, visit->outlook.max_pause_ns / 4)};
		waiting_for(&waiting, visit->heap_fd);
		waiting_for(&waiting, visit->aside_fd);
		int answered = visit_wait(visit, &waiting, err);
		if (answered < 0 || keep_lease(visit, false, err) < 0 ||
		    drain_aside(visit, bytes, count, err) < 0)
			return -1;
		ssize_t got = read(visit->heap_fd, bytes, count);
		if (got > 0)
			return got;
		if (answered)
			return keep_lease(visit, true, err) < 0 ? -1 : check_answer(visit, err);
	}
}

static struct source *begin_piped(struct heap_visit *visit, const char *options, struct error *err)
{
	struct target *target = &visit->target;
	bool is_split = visit->outlook.is_split;
	visit->heap_fd =
		envoy_fetch(&target->envoy, ENVOY_ROOM_PIPE, is_split ? SEGMENT_FILE : DUMP_FILE);
	if (is_split)
		visit->aside_fd = envoy_fetch(&target->envoy, ENVOY_ROOM_PIPE, DUMP_FILE);
	char shown[SHOWN_PATH_BYTES], command[512];
	bool is_shown = showing_begin(target, visit->scratch.fd, SHOWN_NUMBER, shown);
	if (visit->heap_fd < 0 || (is_split && (visit->aside_fd < 0 || !is_shown))) {
		error_from_errno(err, NEXT_SCRATCH, "cannot make a pipe for the JVM");
		return NULL;
	}
	if (watchdog_renew(&visit->watchdog) < 0) {
		error_from_errno(err, "raise ulimit -i", "cannot start a timer for the dump");
		return NULL;
	}
	snprintf(command, sizeof command, "GC.heap_dump %s-overwrite %s%s/" DUMP_FILE, options,
		 is_split ? "-parallel=1 " : "", is_shown ? shown : visit->scratch.path);
	attach_end(&visit->attach);
	attach_begin(&visit->attach, "jcmd", command, "", "");
	visit->took_ns = 0;
	visit->piped.read = read_piped;
	return &visit->piped;
}

struct source *heap_begin_dump(struct heap_visit *visit, struct sink *aside, struct error *err)
{
	const char *options = visit->outlook.collects ? "" : "-all ";
	visit->aside = aside;
	if (!visit->request->scratch)
		return begin_piped(visit, options, err);

	char command[512];
	snprintf(command, sizeof command, "GC.heap_dump %s\"%s/" DUMP_FILE "\"", options,
		 visit->scratch.path);
	if (visit_call(visit, command, FILE_PATIENCE_NS, err) < 0 || check_answer(visit, err) < 0)
		return NULL;
	visit->heap_fd = envoy_fetch(&visit->target.envoy, ENVOY_ROOM_TAKE, DUMP_FILE);
	if (visit->heap_fd < 0) {
		error_from_errno(err, NULL, "cannot open the dump that the JVM wrote");
		error_advise(err, "it is not scrubbed: see that no " ROOM_PREFIX
				  "* is left in --scratch");
		return NULL;
	}
	scratch_clear(&visit->scratch);
	visit->file = source_of(NULL, 0, visit->heap_fd);
	return &visit->file.source;
}

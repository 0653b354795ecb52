#include "collectors/dumps/virtual.h"

#include <stdio.h>
#include <string.h>

#include "collectors/attach/showing.h"
#include "collectors/target/classes.h"
#include "collectors/target/spare.h"
#include "formats/threaddump/threaddump.h"

/* The file's pages count against the memory of the JVM, which writes them. */
#define HEADROOM_BYTES (INT64_C(128) << 20)
#define LIST_MAX_BYTES ((size_t)192 << 20)
#define UNLOADED_FEW 10
#define UNLOADED_MANY 1000
#define UNLOADED_RARELY_NS (10 * NS_PER_SECOND)
#define SHOWN_NUMBER 90
#define SCHEDULER_HELPER "\"VirtualThread-"

bool virtual_threads_in_use(struct run *run, const char *dump, size_t length)
{
	/* From JDK 24 the scheduler has a helper that never exits. Before, idle carriers go. */
	int major = run->target.version.major;
	if (memmem(dump, length, SCHEDULER_HELPER, strlen(SCHEDULER_HELPER)))
		return true;
	return major >= 21 && major < 24 && classes_has_initialised_virtual_thread(&run->target);
}

/*
 * Thread.dump_to_file keeps bare Method pointers from a thread's stack while the thread runs on,
 * and crashes the JVM if their class is unloaded meanwhile (seen on 21.0.10; the code of 25 does
 * the same). That takes classes that live for moments, and a JVM that has those unloads many.
 */
static bool may_have_short_lived_classes(const struct target *target)
{
	int64_t unloaded = perfdata_read_number(&target->perfdata, "java.cls.unloadedClasses");
	return unloaded < 0 || unloaded >= UNLOADED_MANY ||
	       (unloaded >= UNLOADED_FEW && unloaded > target->stat.age_ns / UNLOADED_RARELY_NS);
}

int virtual_threads_request(struct run *run, struct error *err)
{
	if (may_have_short_lived_classes(&run->target))
		return error_set(
			err, ERROR_UNSUPPORTED,
			"at that risk, run jcmd PID Thread.dump_to_file, and give its file to "
			"jdiag report",
			"listing them can crash a JVM that unloads classes, as this one may");
	if (spare_heap_is_gone(&run->target.perfdata))
		return error_set(err, ERROR_MEMORY, NULL,
				 "the JVM's heap is too full to list them");
	if (cgroup_headroom_bytes(&run->target.cgroup) < HEADROOM_BYTES)
		return error_set(err, ERROR_MEMORY, NULL,
				 "the JVM is too close to its memory limit to list them");
	char path[SHOWN_PATH_BYTES], command[SHOWN_PATH_BYTES + 64];
	AUTO_FD int file = showing_create("jdiag-threads", false);
	if (file < 0 || !showing_begin(&run->target, file, SHOWN_NUMBER, path))
		return error_set(err, ERROR_UNSUPPORTED,
				 "run jdiag in the JVM's PID namespace (kubectl debug --target)",
				 "from here the JVM could only write them to its disk, unredacted");
	snprintf(command, sizeof command, "Thread.dump_to_file -overwrite -format=json %s", path);
	attach_begin(&run->attach, "jcmd", command, "", "");
	return fd_take(&file);
}

int virtual_threads_read(struct run *run, int file, struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	if (buffer_read_all(&text, file, LIST_MAX_BYTES, err) < 0)
		return -1;
	if (!text.length)
		return error_set(err, ERROR_SYSTEM, NULL,
				 "the JVM could not write its list of them");
	int result = threaddump_add_virtual_threads(text.data, text.length, run->raw, err);
	explicit_bzero(text.data, text.length);

	/* The JVM's own search for deadlocks leaves them out. */
	struct dump *dump = model_last_dump(run->model);
	return result < 0 || !dump ? result : model_find_deadlocks(run->model, dump, err);
}

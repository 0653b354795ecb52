#include "collectors/jfr/preflight.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/sink.h"
#include "core/span.h"
#include "target/actions.h"
#include "target/fd_share.h"

/*
 * JFR's buffers hold 10 MiB of events. Stacks come on top: at worst each of 400 samples a second
 * has one of its own, of 64 frames. Events for TLABs cannot be throttled.
 */
#define BASE_BYTES (INT64_C(24) << 20)
#define BYTES_PER_SECOND (INT64_C(256) << 10)
#define TLAB_FACTOR 2

/* Its classes, threads and buffers take about 40 MB. Stacks are in memory, and then in the file. */
#define STARTING_BYTES (INT64_C(64) << 20)
#define COPIES_IN_MEMORY 2

#define TLAB_SWITCH " control=\"tlab\">false"
#define TMPDIR_OPTION "-Djava.io.tmpdir="

extern const unsigned char jfr_settings[];
extern const size_t jfr_settings_size;

struct jfr_preflight jfr_preflight_make(const struct target *target, int64_t duration_ns)
{
	bool tlabs = !target_has(target, FEATURE_JFR_ALLOCATION_SAMPLE);
	return (struct jfr_preflight){BASE_BYTES + duration_ns / NS_PER_SECOND * BYTES_PER_SECOND *
							   (tlabs ? TLAB_FACTOR : 1),
				      tlabs};
}

int jfr_preflight_check_space(const struct jfr_preflight *preflight, struct target *target,
			      const char *directory, const char *what, struct error *why_not)
{
	int64_t free_bytes = target_tmpdir_space(target, directory).free_bytes;
	if (free_bytes >= preflight->file_bytes)
		return 0;
	const char *next =
		"give the JVM more space there, or record for less time; the agent needs none";
	if (free_bytes < 0)
		return error_set(why_not, ERROR_SYSTEM, next,
				 "not started: the free space in %s is not known, and JFR aborts a "
				 "JVM whose disk is full",
				 what);
	return error_set(why_not, ERROR_LIMIT, next,
			 "not started: %s has %" PRId64
			 " MiB of free space, this recording may need %" PRId64
			 " MiB, and JFR aborts a JVM whose disk is full",
			 what, free_bytes >> 20, preflight->file_bytes >> 20);
}

/* The counters have the options from the environment too, but split at every space. */
static void find_java_tmpdir(const struct target *target, char directory[PATH_MAX])
{
	snprintf(directory, PATH_MAX, "/tmp");
	for (struct span rest = span_of(perfdata_text(&target->perfdata, "java.rt.vmArgs"));
	     !span_is_empty(rest);) {
		struct span option = span_take_until(&rest, ' ');
		if (span_take(&option, TMPDIR_OPTION "/"))
			snprintf(directory, PATH_MAX, "/%.*s", (int)span_length(option), option.at);
	}
	for (const char *option = NULL;
	     (option = command_line_next(&target->command_line, option));)
		if (span_starts_with(span_of(option), TMPDIR_OPTION "/"))
			snprintf(directory, PATH_MAX, "%s", option + strlen(TMPDIR_OPTION));
}

int jfr_preflight_check(const struct jfr_preflight *preflight, struct target *target,
			unsigned heap_shortages, struct error *why_not)
{
	int64_t headroom_bytes = cgroup_headroom_bytes(&target->cgroup);
	int64_t needed_bytes = STARTING_BYTES + COPIES_IN_MEMORY * preflight->file_bytes;
	if (headroom_bytes < needed_bytes)
		return error_set(
			why_not, ERROR_MEMORY, "raise the memory limit, or record for less time",
			"not started: the JVM is %" PRId64
			" MiB below its memory limit, and this recording may need %" PRId64 " MiB",
			MAX(headroom_bytes, 0) >> 20, needed_bytes >> 20);
	struct target_probe probe = probe_with_heap_result(target, heap_shortages);
	if (actions_check(&probe, ACTION_JFR, true, why_not) < 0)
		return error_prefix(why_not, "not started");
	if (heap_shortages & HEAP_TOO_FULL_FOR_JFR)
		return error_set(why_not, ERROR_MEMORY,
				 "run without --jfr; the agent needs almost no heap",
				 "not started: the JVM has less than %d MiB of free heap, and JFR "
				 "could cause an OutOfMemoryError",
				 HEAP_HEADROOM_JFR_MIB);

	/* If another recording starts, JFR moves ours to its repository, which is in that
	 * directory. */
	char directory[PATH_MAX];
	find_java_tmpdir(target, directory);
	return jfr_preflight_check_space(preflight, target, directory,
					 "the JVM's temporary directory", why_not);
}

static int put_settings(const struct jfr_preflight *preflight, struct target *target,
			const char *name, struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	struct span rest = span_over(jfr_settings, jfr_settings_size);
	for (const char *at; (at = span_search(rest, TLAB_SWITCH));
	     rest.at = at + strlen(TLAB_SWITCH))
		buffer_printf(&text, "%.*s>%s", (int)(at - rest.at), rest.at,
			      preflight->records_tlabs ? "true" : "false");
	buffer_append(&text, rest.at, span_length(rest));

	AUTO_FD int fd = fd_share_create_memfd("jdiag-settings", false);
	struct fd_sink sink = sink_to_fd(fd, "the settings for JFR");
	if (sink_drain(&sink.sink, &text, err) < 0)
		return -1;
	if (helper_call_with_fd(&target->helper, HELPER_TMPDIR_WRITE_FILE, name, 0, fd) < 0)
		return error_from_errno(err, NULL, "cannot give the JVM the settings for JFR");
	return 0;
}

int jfr_preflight_prepare_dir(const struct jfr_preflight *preflight, struct target *target,
			      const char *settings, struct target_tmpdir *tmpdir,
			      struct error *why_not)
{
	for (size_t i = 0; i < COUNT_OF(target_tmpdir_parents); i++) {
		const char *directory = target_tmpdir_parents[i];
		if (target_tmpdir_space(target, directory).free_bytes >= preflight->file_bytes &&
		    target_tmpdir_create(tmpdir, target, directory) == 0)
			return put_settings(preflight, target, settings, why_not);
	}
	return error_set(why_not, ERROR_LIMIT,
			 "give the JVM a larger /dev/shm or /tmp, or record for less time",
			 "not started: this recording may need %" PRId64
			 " MiB, and the JVM cannot write that much in /dev/shm or in /tmp",
			 preflight->file_bytes >> 20);
}

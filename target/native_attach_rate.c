#include "target/native_attach_rate.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/text.h"

#define MEASURE_NS (200 * NS_PER_MS)

/* Every JVM ends a few threads while it starts. */
#define ENDED_AT_START 8

/* Name prefixes of libraries that never call into a JVM. */
static const char *const system_libraries[] = {
	"ld-",	      "libc.",	   "libc-",	  "libdl",	 "libm.",	"libm-",
	"libpthread", "librt",	   "libz.",	  "libgcc_s",	 "libstdc++",	"libnuma",
	"libnss_",    "libresolv", "libjemalloc", "libtcmalloc", "libmimalloc",
};

/* `directory` is that of libjava.so, including the last slash. */
static bool is_third_party(const struct target *target, const struct mapped_file *file,
			   const char *directory, size_t directory_length)
{
	const char *slash = strrchr(file->path, '/');
	if (!file->executable || !slash || strstr(file->path, "libjdiag") ||
	    strncmp(file->path, directory, directory_length) == 0 ||
	    (target->command_line.is_launcher && strcmp(slash, "/java") == 0))
		return false;
	for (size_t i = 0; i < COUNT_OF(system_libraries); i++)
		if (text_starts_with(slash + 1, system_libraries[i]))
			return false;
	return true;
}

static bool has_third_party_code(const struct target *target)
{
	const struct mapped_file *file = maps_find_library(&target->maps, "libjava.so");
	if (!file)
		return true;
	const char *directory = file->path;
	size_t directory_length = strlen(directory) - strlen("libjava.so");
	for (uint32_t i = 0; (file = maps_file(&target->maps, i)); i++)
		if (is_third_party(target, file, directory, directory_length))
			return true;
	return false;
}

struct native_attach_rate native_attach_rate_begin(const struct target *target)
{
	if (!target_has(target, FEATURE_VIRTUAL_THREADS) || !has_third_party_code(target))
		return (struct native_attach_rate){0};
	int64_t started = perfdata_read_number(&target->perfdata, "java.threads.started");
	int64_t live = perfdata_read_number(&target->perfdata, "java.threads.live");
	if (started < 0 || live < 0)
		return (struct native_attach_rate){.per_second = -1};

	/* The average over the JVM's life catches threads that come in bursts. */
	double ended = (double)(started - live) - ENDED_AT_START;
	double average = MAX(ended, 0) * 1e9 / (double)MAX(target->stat.age_ns, NS_PER_SECOND);
	return (struct native_attach_rate){average, clock_monotonic_ns(), started};
}

bool native_attach_rate_step(struct native_attach_rate *rate, const struct target *target,
			     struct poll_set *polls)
{
	if (!rate->started_ns)
		return false;
	if (clock_monotonic_ns() < rate->started_ns + MEASURE_NS) {
		poll_set_add_deadline(polls, rate->started_ns + MEASURE_NS);
		return true;
	}
	double started = (double)perfdata_read_number(&target->perfdata, "java.threads.started") -
			 (double)rate->threads_started;
	double elapsed_ns = (double)(clock_monotonic_ns() - rate->started_ns);
	rate->per_second = MAX(rate->per_second, started * 1e9 / elapsed_ns);
	rate->started_ns = 0;
	return false;
}

double native_attach_rate_run(const struct target *target)
{
	struct native_attach_rate rate = native_attach_rate_begin(target);
	for (;;) {
		struct poll_set polls = {.until_ns = INT64_MAX};
		if (!native_attach_rate_step(&rate, target, &polls))
			return rate.per_second;
		poll_set_wait(&polls);
	}
}

#include "target/native_attach_rate.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/text.h"

#define MEASURE_US 200000

/* Any JVM ends a few threads as it starts. */
#define ENDED_AT_START 8

/* Beginnings of the names of libraries that never call a JVM. */
static const char *const system_libraries[] = {
	"ld-",	      "libc.",	   "libc-",	  "libdl",	 "libm.",	"libm-",
	"libpthread", "librt",	   "libz.",	  "libgcc_s",	 "libstdc++",	"libnuma",
	"libnss_",    "libresolv", "libjemalloc", "libtcmalloc", "libmimalloc",
};

/* `folder` is that of libjava.so, with its last slash. */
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

double native_attach_rate_per_second(struct target *target)
{
	if (!has_third_party_code(target))
		return 0;
	const struct perfdata *counters = &target->perfdata;
	int64_t started = perfdata_read_number(counters, "java.threads.started");
	int64_t live = perfdata_read_number(counters, "java.threads.live");
	if (started < 0 || live < 0)
		return -1;
	usleep(MEASURE_US);
	double lately =
		(double)perfdata_read_number(counters, "java.threads.started") - (double)started;
	double ended = (double)(started - live) - ENDED_AT_START;
	return MAX(MAX(lately * 1e6 / MEASURE_US, 0),
		   ended * 1e9 / (double)MAX(target->stat.age_ns, NS_PER_SECOND));
}

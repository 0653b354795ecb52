#include "collectors/jfr/metaspace.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "core/text.h"

/* Starting JFR takes up to 7 MiB, of which 1 is class space. */
#define NEEDED_BYTES (INT64_C(16) << 20)
#define NEEDED_CLASS_BYTES (INT64_C(3) << 20)

/* -1 if `key` is not followed by a number of a plausible size. */
static int64_t number_after(const char *text, const char *key)
{
	const char *at = text ? strstr(text, key) : NULL;
	uint64_t number;
	if (at)
		at += strlen(key);
	return at && text_take_number(&at, 10, &number) && number < UINT64_C(1) << 48
		       ? (int64_t)number
		       : -1;
}

struct metaspace_limits metaspace_read_limits(const char *reply)
{
	return (struct metaspace_limits){
		MAX(number_after(reply, "-XX:MaxMetaspaceSize="), 0),
		MAX(number_after(reply, "-XX:CompressedClassSpaceSize="), 0)};
}

const char *metaspace_command(const struct target *target)
{
	return target_has(target, FEATURE_METASPACE_IN_HEAP_INFO) ? "GC.heap_info"
								  : "VM.metaspace basic";
}

/* The line is like "Metaspace       used 21K, committed 128K, reserved 1114112K". */
static int check(int64_t limit_bytes, const char *line, int64_t needed_bytes, const char *flag,
		 struct error *why_not)
{
	int64_t committed_kib = number_after(line, "committed ");
	if (!limit_bytes ||
	    (committed_kib >= 0 && limit_bytes - committed_kib * 1024 >= needed_bytes))
		return 0;
	if (committed_kib < 0)
		error_set(why_not, ERROR_UNSUPPORTED, NULL,
			  "not started: the JVM's metaspace is limited, and it does not say how "
			  "much is left");
	else
		error_set(why_not, ERROR_MEMORY, NULL,
			  "not started: the JVM has %" PRId64
			  " MiB of metaspace left, and JFR's classes could cause an "
			  "OutOfMemoryError with less than %" PRId64 " MiB",
			  MAX(limit_bytes - committed_kib * 1024, 0) >> 20, needed_bytes >> 20);
	return error_set_next(
		why_not, "run without --jfr, because the agent needs no metaspace; or raise -XX:%s",
		flag);
}

int metaspace_check_headroom(struct metaspace_limits limits, const char *reply,
			     struct error *why_not)
{
	const char *classes = strstr(reply, "class space  ");
	if (check(limits.all_bytes, strstr(reply, "Metaspace  "), NEEDED_BYTES, "MaxMetaspaceSize",
		  why_not) < 0)
		return -1;
	return classes ? check(limits.class_bytes, classes, NEEDED_CLASS_BYTES,
			       "CompressedClassSpaceSize", why_not)
		       : 0;
}

#include "target/heap_headroom.h"

#include <string.h>

/* Region-based collectors run out of memory with about 6% of the heap and a few regions unused. */
#define UNUSED_REGIONS_BYTES (3 << 20)
#define FULL_REGIONS_PERCENT 92
#define FULL_GENERATIONS_PERCENT 98
#define THREAD_MIN_FREE_BYTES (4 << 20)

/* G1 and ZGC give out their last regions. This allows for the unusable ends of the others. */
#define WASTED_PERCENT 2

/*
 * In early updates of JDK 8, AttachListener::init leaves the error pending, which is fatal. It is
 * uncertain which update mended that; this one is known to survive.
 */
#define JDK_8_SURVIVING_UPDATE 472

#define READINGS 16
#define READING_INTERVAL_NS (20 * NS_PER_MS)

/* HotSpot truncates a string counter at this length (PerfMaxStringConstLength). */
#define COUNTER_TEXT_BYTES 1024

struct heap_use {
	double limit_bytes, used_bytes;
	bool has_regions;
};

static struct heap_use heap_use_of(const struct perfdata *counters)
{
	double limit = (double)perfdata_number(counters, "sun.gc.generation.1.space.0.maxCapacity");
	double used = (double)perfdata_number(counters, "sun.gc.generation.1.space.0.used");
	double eden = (double)perfdata_number(counters, "sun.gc.generation.0.space.0.maxCapacity");

	/* If either generation may take the whole heap, eden's limit is the heap's, or almost 0. */
	if (limit <= 0 || eden < 1024 || (eden > limit - 1024 && eden < limit + 1024))
		return (struct heap_use){limit, used, true};
	limit += (double)perfdata_number(counters, "sun.gc.generation.0.space.0.capacity");
	used += (double)perfdata_number(counters, "sun.gc.generation.0.space.0.used");
	return (struct heap_use){limit, used, false};
}

static bool is_full(struct heap_use heap)
{
	double full_bytes = heap.has_regions ? heap.limit_bytes * FULL_REGIONS_PERCENT / 100 -
						       UNUSED_REGIONS_BYTES
					     : heap.limit_bytes * FULL_GENERATIONS_PERCENT / 100;
	return heap.limit_bytes > 0 && heap.used_bytes >= full_bytes;
}

static bool has_option(struct target *target, const char *text)
{
	const struct buffer *options = &target->command_line.options;
	return strstr(perfdata_text(&target->perfdata, "java.rt.vmArgs"), text) ||
	       strstr(perfdata_text(&target->perfdata, "java.rt.vmFlags"), text) ||
	       memmem(buffer_text(options), options->length, text, strlen(text));
}

/* Whether -XX:OnOutOfMemoryError=COMMAND may be set. The command is usually a kill. */
static bool may_run_command_on_oom(struct target *target)
{
	uint64_t flag = vmstructs_flag_address(target_vmstructs(target), &target->memory,
					       "OnOutOfMemoryError");
	char first = 0;
	if (flag)
		return memory_read(&target->memory, memory_word(&target->memory, flag), &first,
				   1) &&
		       first;

	const char *arguments = perfdata_text(&target->perfdata, "java.rt.vmArgs");
	bool is_list_complete =
		strlen(arguments) < COUNTER_TEXT_BYTES - 1 ||
		(target->command_line.is_launcher && !target->command_line.has_option_files);
	return !is_list_complete || has_option(target, "OnOutOfMemoryError=");
}

/* The agents jvmkill and jvmquake kill the JVM at JVMTI's ResourceExhausted event. */
static bool may_die_of_oom(struct target *target)
{
	return target_flag(target, "ExitOnOutOfMemoryError") == TRISTATE_YES ||
	       target_flag(target, "CrashOnOutOfMemoryError") == TRISTATE_YES ||
	       may_run_command_on_oom(target) || has_option(target, "jvmkill") ||
	       has_option(target, "jvmquake");
}

/* For a heap that is full. Shenandoah keeps 5% of it from the application. */
static bool thread_could_kill(struct target *target, struct heap_use heap)
{
	double needed_bytes = THREAD_MIN_FREE_BYTES + heap.limit_bytes * WASTED_PERCENT / 100;
	if (heap.limit_bytes - heap.used_bytes >= needed_bytes &&
	    target_flag(target, "UseShenandoahGC") != TRISTATE_YES)
		return false;
	return may_die_of_oom(target) ||
	       java_version_is_within(target->version, (struct java_version){0, 0},
				      (struct java_version){8, JDK_8_SURVIVING_UPDATE - 1});
}

static unsigned read_shortages(struct target *target)
{
	perfdata_refresh(&target->perfdata);
	struct heap_use heap = heap_use_of(&target->perfdata);
	double free_bytes = heap.limit_bytes - heap.used_bytes;
	unsigned shortages = is_full(heap) ? HEAP_FULL : 0;
	if (shortages && (free_bytes < THREAD_MIN_FREE_BYTES || may_die_of_oom(target)))
		shortages |= HEAP_TOO_FULL_FOR_THREAD;
	if (shortages && thread_could_kill(target, heap))
		shortages |= HEAP_THREAD_COULD_KILL;
	if (heap.limit_bytes > 0 && free_bytes < HEAP_HEADROOM_JFR_MIB << 20)
		shortages |= HEAP_TOO_FULL_FOR_JFR;
	return shortages;
}

struct heap_check heap_check_begin(unsigned shortages)
{
	return (struct heap_check){.shortages = shortages};
}

static bool is_final(const struct heap_check *check)
{
	return !check->shortages || check->readings >= READINGS;
}

bool heap_check_step(struct heap_check *check, struct target *target, struct poll_set *polls)
{
	if (!is_final(check) && clock_monotonic_ns() >= check->next_ns) {
		check->shortages &= read_shortages(target);
		check->readings++;
		check->next_ns = clock_monotonic_ns() + READING_INTERVAL_NS;
	}
	if (is_final(check))
		return false;
	poll_set_add_deadline(polls, check->next_ns);
	return true;
}

unsigned heap_check_run(struct target *target, unsigned shortages)
{
	struct heap_check check = heap_check_begin(shortages);
	for (;;) {
		struct poll_set polls = {.until_ns = INT64_MAX};
		if (!heap_check_step(&check, target, &polls))
			return check.shortages;
		poll_set_wait(&polls);
	}
}

#include "collectors/plan/known_jvm_bugs.h"

#include <inttypes.h>

#include "collectors/plan/plan.h"

#define ANY JAVA_VERSION_ANY
#define NOT_KNOWN "the JVM's version is not known"
#define FALSE_TIMEOUT "a signal can make accept() time out (JDK-8237858)"
#define LATE_ENVIRONMENT "it can crash a JVM that runs virtual threads (JDK-8312174)"
#define NO_THREAD_OBJECT                                                                           \
	"making one crashes the JVM if a native thread is just attaching, and this JVM has "       \
	"native libraries and threads that come and go"
#define SLOW_SWITCHES "it would slow virtual threads until the JVM exits"
#define TWO_STATES "it corrupts memory when a native thread attaches (JDK-8319935)"
#define STUCK_CALLBACK "a callback that takes a virtual thread's stack can deadlock (JDK-8346727)"
#define STALE_ID "it can crash on a method whose class was unloaded (JDK-8339725)"
#define ZOMBIE "it can abort the JVM on a method that is being discarded"
#define INTERPRETED "it can crash on an interpreted frame (JDK-8313796)"
#define PINNING "its class events can crash a JVM that traces pinned threads (JDK-8337331)"
#define NESTED_CYCLE "it can crash a JVM that uses Shenandoah (JDK-8345750)"
#define ATTACHING "it can crash while a native thread attaches (JDK-8276125, JDK-8322511)"

static const struct action_row actions[ACTION_COUNT] = {
	[ACTION_ATTACH_SIGNAL] = {"signal", "the attach signal",
				  RESOURCE_THREADS | RESOURCE_SOME_HEAP | RESOURCE_DESCRIPTORS},
	[ACTION_LOAD_AGENT] = {"loading", "loading the agent",
			       RESOURCE_DESCRIPTORS | RESOURCE_STANDARD_ERROR},
	[ACTION_RUN_AGENT] = {"sampling", "the agent's threads and timers",
			      RESOURCE_MEMORY | RESOURCE_THREADS | RESOURCE_HEAP |
				      RESOURCE_DESCRIPTORS},
	[ACTION_INTERRUPT] = {"interrupts", "interrupting a running thread", 0},
	[ACTION_JVMTI_ENVIRONMENT] = {"virtual_threads", "a JVMTI environment", 0},
	[ACTION_THREAD_EVENTS] = {"thread_events", "thread tracking through JVMTI", 0},
	[ACTION_ALLOCATION_EVENTS] = {"alloc", "JVMTI's allocation sampling", 0},
	[ACTION_MONITOR_EVENTS] = {"lock", "monitor tracking through JVMTI", 0},
	[ACTION_METHOD_NAMES] = {"method_names", "naming methods through JVMTI", 0},
	[ACTION_JVMTI_STACKS] = {"stacks", "taking stacks through JVMTI", 0},
	[ACTION_AGCT] = {"agct", "AsyncGetCallTrace", 0},
	[ACTION_THREAD_DUMP] = {"threaddump", "a thread dump through attach", RESOURCE_DESCRIPTORS},
	[ACTION_HEAP_WALK] = {"heap", "a histogram or heap dump", RESOURCE_DESCRIPTORS},
	[ACTION_LIVE_HEAP_WALK] = {"live_heap", "a histogram or heap dump after a collection",
				   RESOURCE_DESCRIPTORS},
	[ACTION_JFR] = {"jfr", "Flight Recorder",
			RESOURCE_THREADS | RESOURCE_HEAP | RESOURCE_DESCRIPTORS},
};

/* Each row covers `first` to `last`. Where the fix's release is not certain, the row is wider. */
static const struct jvm_bug bugs[] = {
	{ACTION_ATTACH_SIGNAL,
	 {8, 332},
	 {8, 341},
	 WITH_DELETED_SOCKET,
	 false,
	 "it can hang a JVM whose attach socket was deleted (JDK-8235211)"},

	{ACTION_INTERRUPT, {0, 0}, {0, ANY}, 0, false, NOT_KNOWN},
	{ACTION_INTERRUPT, {10, 0}, {11, 29}, 0, false, FALSE_TIMEOUT},
	{ACTION_INTERRUPT, {12, 0}, {14, ANY}, 0, false, FALSE_TIMEOUT},

	{ACTION_JVMTI_ENVIRONMENT, {19, 0}, {21, 1}, WITH_VIRTUAL_THREADS, false, LATE_ENVIRONMENT},
	/* VM_SetNotifyJvmtiEventsMode reads each thread's Thread object, which such a one lacks. */
	{ACTION_JVMTI_ENVIRONMENT,
	 {21, 2},
	 {ANY, ANY},
	 WITH_MANY_NATIVE_ATTACHES,
	 false,
	 NO_THREAD_OBJECT},
	{ACTION_JVMTI_ENVIRONMENT,
	 {21, 2},
	 {ANY, ANY},
	 WITH_SOME_NATIVE_ATTACHES,
	 true,
	 NO_THREAD_OBJECT},
	{ACTION_JVMTI_ENVIRONMENT, {21, 2}, {ANY, ANY}, WITH_VIRTUAL_THREADS, true, SLOW_SWITCHES},

	/* Switching on any such event gives each thread a state, and one that is attaching gets
	   two. */
	{ACTION_THREAD_EVENTS, {19, 0}, {21, 1}, 0, false, TWO_STATES},

	{ACTION_ALLOCATION_EVENTS, {0, 0}, {0, ANY}, 0, false, NOT_KNOWN},
	{ACTION_ALLOCATION_EVENTS, {19, 0}, {21, 1}, 0, false, TWO_STATES},
	{ACTION_ALLOCATION_EVENTS, {21, 2}, {24, ANY}, WITH_VIRTUAL_THREADS, true, STUCK_CALLBACK},
	{ACTION_MONITOR_EVENTS, {19, 0}, {21, 1}, 0, false, TWO_STATES},
	{ACTION_MONITOR_EVENTS, {21, 2}, {24, ANY}, WITH_VIRTUAL_THREADS, true, STUCK_CALLBACK},

	{ACTION_METHOD_NAMES, {0, 0}, {0, ANY}, 0, true, NOT_KNOWN},
	{ACTION_METHOD_NAMES, {8, 0}, {17, 16}, 0, true, STALE_ID},
	{ACTION_METHOD_NAMES, {18, 0}, {21, 5}, 0, true, STALE_ID},
	{ACTION_METHOD_NAMES, {22, 0}, {23, ANY}, 0, true, STALE_ID},

	{ACTION_AGCT, {0, 0}, {0, ANY}, 0, false, NOT_KNOWN},
	{ACTION_AGCT, {8, 0}, {8, 351}, 0, false, ZOMBIE " (JDK-8283849)"},
	{ACTION_AGCT,
	 {8, 352},
	 {8, 441},
	 WITH_OTHER_PROFILER,
	 false,
	 "it can crash beside another profiler that calls it (JDK-8339133)"},
	{ACTION_AGCT, {9, 0}, {11, 16}, 0, false, ZOMBIE " (JDK-8283849)"},
	{ACTION_AGCT, {11, 17}, {11, ANY}, 0, false, ZOMBIE " (JDK-8352649)"},
	{ACTION_AGCT, {12, 0}, {17, 4}, 0, false, ZOMBIE " (JDK-8283849)"},
	{ACTION_AGCT, {17, 5}, {17, 8}, 0, false, INTERPRETED},
	{ACTION_AGCT, {17, 9}, {17, 15}, 0, false, ZOMBIE " (JDK-8352649)"},
	{ACTION_AGCT, {18, 0}, {21, 0}, 0, false, INTERPRETED},
	{ACTION_AGCT, {21, 1}, {21, 6}, WITH_PINNING_TRACES, false, PINNING},
	{ACTION_AGCT, {22, 0}, {23, ANY}, WITH_PINNING_TRACES, false, PINNING},
	{ACTION_AGCT, {28, 0}, {ANY, ANY}, 0, true, "it has not been tested on this JDK"},

	{ACTION_HEAP_WALK,
	 {17, 0},
	 {17, 2},
	 WITH_SHENANDOAH,
	 false,
	 "it can crash a JVM that uses Shenandoah (JDK-8278627)"},
	{ACTION_LIVE_HEAP_WALK, {8, 0}, {21, 6}, WITH_SHENANDOAH, false, NESTED_CYCLE},
	{ACTION_LIVE_HEAP_WALK, {22, 0}, {23, ANY}, WITH_SHENANDOAH, false, NESTED_CYCLE},

	{ACTION_JFR, {8, 0}, {11, 23}, 0, true, ATTACHING},
	{ACTION_JFR, {12, 0}, {17, 10}, 0, true, ATTACHING},
};

const struct action_row *actions_row(enum action action)
{
	return &actions[action];
}

const struct jvm_bug *known_jvm_bugs_row(size_t index)
{
	return index < COUNT_OF(bugs) ? &bugs[index] : NULL;
}

const struct jvm_bug *known_jvm_bugs_find(const struct target_probe *probe, enum action action,
					  bool is_named)
{
	const struct jvm_bug *bug;
	for (size_t i = 0; (bug = known_jvm_bugs_row(i)); i++)
		if (bug->action == action && !(bug->is_tolerable && is_named) &&
		    !(bug->conditions & ~probe->conditions) &&
		    java_version_is_within(probe->version, bug->first, bug->last))
			return bug;
	return NULL;
}

static int check_needs(const struct target_probe *probe, unsigned needs, struct error *why_not)
{
	unsigned lacking = needs & probe->lacks;
	if (needs & RESOURCE_MEMORY && probe->headroom_bytes < PLAN_AGENT_HEADROOM_BYTES)
		return error_set(why_not, ERROR_MEMORY, "raise the container's memory limit",
				 "the JVM is only %" PRId64
				 " MiB below its memory limit, and an agent "
				 "could get it killed",
				 probe->headroom_bytes > 0 ? probe->headroom_bytes >> 20 : 0);
	if (lacking & RESOURCE_THREADS)
		return error_set(
			why_not, ERROR_LIMIT,
			"look for a thread leak in the dump, or raise pids.max or ulimit -u",
			"the JVM has almost run out of threads, and starting another could "
			"kill it");
	if (lacking & (RESOURCE_HEAP | RESOURCE_SOME_HEAP))
		return error_set(
			why_not, ERROR_MEMORY,
			"raise -Xmx; with -XX:+StartAttachListener a JVM gives a histogram or a "
			"heap dump however full it is",
			"the JVM's heap is almost full, and starting a thread in it could set "
			"off an OutOfMemoryError");
	if (lacking & RESOURCE_DESCRIPTORS)
		return error_set(
			why_not, ERROR_LIMIT,
			"see what /proc/PID/fd holds, or raise the limit with prlimit --nofile",
			"the JVM has almost run out of file descriptors, and needs some to answer");
	if (lacking & RESOURCE_STANDARD_ERROR)
		return error_set(
			why_not, ERROR_BUSY,
			"see why its log is not being read; with -XX:+EnableDynamicAgentLoading "
			"there is no warning",
			"the JVM's standard error is not being read, and its warning about a new "
			"agent would freeze it");
	return 0;
}

int actions_check(const struct target_probe *probe, enum action action, bool is_named,
		  struct error *why_not)
{
	if (check_needs(probe, actions[action].needs, why_not) < 0)
		return -1;
	const struct jvm_bug *bug = known_jvm_bugs_find(probe, action, is_named);
	if (!bug)
		return 0;
	char version[JAVA_VERSION_TEXT_BYTES];
	error_set(why_not, ERROR_UNSUPPORTED, NULL, "%s is not used, as %s", actions[action].name,
		  bug->reason);
	if (bug->conditions & WITH_MANY_NATIVE_ATTACHES)
		error_set_next(why_not,
			       "--jfr needs none, nor does a JVM that was started with -agentpath");
	else if (bug->last.major && bug->last.major != ANY)
		error_set_next(why_not,
			       "this JVM is %s; the newest update of a long-term release may not "
			       "have that defect",
			       java_version_format(probe->version, version));
	return -1;
}

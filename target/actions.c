#include "target/actions.h"

#include <inttypes.h>

#include "target/known_jvm_bugs.h"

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

const struct action_row *actions_row(enum action action)
{
	return &actions[action];
}

static int check_needs(const struct target_probe *probe, unsigned needs, struct error *why_not)
{
	unsigned lacking = needs & probe->lacks;
	if (needs & RESOURCE_MEMORY && probe->headroom_bytes < AGENT_MIN_HEADROOM_BYTES)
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
			"run `jdiag memory`, which shows what fills the heap and asks nothing of "
			"the "
			"JVM; only a JVM with -XX:+StartAttachListener can always give a heap dump",
			"the JVM's heap is almost full, and starting a thread in it could cause an "
			"OutOfMemoryError");
	if (lacking & RESOURCE_DESCRIPTORS)
		return error_set(
			why_not, ERROR_LIMIT,
			"see what is open in /proc/PID/fd, or raise the limit with prlimit "
			"--nofile",
			"the JVM has almost run out of file descriptors, and needs some to answer");
	if (lacking & RESOURCE_STANDARD_ERROR)
		return error_set(
			why_not, ERROR_BUSY,
			"find out why nothing reads its log; with -XX:+EnableDynamicAgentLoading "
			"the JVM prints no warning",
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
	error_set(why_not, ERROR_UNSUPPORTED, NULL, "%s is not used, because %s",
		  actions[action].name, bug->reason);
	if (bug->conditions & WITH_MANY_NATIVE_ATTACHES)
		error_set_next(why_not,
			       "use --jfr, or start the JVM with -agentpath; neither needs "
			       "a new JVMTI environment");
	else if (bug->last.major && bug->last.major != JAVA_VERSION_ANY)
		error_set_next(why_not,
			       "this JVM is %s; the bug may be fixed in the newest update of a "
			       "long-term support release",
			       java_version_format(probe->version, version));
	return -1;
}

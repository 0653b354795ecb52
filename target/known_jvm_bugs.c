#include "target/known_jvm_bugs.h"

#define ANY JAVA_VERSION_ANY
#define NOT_KNOWN "the JVM's version is not known"
#define FALSE_TIMEOUT "a signal can make accept() time out (JDK-8237858)"
#define LATE_ENVIRONMENT "it can crash a JVM that runs virtual threads (JDK-8312174)"
#define NO_THREAD_OBJECT                                                                           \
	"creating one crashes the JVM if a native thread is just attaching, and this JVM has "     \
	"native libraries and often starts threads"
#define SLOW_SWITCHES "it would slow virtual threads until the JVM exits"
#define TWO_STATES "it corrupts memory when a native thread attaches (JDK-8319935)"
#define STUCK_CALLBACK "a callback that takes a virtual thread's stack can deadlock (JDK-8346727)"
#define STALE_ID "it can crash on a method whose class was unloaded (JDK-8339725)"
#define ZOMBIE "it can abort the JVM on a method that is being discarded"
#define INTERPRETED "it can crash on an interpreted frame (JDK-8313796)"
#define PINNING "its class events can crash a JVM that traces pinned threads (JDK-8337331)"
#define NESTED_CYCLE "it can crash a JVM that uses Shenandoah (JDK-8345750)"
#define ATTACHING "it can crash while a native thread attaches (JDK-8276125, JDK-8322511)"

/* Each row covers `first` to `last`. If it is uncertain which update has the fix, the row is wider.
 */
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
	/* VM_SetNotifyJvmtiEventsMode reads every Thread object. An attaching thread has none yet.
	 */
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

	/* Enabling such an event creates a JvmtiThreadState twice for a thread that is attaching.
	 */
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

#include "collectors/plan/plan.h"

#include <inttypes.h>
#include <sys/param.h>

#define FIRST_WITH_ALLOCATION_SAMPLING 11

#define USE_AGENTPATH "start the JVM with -agentpath:/path/to/libjdiag.so, which needs no attach"

/* These fill in the obstacle and return -1, or return 0 if the way is clear. */

static int check_user(const struct situation *situation, struct error *obstacle)
{
	if (situation->can_inspect)
		return 0;
	if (situation->is_guarded)
		return error_set(
			obstacle, ERROR_PERMISSION,
			"run jdiag as root with CAP_SETUID, CAP_SETGID and CAP_SYS_PTRACE",
			"the JVM is hidden even from its own user, uid %u and gid %u, as happens "
			"when java has a file capability or a security module guards it",
			situation->uid, situation->gid);
	error_set(obstacle, ERROR_PERMISSION, NULL,
		  "the JVM runs as uid %u and gid %u, and jdiag may not look into it",
		  situation->uid, situation->gid);
	return error_advise(obstacle,
			    "run jdiag as uid %u and gid %u (runAsUser and runAsGroup in a debug "
			    "container), or as root with CAP_SETUID, CAP_SETGID and CAP_SYS_PTRACE",
			    situation->uid, situation->gid);
}

/* What keeps the JVM from answering anyone. */
static int check_awake(const struct situation *situation, const struct collect_request *request,
		       struct error *obstacle)
{
	if (request->outside)
		return error_set(obstacle, ERROR_USAGE, NULL, "not used, because of --outside");
	if (check_user(situation, obstacle) < 0)
		return -1;
	if (situation->stopped)
		return error_set(obstacle, ERROR_UNSUPPORTED,
				 "jdiag leaves it so; `kill -CONT` or the debugger resumes it",
				 "the JVM is stopped, by a signal or a debugger");
	if (situation->starting)
		return error_set(obstacle, ERROR_UNSUPPORTED, "try again in a few seconds",
				 "the JVM has not finished starting");
	return 0;
}

/* Both the attach listener and the agent need a new Java thread. */
static int check_room_for_thread(const struct situation *situation, bool lacks_heap,
				 struct error *obstacle)
{
	if (situation->lacks_threads)
		return error_set(
			obstacle, ERROR_LIMIT,
			"look for a thread leak in the dump, or raise pids.max or ulimit -u",
			"the JVM has almost run out of threads, and starting another could "
			"kill it");
	if (lacks_heap)
		return error_set(
			obstacle, ERROR_MEMORY,
			"raise -Xmx; with -XX:+StartAttachListener a JVM gives a histogram or a "
			"heap dump however full it is",
			"the JVM's heap is almost full, and starting a thread in it could set "
			"off an OutOfMemoryError");
	return 0;
}

static int check_descriptors(const struct situation *situation, struct error *obstacle)
{
	if (!situation->lacks_descriptors)
		return 0;
	return error_set(
		obstacle, ERROR_LIMIT,
		"see what /proc/PID/fd holds, or raise the limit with prlimit --nofile",
		"the JVM has almost run out of file descriptors, and needs some to answer");
}

static int check_attach(const struct situation *situation, struct error *obstacle)
{
	if (check_descriptors(situation, obstacle) < 0)
		return -1;
	if (situation->has_attach_socket)
		return 0;
	if (situation->attach_disabled)
		return error_set(obstacle, ERROR_UNSUPPORTED, USE_AGENTPATH,
				 "attach is switched off by -XX:+DisableAttachMechanism");
	if (situation->lacks_namespace_pid)
		return error_set(obstacle, ERROR_UNSUPPORTED,
				 "run jdiag in the JVM's PID namespace, as with docker exec or "
				 "nsenter --pid",
				 "this kernel does not tell the JVM's pid in its own namespace; "
				 "with a wrong one, asking would print a thread dump into the "
				 "application's output");
	if (!situation->handles_quit)
		return error_set(
			obstacle, ERROR_UNSUPPORTED,
			"restart the JVM, without -Xrs if it has that; or " USE_AGENTPATH,
			"the JVM has no attach socket and does not handle SIGQUIT (-Xrs), so "
			"asking for one could kill it");
	if (situation->options_hidden)
		return error_set(
			obstacle, ERROR_PERMISSION,
			"let jdiag read the JVM's memory (CAP_SYS_PTRACE), or start the JVM "
			"with -XX:+StartAttachListener",
			"cannot tell whether attach is switched off; if it is, asking would "
			"print a thread dump into the application's output");
	if (situation->socket_lost)
		return error_set(obstacle, ERROR_UNSUPPORTED,
				 "restart the JVM, and keep cleaners away from /tmp/.java_pid*",
				 "the attach socket was deleted, and this JDK cannot make another");
	errno = situation->tmp_errno;
	if (errno)
		return error_from_errno(
			obstacle, "mount a writable /tmp (an emptyDir will do), or " USE_AGENTPATH,
			"the JVM cannot make its attach socket in /tmp");
	return check_room_for_thread(situation, situation->lacks_heap_for_listener, obstacle);
}

static int check_agent(const struct situation *situation, struct plan *plan, struct error *obstacle)
{
	if (situation->version.major && situation->version.major < JAVA_OLDEST_SUPPORTED)
		return error_set(obstacle, ERROR_UNSUPPORTED, "use `jdiag threaddump`",
				 "the agent needs Java %d or later", JAVA_OLDEST_SUPPORTED);
	if (situation->headroom_bytes < PLAN_AGENT_HEADROOM_BYTES)
		return error_set(
			obstacle, ERROR_MEMORY, "raise the container's memory limit",
			"the JVM is only %" PRId64 " MiB below its memory limit, and an agent "
			"could get it killed",
			situation->headroom_bytes > 0 ? situation->headroom_bytes >> 20 : 0);
	if (check_room_for_thread(situation, situation->lacks_heap, obstacle) < 0 ||
	    check_descriptors(situation, obstacle) < 0)
		return -1;
	if (situation->agent_listens)
		return 0;
	if (plan->attach_obstacle.code) {
		*obstacle = plan->attach_obstacle;
		return -1;
	}
	plan->refuses_agents = situation->dynamic_loading_off;
	if (situation->dynamic_loading_off)
		return error_set(
			obstacle, ERROR_UNSUPPORTED, USE_AGENTPATH,
			"loading agents is switched off by -XX:-EnableDynamicAgentLoading");
	return 0;
}

static int check_memory(const struct situation *situation, struct error *obstacle)
{
	if (situation->can_read_memory)
		return 0;
	if (check_user(situation, obstacle) < 0)
		return -1;
	const char *next =
		"run jdiag as root with CAP_SYS_PTRACE; in a pod: kubectl jdiag POD --ptrace";
	if (!situation->ptrace_scope)
		return error_set(obstacle, ERROR_PERMISSION, next,
				 "jdiag may not read the JVM's memory");
	return error_set(obstacle, ERROR_PERMISSION,
			 situation->ptrace_scope < 3 ? next : "only a reboot lowers that setting",
			 "jdiag may not read the JVM's memory, as kernel.yama.ptrace_scope is %d",
			 situation->ptrace_scope);
}

static int check_level(const struct collect_request *request, enum access_level level,
		       struct error *obstacle)
{
	if (!(request->barred_levels & 1U << level))
		return 0;
	return error_set(obstacle, ERROR_REFUSED, NULL,
			 "the policy does not allow the level \"%s\" (allow.levels)",
			 access_level_name(level));
}

struct plan plan_make(const struct situation *situation, const struct collect_request *request)
{
	struct plan plan = {.agent_listens = situation->agent_listens};
	if (check_level(request, LEVEL_OUTSIDE, &plan.memory_obstacle) == 0)
		check_memory(situation, &plan.memory_obstacle);
	if (check_awake(situation, request, &plan.attach_obstacle) < 0) {
		plan.agent_obstacle = plan.attach_obstacle;
	} else {
		if (check_level(request, LEVEL_ATTACH, &plan.attach_obstacle) == 0)
			check_attach(situation, &plan.attach_obstacle);
		check_agent(situation, &plan, &plan.agent_obstacle);
	}
	if (check_level(request, LEVEL_AGENT, &plan.agent_obstacle) == 0 && request->no_agent)
		error_set(&plan.agent_obstacle, ERROR_USAGE, NULL,
			  "not used, because of --no-agent");

	plan.level = LEVEL_OUTSIDE;
	if (!plan.attach_obstacle.code)
		plan.level = LEVEL_ATTACH;
	if (!plan.agent_obstacle.code)
		plan.level = LEVEL_AGENT;
	return plan;
}

int64_t plan_jfr_ns(const struct plan *plan, struct java_version version,
		    const struct collect_request *request)
{
	const struct signal_request *signals = request->signals;
	int64_t needed_ns = 0;
	if (version.major && version.major < FIRST_WITH_ALLOCATION_SAMPLING &&
	    signals[PROFILE_ALLOC].named)
		needed_ns = signals[PROFILE_ALLOC].duration_ns;
	if (plan->refuses_agents)
		needed_ns =
			MAX(signals[PROFILE_ALLOC].duration_ns, signals[PROFILE_LOCK].duration_ns);
	if (plan->refuses_agents && plan->memory_obstacle.code)
		needed_ns = MAX(needed_ns, MAX(signals[PROFILE_CPU].duration_ns,
					       signals[PROFILE_WALL].duration_ns));
	if (request->no_agent || plan->attach_obstacle.code)
		needed_ns = 0;
	return request->recording ? MAX(request->jfr_ns, MIN(needed_ns, COLLECT_MAX_JFR_NS)) : 0;
}

const char *engine_name(enum engine engine)
{
	static const char *const names[] = {"auto", "agct", "copy", "safepoint"};
	return names[engine];
}

struct engine_choice plan_engine(struct java_version version, enum engine asked, bool has_agct,
				 bool can_walk)
{
	const char *defect = has_agct ? builds_defect(version, DEFECT_AGCT) : "this JVM lacks it";
	enum engine usual = can_walk ? ENGINE_COPY : ENGINE_AGCT;
	struct engine_choice choice = {.engine = asked == ENGINE_AUTO ? usual : asked};
	enum error_code code = asked == ENGINE_AUTO ? ERROR_UNSUPPORTED : ERROR_REFUSED;
	const char *bias = "whose stacks are biased towards safepoints";

	if (choice.engine == ENGINE_AGCT && defect) {
		choice.engine = can_walk ? ENGINE_COPY : ENGINE_SAFEPOINT;
		error_set(&choice.remark, code,
			  can_walk ? NULL : "a current JDK update avoids that",
			  "AsyncGetCallTrace is not used, as %s; the engine is %s, %s", defect,
			  engine_name(choice.engine), can_walk ? "which is as accurate" : bias);
	} else if (choice.engine == ENGINE_COPY && !can_walk) {
		choice.engine = defect ? ENGINE_SAFEPOINT : ENGINE_AGCT;
		error_set(&choice.remark, code, NULL,
			  "jdiag cannot walk this JVM's stacks itself; the engine is %s",
			  engine_name(choice.engine));
	} else if (choice.engine == ENGINE_SAFEPOINT) {
		error_set(&choice.remark, ERROR_UNSUPPORTED, NULL, "the engine is safepoint, %s",
			  bias);
	}
	return choice;
}

#include "collectors/plan/plan.h"

#include "hotspot/releases.h"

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

static int check_attach(const struct situation *situation, struct error *obstacle)
{
	if (situation->has_attach_socket)
		return actions_check(situation, ACTION_THREAD_DUMP, false, obstacle);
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
	return actions_check(situation, ACTION_ATTACH_SIGNAL, false, obstacle);
}

static int check_agent(const struct situation *situation, const struct plan *plan,
		       struct error *obstacle)
{
	if (situation->version.major && situation->version.major < release_oldest())
		return error_set(obstacle, ERROR_UNSUPPORTED, "use `jdiag threaddump`",
				 "the agent needs Java %d or later", release_oldest());
	if (actions_check(situation, ACTION_RUN_AGENT, false, obstacle) < 0)
		return -1;
	if (situation->agent_listens)
		return 0;
	if (plan->attach_obstacle.code) {
		*obstacle = plan->attach_obstacle;
		return -1;
	}
	if (situation->dynamic_loading_off)
		return error_set(
			obstacle, ERROR_UNSUPPORTED, USE_AGENTPATH,
			"loading agents is switched off by -XX:-EnableDynamicAgentLoading");
	return actions_check(situation, ACTION_LOAD_AGENT, false, obstacle);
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

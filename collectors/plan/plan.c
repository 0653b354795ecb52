#include "collectors/plan/plan.h"

#include "hotspot/releases.h"

#define USE_AGENTPATH "start the JVM with -agentpath:/path/to/libjdiag.so, which needs no attach"

/* These fill in the obstacle and return -1, or return 0 if the way is clear. */

static int check_user(const struct target_probe *probe, struct error *why_not)
{
	if (probe->can_inspect)
		return 0;
	if (probe->is_protected)
		return error_set(
			why_not, ERROR_PERMISSION,
			"run jdiag as root with CAP_SETUID, CAP_SETGID and CAP_SYS_PTRACE",
			"the JVM is hidden even from its own user, uid %u and gid %u, as happens "
			"when java has a file capability or a security module guards it",
			probe->uid, probe->gid);
	error_set(why_not, ERROR_PERMISSION, NULL,
		  "the JVM runs as uid %u and gid %u, and jdiag may not look into it", probe->uid,
		  probe->gid);
	return error_set_next(
		why_not,
		"run jdiag as uid %u and gid %u (runAsUser and runAsGroup in a debug "
		"container), or as root with CAP_SETUID, CAP_SETGID and CAP_SYS_PTRACE",
		probe->uid, probe->gid);
}

/* What keeps the JVM from answering anyone. */
static int check_responsive(const struct target_probe *probe, const struct collect_request *request,
			    struct error *why_not)
{
	if (request->outside)
		return error_set(why_not, ERROR_USAGE, NULL, "not used, because of --outside");
	if (check_user(probe, why_not) < 0)
		return -1;
	if (probe->stopped)
		return error_set(why_not, ERROR_UNSUPPORTED,
				 "jdiag leaves it so; `kill -CONT` or the debugger resumes it",
				 "the JVM is stopped, by a signal or a debugger");
	if (probe->starting)
		return error_set(why_not, ERROR_UNSUPPORTED, "try again in a few seconds",
				 "the JVM has not finished starting");
	return 0;
}

static int check_attach(const struct target_probe *probe, struct error *why_not)
{
	if (probe->has_attach_socket)
		return actions_check(probe, ACTION_THREAD_DUMP, false, why_not);
	if (probe->attach_disabled)
		return error_set(why_not, ERROR_UNSUPPORTED, USE_AGENTPATH,
				 "attach is switched off by -XX:+DisableAttachMechanism");
	if (probe->lacks_namespace_pid)
		return error_set(why_not, ERROR_UNSUPPORTED,
				 "run jdiag in the JVM's PID namespace, as with docker exec or "
				 "nsenter --pid",
				 "this kernel does not tell the JVM's pid in its own namespace; "
				 "with a wrong one, asking would print a thread dump into the "
				 "application's output");
	if (!probe->handles_quit)
		return error_set(
			why_not, ERROR_UNSUPPORTED,
			"restart the JVM, without -Xrs if it has that; or " USE_AGENTPATH,
			"the JVM has no attach socket and does not handle SIGQUIT (-Xrs), so "
			"asking for one could kill it");
	if (probe->options_hidden)
		return error_set(
			why_not, ERROR_PERMISSION,
			"let jdiag read the JVM's memory (CAP_SYS_PTRACE), or start the JVM "
			"with -XX:+StartAttachListener",
			"cannot tell whether attach is switched off; if it is, asking would "
			"print a thread dump into the application's output");
	if (probe->socket_lost)
		return error_set(why_not, ERROR_UNSUPPORTED,
				 "restart the JVM, and keep cleaners away from /tmp/.java_pid*",
				 "the attach socket was deleted, and this JDK cannot make another");
	errno = probe->tmp_errno;
	if (errno)
		return error_from_errno(
			why_not, "mount a writable /tmp (an emptyDir will do), or " USE_AGENTPATH,
			"the JVM cannot make its attach socket in /tmp");
	return actions_check(probe, ACTION_ATTACH_SIGNAL, false, why_not);
}

static int check_agent(const struct target_probe *probe, const struct plan *plan,
		       struct error *why_not)
{
	if (probe->version.major && probe->version.major < release_oldest())
		return error_set(why_not, ERROR_UNSUPPORTED, "use `jdiag threaddump`",
				 "the agent needs Java %d or later", release_oldest());
	if (actions_check(probe, ACTION_RUN_AGENT, false, why_not) < 0)
		return -1;
	if (probe->agent_listens)
		return 0;
	if (plan->why_no_attach.code) {
		*why_not = plan->why_no_attach;
		return -1;
	}
	if (probe->dynamic_loading_off)
		return error_set(
			why_not, ERROR_UNSUPPORTED, USE_AGENTPATH,
			"loading agents is switched off by -XX:-EnableDynamicAgentLoading");
	return actions_check(probe, ACTION_LOAD_AGENT, false, why_not);
}

static int check_memory(const struct target_probe *probe, struct error *why_not)
{
	if (probe->can_read_memory)
		return 0;
	if (check_user(probe, why_not) < 0)
		return -1;
	const char *next =
		"run jdiag as root with CAP_SYS_PTRACE; in a pod: kubectl jdiag POD --ptrace";
	if (!probe->ptrace_scope)
		return error_set(why_not, ERROR_PERMISSION, next,
				 "jdiag may not read the JVM's memory");
	return error_set(why_not, ERROR_PERMISSION,
			 probe->ptrace_scope < 3 ? next : "only a reboot lowers that setting",
			 "jdiag may not read the JVM's memory, as kernel.yama.ptrace_scope is %d",
			 probe->ptrace_scope);
}

static int check_level(const struct collect_request *request, enum access_level level,
		       struct error *why_not)
{
	if (!(request->forbidden_levels & 1U << level))
		return 0;
	return error_set(why_not, ERROR_REFUSED, NULL,
			 "the policy does not allow the level \"%s\" (allow.levels)",
			 access_level_name(level));
}

struct plan plan_make(const struct target_probe *probe, const struct collect_request *request)
{
	struct plan plan = {.agent_listens = probe->agent_listens};
	if (check_level(request, LEVEL_OUTSIDE, &plan.why_no_memory) == 0)
		check_memory(probe, &plan.why_no_memory);
	if (check_responsive(probe, request, &plan.why_no_attach) < 0) {
		plan.why_no_agent = plan.why_no_attach;
	} else {
		if (check_level(request, LEVEL_ATTACH, &plan.why_no_attach) == 0)
			check_attach(probe, &plan.why_no_attach);
		check_agent(probe, &plan, &plan.why_no_agent);
	}
	if (check_level(request, LEVEL_AGENT, &plan.why_no_agent) == 0 && request->no_agent)
		error_set(&plan.why_no_agent, ERROR_USAGE, NULL, "not used, because of --no-agent");

	plan.level = LEVEL_OUTSIDE;
	if (!plan.why_no_attach.code)
		plan.level = LEVEL_ATTACH;
	if (!plan.why_no_agent.code)
		plan.level = LEVEL_AGENT;
	return plan;
}

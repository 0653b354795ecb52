#include "target/access.h"

#include "hotspot/releases.h"
#include "target/actions.h"

#define USE_AGENTPATH "start the JVM with -agentpath:/path/to/libjdiag.so, which needs no attach"

static int check_user(const struct target_probe *probe, struct error *why_not)
{
	if (probe->can_inspect)
		return 0;
	if (probe->is_protected)
		return error_set(why_not, ERROR_PERMISSION,
				 "run jdiag as root with CAP_SETUID, CAP_SETGID and CAP_SYS_PTRACE",
				 "the JVM is hidden even from its own user, uid %u and gid %u; "
				 "this happens when the java program has a file capability, or a "
				 "security module protects it",
				 probe->uid, probe->gid);
	error_set(why_not, ERROR_PERMISSION, NULL,
		  "the JVM runs as uid %u and gid %u, and jdiag has no permission to inspect it",
		  probe->uid, probe->gid);
	return error_set_next(
		why_not,
		"run jdiag as uid %u and gid %u (runAsUser and runAsGroup in a debug "
		"container), or as root with CAP_SETUID, CAP_SETGID and CAP_SYS_PTRACE",
		probe->uid, probe->gid);
}

int access_check_running(const struct target_probe *probe, struct error *why_not)
{
	if (check_user(probe, why_not) < 0)
		return -1;
	if (probe->stopped)
		return error_set(
			why_not, ERROR_UNSUPPORTED,
			"jdiag does not resume it; to resume it, use `kill -CONT` or the debugger",
			"the JVM is stopped, by a signal or a debugger");
	if (probe->starting)
		return error_set(why_not, ERROR_UNSUPPORTED, "try again in a few seconds",
				 "the JVM has not finished starting");
	return 0;
}

int access_check_attach(const struct target_probe *probe, struct error *why_not)
{
	if (access_check_running(probe, why_not) < 0)
		return -1;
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
				 "with a wrong pid, attaching would print a thread dump into the "
				 "application's output");
	if (!probe->handles_quit)
		return error_set(
			why_not, ERROR_UNSUPPORTED,
			"restart the JVM, without -Xrs if it has that; or " USE_AGENTPATH,
			"the JVM has no attach socket and does not handle SIGQUIT (-Xrs), so "
			"attaching could kill it");
	if (probe->options_hidden)
		return error_set(
			why_not, ERROR_PERMISSION,
			"let jdiag read the JVM's memory (CAP_SYS_PTRACE), or start the JVM "
			"with -XX:+StartAttachListener",
			"cannot tell whether attach is switched off; if it is, attaching would "
			"print a thread dump into the application's output");
	if (probe->socket_lost)
		return error_set(
			why_not, ERROR_UNSUPPORTED,
			"restart the JVM, and stop the job that deletes /tmp/.java_pid*",
			"the attach socket was deleted, and this JDK cannot create another");
	errno = probe->tmp_errno;
	if (errno)
		return error_from_errno(
			why_not, "mount a writable /tmp (an emptyDir is enough), or " USE_AGENTPATH,
			"the JVM cannot create its attach socket in /tmp");
	return actions_check(probe, ACTION_ATTACH_SIGNAL, false, why_not);
}

int access_check_agent(const struct target_probe *probe, const struct error *why_no_attach,
		       struct error *why_not)
{
	if (access_check_running(probe, why_not) < 0)
		return -1;
	if (probe->version.major && probe->version.major < release_oldest())
		return error_set(why_not, ERROR_UNSUPPORTED, "use `jdiag threaddump`",
				 "the agent needs Java %d or later", release_oldest());
	if (actions_check(probe, ACTION_RUN_AGENT, false, why_not) < 0)
		return -1;
	if (probe->agent_listens)
		return 0;
	if (why_no_attach->code) {
		*why_not = *why_no_attach;
		return -1;
	}
	if (probe->dynamic_loading_off)
		return error_set(
			why_not, ERROR_UNSUPPORTED, USE_AGENTPATH,
			"loading agents is switched off by -XX:-EnableDynamicAgentLoading");
	return actions_check(probe, ACTION_LOAD_AGENT, false, why_not);
}

int access_check_memory(const struct target_probe *probe, struct error *why_not)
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
	return error_set(
		why_not, ERROR_PERMISSION,
		probe->ptrace_scope < 3 ? next : "only a reboot can lower that setting",
		"jdiag may not read the JVM's memory, because kernel.yama.ptrace_scope is %d",
		probe->ptrace_scope);
}

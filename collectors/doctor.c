/* `jdiag doctor`: what a capture would do, and what prevents it. Each check gives one outcome. */

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <string.h>

#include "collectors/collect.h"
#include "collectors/plan/sampling.h"
#include "collectors/session/facts.h"
#include "collectors/session/stack_reader.h"
#include "proc/kernel_symbols.h"
#include "target/access.h"
#include "target/native_attach_rate.h"
#include "target/open_jvm.h"

struct doctor {
	struct target *target;
	struct model *model;
	struct target_probe probe;
	struct plan plan;
};

/* Something that prevents nothing, but is worth knowing. Its status is "partial". */
static void add_note(struct model *model, const char *subject, const char *message,
		     const char *next)
{
	model_add_outcome(model, subject, OUTCOME_PARTIAL, message, next);
}

static void check_access(struct model *model, const char *level_name, const struct error *why_not,
			 const char *if_open)
{
	if (why_not->code)
		model_add_outcome(model, level_name, OUTCOME_FAILED, why_not->message,
				  why_not->next);
	else
		model_add_outcome(model, level_name, OUTCOME_OK, if_open, NULL);
}

static void check_access_levels(const struct doctor *doctor)
{
	const struct plan *plan = &doctor->plan;
	check_access(doctor->model, "agent", &plan->why_no_agent,
		     plan->agent_listens ? "the JVM was started with it, and it is listening"
					 : "it can be loaded through attach");
	check_access(doctor->model, "attach", &plan->why_no_attach,
		     doctor->probe.has_attach_socket
			     ? "the JVM has its attach socket"
			     : "one SIGQUIT will make the JVM open its attach socket");
	check_access(doctor->model, "outside", &plan->why_no_memory,
		     "the JVM's memory can be read, so stacks can be taken even if it hangs");
}

static bool can_walk(const struct doctor *doctor)
{
	/* The agent will give access to the memory, which cannot be checked before. */
	if (!doctor->probe.can_read_memory)
		return release_support(doctor->target->version.major) == RELEASE_TESTED;

	struct stack_reader reader;
	stack_reader_init(&reader, doctor->target, doctor->model);
	bool understood = stack_reader_can_walk(&reader);
	stack_reader_deinit(&reader);
	return understood;
}

static void note_warning(const struct doctor *doctor, const char *subject,
			 const struct error *warning)
{
	if (warning->code)
		add_note(doctor->model, subject, warning->message, warning->next);
}

/* As for a capture that names no profile. */
static void check_sampling(const struct doctor *doctor, enum engine asked)
{
	struct collect_request request = {.engine = asked};
	FOR_EACH_PRIMARY_PROFILE (kind)
		request.profiles[kind].duration_ns = 1;
	struct agent_capabilities capabilities = {true, doctor->plan.agent_listens,
						  can_walk(doctor)};
	struct sampling_plan plan = sampling_plan_make(&doctor->probe, &request, capabilities);
	doctor->model->profiles[PROFILE_CPU].engine =
		model_intern(doctor->model, STRING_TRUSTED, engine_name(plan.engine));
	if (!doctor->probe.can_read_memory && !capabilities.can_walk)
		error_set(&plan.warning, ERROR_UNSUPPORTED, NULL,
			  "jdiag can check whether it can walk this JVM's stacks only after the "
			  "agent has given access to the memory");
	note_warning(doctor, "engine", &plan.warning);
	FOR_EACH_PRIMARY_PROFILE (kind)
		note_warning(doctor, profile_name(kind), &plan.withheld[kind]);
	if (!plan.uses_jvmti && doctor->probe.conditions & WITH_VIRTUAL_THREADS)
		model_add_outcome(doctor->model, "virtual_threads", OUTCOME_OK,
				  "the JVM uses them, so the agent samples without JVMTI", NULL);
}

static void check_perf_events(struct model *model, struct plan plan, struct collect_request request,
			      int pid)
{
	request.mode = CAPTURE_PROFILE;
	request.profiles[PROFILE_CPU].duration_ns = 1;
	if (!plan_wants_perf(&request)) {
		model_add_outcome(
			model, "perf", OUTCOME_OK,
			"the policy does not allow perf events (allow.perf_events, allow.levels)",
			NULL);
		return;
	}
	struct error why_none = {0};
	enum perf_scope scope = perf_events_probe(pid, &why_none);
	plan.starts_agent = !plan.why_no_agent.code;
	plan_add_perf(&plan, &request, scope, &why_none);
	if (plan.perf.why_not.code) {
		error_prefix(
			&plan.perf.why_not,
			"a capture has no kernel frames in CPU samples, and no off-CPU profile");
		add_note(model, "perf", plan.perf.why_not.message, plan.perf.why_not.next);
	} else if (!kernel_symbols_are_visible()) {
		add_note(model, "perf",
			 "perf events are permitted, but kernel frames will have no names, because "
			 "/proc/kallsyms hides the addresses",
			 "add CAP_SYSLOG, and set kernel.kptr_restrict to at most 1");
	} else {
		model_add_outcome(model, "perf", OUTCOME_OK,
				  "perf events are permitted, so CPU samples have kernel frames",
				  NULL);
	}
	if (request.pid && plan.perf.takes_cpu)
		model->profiles[PROFILE_CPU].engine =
			model_intern(model, STRING_TRUSTED, engine_name(ENGINE_PERF));
}

/* The commands that go beyond a default capture. */
static void check_other_actions(const struct doctor *doctor)
{
	static const enum action others[] = {ACTION_HEAP_WALK, ACTION_LIVE_HEAP_WALK, ACTION_JFR};
	for (size_t i = 0; i < COUNT_OF(others); i++) {
		const struct action_row *row = actions_row(others[i]);
		const struct jvm_bug *bug = known_jvm_bugs_find(&doctor->probe, others[i], false);
		struct error warning = {0};
		if (actions_check(&doctor->probe, others[i], true, &warning) == 0 && bug)
			error_set(&warning, ERROR_UNSUPPORTED, NULL,
				  "%s is used only when asked for; on this build %s", row->name,
				  bug->reason);
		note_warning(doctor, row->key, &warning);
	}
}

static void check_debug_information(const struct doctor *doctor)
{
	if (!model_fact_number(doctor->model, FACT_DEBUG_NON_SAFEPOINTS, false))
		add_note(doctor->model, "inlining",
			 "without DebugNonSafepoints, time in an inlined method can be "
			 "attributed to a method next to it",
			 "start the JVM with -XX:+UnlockDiagnosticVMOptions "
			 "-XX:+DebugNonSafepoints");
}

static void check_loading(const struct doctor *doctor)
{
	if (!doctor->plan.agent_listens && probe_warns_of_agents(doctor->target))
		add_note(doctor->model, "loading",
			 "the first time that the agent is loaded, the JDK prints a "
			 "warning to the application's standard error",
			 "-XX:+EnableDynamicAgentLoading at start-up silences it");
}

static void note_profiler(struct model *model, const char *name)
{
	struct error warning;
	error_set(&warning, ERROR_BUSY,
		  "both can run, and their costs add up; only one agent can sample allocations at "
		  "a time",
		  "%s is loaded in the JVM", name);
	add_note(model, "profilers", warning.message, warning.next);
}

static void check_profilers(const struct doctor *doctor)
{
	const char *name;
	for (size_t i = 0; (name = probe_other_profiler(doctor->target, i)); i++)
		if (*name)
			note_profiler(doctor->model, name);
	if (tasks_have_name(doctor->target->proc_fd, "JFR Recorder Thread"))
		add_note(doctor->model, "profilers",
			 "Flight Recorder is or was recording; jdiag does not disturb it", NULL);
}

static void check_headroom(const struct doctor *doctor)
{
	int64_t bytes = doctor->probe.headroom_bytes;
	if (bytes == INT64_MAX || bytes < AGENT_MIN_HEADROOM_BYTES)
		return;
	struct error warning;
	error_set(&warning, ERROR_NONE, NULL, "the JVM is %" PRId64 " MiB below its memory limit",
		  bytes >> 20);
	model_add_outcome(doctor->model, "headroom", OUTCOME_OK, warning.message, NULL);
}

/* Without a JVM, only jdiag's own permissions can be checked. */
static void check_own_rights(struct model *model)
{
	const uint64_t to_switch = 1 << CAP_SETUID | 1 << CAP_SETGID,
		       to_trace = 1 << CAP_SYS_PTRACE;
	struct proc_status own = {0};
	proc_read_status(AT_FDCWD, "/proc/self/status", &own);

	struct error why_not = {0};
	if ((own.permitted_capabilities & to_switch) != to_switch)
		error_set(&why_not, ERROR_PERMISSION,
			  "for another JVM, run jdiag with its uid and gid, or as root",
			  "jdiag can reach only JVMs of uid %u and gid %u", own.uid, own.gid);
	model_add_outcome(model, "user", OUTCOME_OK,
			  why_not.code ? why_not.message
				       : "jdiag can switch to the uid and gid of any JVM",
			  why_not.next);

	int scope = proc_ptrace_scope();
	struct target_probe any = {
		.can_inspect = true,
		.can_read_memory = !scope || (scope < 3 && own.permitted_capabilities & to_trace),
		.ptrace_scope = scope};
	struct error why_no_memory = {0};
	access_check_memory(&any, &why_no_memory);
	check_access(model, "outside", &why_no_memory,
		     "the kernel lets jdiag read the memory of the JVMs that it can reach");
}

int collect_doctor(const struct collect_request *request, struct raw_capture *raw,
		   struct error *err)
{
	if (!request->pid) {
		check_own_rights(&raw->model);
		check_perf_events(&raw->model, (struct plan){0}, *request, getpid());
		return 0;
	}
	AUTO_TARGET struct target target = {0};
	if (target_open_jvm(&target, request->pid, request->stop_fd, err) < 0)
		return -1;
	target_vmstructs(&target);

	struct doctor doctor = {&target, &raw->model, probe_target(&target), {0}};
	probe_for_loading(&target, &doctor.probe);
	probe_for_sampling(&target, &doctor.probe);
	probe_set_native_attach_rate(&doctor.probe, native_attach_rate_run(&target));
	doctor.plan = plan_make(&doctor.probe, request);
	doctor.model->level = doctor.plan.level;
	facts_record(&target, doctor.model);
	facts_record_condition(&doctor.probe, doctor.model);

	check_access_levels(&doctor);
	check_headroom(&doctor);
	if (doctor.plan.level == LEVEL_AGENT) {
		check_sampling(&doctor, request->engine);
		check_loading(&doctor);
	}
	if (can_walk(&doctor))
		check_perf_events(doctor.model, doctor.plan, *request, target.pid);
	if (!doctor.plan.why_no_attach.code)
		check_other_actions(&doctor);
	check_profilers(&doctor);
	check_debug_information(&doctor);
	return 0;
}

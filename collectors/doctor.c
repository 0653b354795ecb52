/* What a capture would do, and what stands in its way: one outcome for each check. */

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <string.h>

#include "collectors/collect.h"
#include "collectors/plan/probe.h"
#include "collectors/plan/sampling.h"
#include "collectors/session/facts.h"
#include "collectors/session/stack_reader.h"

/* No obstacle, but worth knowing before a capture. */
#define OUTCOME_NOTE OUTCOME_PARTIAL

struct examination {
	struct target *target;
	struct model *model;
	struct situation situation;
	struct plan plan;
};

static void check_access(struct model *model, const char *means, const struct error *obstacle,
			 const char *if_open)
{
	if (obstacle->code)
		model_add_outcome(model, means, OUTCOME_FAILED, obstacle->message, obstacle->next);
	else
		model_add_outcome(model, means, OUTCOME_OK, if_open, NULL);
}

static void check_means(const struct examination *exam)
{
	const struct plan *plan = &exam->plan;
	check_access(exam->model, "agent", &plan->agent_obstacle,
		     plan->agent_listens ? "the JVM was started with it, and it is listening"
					 : "it can be loaded through attach");
	check_access(exam->model, "attach", &plan->attach_obstacle,
		     exam->situation.has_attach_socket
			     ? "the JVM has its attach socket"
			     : "one SIGQUIT will make the JVM open its attach socket");
	check_access(exam->model, "outside", &plan->memory_obstacle,
		     "the JVM's memory can be read, so stacks can be taken even if it hangs");
}

static bool can_walk(const struct examination *exam)
{
	/* The agent will hand over the memory that we may not open ourselves. */
	if (!exam->situation.can_read_memory)
		return release_support(exam->target->version.major) == RELEASE_TESTED;

	struct stack_reader reader;
	stack_reader_init(&reader, exam->target, exam->model);
	bool understood = stack_reader_can_walk(&reader);
	stack_reader_deinit(&reader);
	return understood;
}

static void note(const struct examination *exam, const char *subject, const struct error *remark)
{
	if (remark->code)
		model_add_outcome(exam->model, subject, OUTCOME_NOTE, remark->message,
				  remark->next);
}

/* As for a capture that names no signal. */
static void check_sampling(const struct examination *exam, enum engine asked)
{
	struct collect_request request = {.engine = asked};
	for (enum profile_kind kind = PROFILE_CPU; kind <= PROFILE_LOCK; kind++)
		request.signals[kind].duration_ns = 1;
	struct agent_traits traits = {true, exam->plan.agent_listens, can_walk(exam)};
	struct sampling_plan plan = sampling_plan_make(&exam->situation, &request, traits);
	exam->model->profiles[PROFILE_CPU].engine =
		model_intern(exam->model, STRING_OWN, engine_name(plan.engine));
	if (!exam->situation.can_read_memory && !traits.can_walk)
		error_set(&plan.remark, ERROR_UNSUPPORTED, NULL,
			  "whether jdiag can walk this JVM's stacks shows only once the agent has "
			  "handed over its memory");
	note(exam, "engine", &plan.remark);
	for (enum profile_kind kind = PROFILE_CPU; kind <= PROFILE_LOCK; kind++)
		note(exam, profile_name(kind), &plan.withheld[kind]);
	if (!plan.uses_jvmti && exam->situation.circumstances & WITH_VIRTUAL_THREADS)
		model_add_outcome(exam->model, "virtual_threads", OUTCOME_OK,
				  "the JVM uses them, so the agent samples without JVMTI", NULL);
}

/* The commands that go beyond a default capture. */
static void check_other_actions(const struct examination *exam)
{
	static const enum action others[] = {ACTION_HEAP_WALK, ACTION_LIVE_HEAP_WALK, ACTION_JFR};
	for (size_t i = 0; i < COUNT_OF(others); i++) {
		const struct action_row *row = actions_row(others[i]);
		const struct defect *defect = actions_defect(&exam->situation, others[i], false);
		struct error remark = {0};
		if (actions_check(&exam->situation, others[i], true, &remark) == 0 && defect)
			error_set(&remark, ERROR_UNSUPPORTED, NULL,
				  "%s is used only when asked for; on this build %s", row->name,
				  defect->reason);
		note(exam, row->key, &remark);
	}
}

static void check_debug_information(const struct examination *exam)
{
	if (!model_fact_number(exam->model, FACT_DEBUG_NON_SAFEPOINTS, false))
		model_add_outcome(exam->model, "inlining", OUTCOME_NOTE,
				  "without DebugNonSafepoints, time in an inlined method can be "
				  "charged to its neighbours",
				  "start the JVM with -XX:+UnlockDiagnosticVMOptions "
				  "-XX:+DebugNonSafepoints");
}

static void check_loading(const struct examination *exam)
{
	if (!exam->plan.agent_listens && situation_warns_of_agents(exam->target))
		model_add_outcome(exam->model, "loading", OUTCOME_NOTE,
				  "the first time that the agent is loaded, the JDK prints a "
				  "warning to the application's standard error",
				  "-XX:+EnableDynamicAgentLoading at start-up silences it");
}

static void note_profiler(struct model *model, const char *name)
{
	struct error remark;
	error_set(&remark, ERROR_BUSY,
		  "both can run, and their costs add up; only one agent can sample allocations at "
		  "a time",
		  "%s is in the JVM", name);
	model_add_outcome(model, "profilers", OUTCOME_NOTE, remark.message, remark.next);
}

static void check_profilers(const struct examination *exam)
{
	const char *name;
	for (size_t i = 0; (name = situation_profiler(exam->target, i)); i++)
		if (*name)
			note_profiler(exam->model, name);
	if (tasks_have_name(exam->target->proc_fd, "JFR Recorder Thread"))
		model_add_outcome(exam->model, "profilers", OUTCOME_NOTE,
				  "Flight Recorder is or was recording; jdiag does not disturb it",
				  NULL);
}

static void check_headroom(const struct examination *exam)
{
	int64_t bytes = exam->situation.headroom_bytes;
	if (bytes == INT64_MAX || bytes < PLAN_AGENT_HEADROOM_BYTES)
		return;
	struct error remark;
	error_set(&remark, ERROR_NONE, NULL, "the JVM is %" PRId64 " MiB below its memory limit",
		  bytes >> 20);
	model_add_outcome(exam->model, "headroom", OUTCOME_OK, remark.message, NULL);
}

/* With no JVM to look at, there are still our own rights. */
static void check_own_rights(struct model *model)
{
	const uint64_t to_switch = 1 << CAP_SETUID | 1 << CAP_SETGID,
		       to_trace = 1 << CAP_SYS_PTRACE;
	struct proc_status own = {0};
	proc_read_status(AT_FDCWD, "/proc/self/status", &own);

	struct error obstacle = {0};
	if ((own.permitted_capabilities & to_switch) != to_switch)
		error_set(&obstacle, ERROR_PERMISSION,
			  "for another JVM, run jdiag with its uid and gid, or as root",
			  "jdiag can reach only JVMs of uid %u and gid %u", own.uid, own.gid);
	model_add_outcome(model, "user", OUTCOME_OK,
			  obstacle.code ? obstacle.message
					: "jdiag can take on the uid and gid of any JVM",
			  obstacle.next);

	int scope = proc_ptrace_scope();
	struct situation any = {
		.can_inspect = true,
		.can_read_memory = !scope || (scope < 3 && own.permitted_capabilities & to_trace),
		.ptrace_scope = scope};
	struct plan plan = plan_make(&any, &(struct collect_request){0});
	check_access(model, "outside", &plan.memory_obstacle,
		     "the kernel lets jdiag read the memory of the JVMs that it can reach");
}

int collect_examine(const struct collect_request *request, struct raw_capture *raw,
		    struct error *err)
{
	if (!request->pid) {
		check_own_rights(&raw->model);
		return 0;
	}
	AUTO_TARGET struct target target = {0};
	if (target_open(&target, request->pid, err) < 0 ||
	    situation_await_jvm(&target, request->stop_fd, err) < 0)
		return -1;
	target_find_cgroup(&target);
	target_structs(&target);

	struct examination exam = {&target, &raw->model, situation_observe(&target), {0}};
	situation_observe_for_loading(&target, &exam.situation);
	situation_observe_for_sampling(&target, &exam.situation);
	situation_observe_for_jvmti(&target, &exam.situation);
	exam.plan = plan_make(&exam.situation, request);
	exam.model->level = exam.plan.level;
	facts_record(&target, exam.model);
	facts_record_condition(&exam.situation, exam.model);

	check_means(&exam);
	check_headroom(&exam);
	if (exam.plan.level == LEVEL_AGENT) {
		check_sampling(&exam, request->engine);
		check_loading(&exam);
	}
	if (!exam.plan.attach_obstacle.code)
		check_other_actions(&exam);
	check_profilers(&exam);
	check_debug_information(&exam);
	return 0;
}

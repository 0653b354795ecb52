/* What the JVM and the kernel do to the application. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define SLOW_SAFEPOINT_SHARE 0.15
#define SLOW_SAFEPOINT_SECONDS 0.05 /* each; on a crowded machine threads are slow to stop, too */
#define CRITICAL_THROTTLED_SHARE 0.75
#define MEMORY_NOTED 0.9
#define MEMORY_WARNED 0.95

static bool is_named_as_stalling(const struct study *study, uint32_t person)
{
	const struct fact *fact;
	for (uint32_t i = 0; (fact = table_row(&study->model->facts, i)); i++)
		if (fact->id == FACT_STALLED_BY &&
		    strcmp(model_text(study->model, fact->text), study_name(study, person)) == 0)
			return true;
	return false;
}

static void blame_runners(struct inquiry *inquiry, struct finding *finding)
{
	struct study *study = inquiry->study;
	bool are_named = model_fact(study->model, FACT_STALLED_BY);
	AUTO_PARTY struct party runners = party_of(study);
	AUTO_PARTY struct party all = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		enum doing doing = study_stance(study, activity)->doing;
		if (doing == DOING_RUN &&
		    (!are_named || is_named_as_stalling(study, activity->person)))
			party_add(&runners, activity);
		if (doing == DOING_RUN || doing == DOING_HELD)
			party_add(&all, activity);
	}
	if (runners.samples) {
		const struct sight *sight = party_typical(&runners);
		give_evidence(inquiry, finding, "Running meanwhile: %s at %s (%s)",
			      say_who(inquiry, &runners),
			      say_trail(inquiry, sight->stack, sight->stance.site),
			      format_plural(runners.samples, "sample").text);
		name_causes(inquiry, finding, sight->stance.site);
	} else if (are_named) {
		give_evidence(inquiry, finding, "Still running: \"%s\"",
			      model_fact_text(study->model, FACT_STALLED_BY));
	}
	party_explain(&all);
}

/* Where the threads of a stopped JVM happen to be says nothing. */
static void report_stop(struct inquiry *inquiry)
{
	struct finding *finding =
		inquiry_report(inquiry, KIND_STOPPED, SEVERITY_CRITICAL, "The JVM is stopped",
			       "Find out who stopped it; kill -CONT or the debugger resumes it.");
	give_evidence(inquiry, finding, "A signal or a debugger holds all of its threads");
	finding->share_of = "the time";
	finding->share = 1;
	AUTO_PARTY struct party all = party_of(inquiry->study);
	for (uint32_t i = 0; i < inquiry->study->activities.count; i++)
		party_add(&all, table_row(&inquiry->study->activities, i));
	party_explain(&all);
}

void rule_safepoint(struct inquiry *inquiry)
{
	const struct load *load = &inquiry->study->load;
	const char *condition = model_fact_text(inquiry->model, FACT_CONDITION);
	if (strcmp(condition, "stopped") == 0) {
		report_stop(inquiry);
		return;
	}
	bool is_stuck = strcmp(condition, "stuck before a safepoint") == 0;
	double seconds = load->safepoint_share * (double)inquiry->study->duration_ns / 1e9;
	if (!is_stuck && (load->safepoint_share < SLOW_SAFEPOINT_SHARE ||
			  load->throttled_share >= THROTTLED_SHARE ||
			  seconds < load->safepoints * SLOW_SAFEPOINT_SECONDS))
		return;
	struct finding *finding =
		inquiry_report(inquiry, KIND_SAFEPOINT, SEVERITY_CRITICAL,
			       is_stuck ? "The JVM is stuck before a safepoint"
					: "Threads are slow to reach safepoints",
			       "Look for a long counted loop; -XX:+UseCountedLoopSafepoints, or "
			       "G1, gives it a poll.");
	if (is_stuck)
		give_evidence(inquiry, finding,
			      "All other threads are stopped until the running one gets there");
	else
		give_evidence(inquiry, finding, "The JVM waited %s for threads to stop, at %s",
			      format_time(seconds * 1e9).text,
			      format_plural((uint64_t)MAX(load->safepoints, 1), "safepoint").text);
	blame_runners(inquiry, finding);
	finding->share_of = "the time";
	finding->share = is_stuck ? 1 : MIN(load->safepoint_share, 1);
}

void rule_throttling(struct inquiry *inquiry)
{
	const struct load *load = &inquiry->study->load;
	if (load->throttled_share < THROTTLED_SHARE)
		return;
	inquiry->check->has_found = true;
	struct finding *finding = inquiry_find(inquiry, KIND_HOT_CODE);
	finding = finding ? finding : inquiry_find(inquiry, KIND_CHURN);
	finding = finding ? finding : inquiry_find(inquiry, KIND_GC);
	if (!finding) {
		finding = inquiry_report(inquiry, "cpu-throttling",
					 load->throttled_share >= CRITICAL_THROTTLED_SHARE
						 ? SEVERITY_CRITICAL
						 : SEVERITY_WARNING,
					 "The CPU limit throttles the JVM",
					 "Raise or remove the container's CPU limit.");
		finding->share_of = "periods";
		finding->share = MIN(load->throttled_share, 1);
	}
	give_evidence(inquiry, finding,
		      "Throttled in %s of periods, for %s in all, at a limit of %g cores",
		      say_share(inquiry, load->throttled_share, 1),
		      format_time(MAX(load->throttled_ns, 0)).text, load->available_cores);
}

/* Threads are ready to run, the JVM has cores to spare on paper, and yet they do not run. */
void rule_crowded_machine(struct inquiry *inquiry)
{
	const struct study *study = inquiry->study;
	const struct load *load = &study->load;
	double ready = study->running - study->running_virtual;
	if (!study->is_timed || load->cores < 0 || load->throttled_share >= THROTTLED_SHARE ||
	    ready < 2 * load->cores + 1 || load->cores > load->available_cores / 2)
		return;
	struct finding *finding = inquiry_report(
		inquiry, "cpu-contention", SEVERITY_NOTE, "Other processes seem to take the CPU",
		"See what else runs on the machine; in a pod, raise the CPU request.");
	give_evidence(inquiry, finding,
		      "%s ready to run on average, but the JVM got %.1f of %g cores",
		      say_threads(inquiry, ready), load->cores, load->available_cores);
}

void rule_memory_limit(struct inquiry *inquiry)
{
	const struct load *load = &inquiry->study->load;
	double used = load->memory_limit > 0 ? load->working_set / load->memory_limit : 0;
	if (used < MEMORY_NOTED && load->oom_kills <= 0)
		return;
	enum severity severity = used >= MEMORY_WARNED ? SEVERITY_WARNING : SEVERITY_NOTE;
	inquiry->check->has_found = severity > SEVERITY_NOTE || load->oom_kills > 0;
	struct finding *finding = inquiry_find(inquiry, KIND_LEAK);
	if (!finding)
		finding = inquiry_report(inquiry, "memory-limit", severity,
					 "Memory is near the container's limit",
					 "Raise the limit, or lower -Xmx: metaspace, stacks and "
					 "direct buffers come on top of the heap.");
	if (used > 0)
		give_evidence(
			inquiry, finding, "%s %s of its %s%s",
			model_fact(inquiry->model, FACT_MEMORY_LIMIT_SHARED)
				? "The pod or slice that it is in uses"
				: "The container uses",
			format_bytes(load->working_set).text, format_bytes(load->memory_limit).text,
			load->heap_committed > 0 ? say(inquiry, ", of which the heap has %s",
						       format_bytes(load->heap_committed).text)
						 : "");
	if (load->oom_kills > 0) {
		give_evidence(inquiry, finding, "%s in its cgroup during the capture",
			      format_plural((uint64_t)load->oom_kills, "OOM kill").text);
		finding->severity = SEVERITY_CRITICAL;
	}
}

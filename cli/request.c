#include "cli/request.h"

#include <stdio.h>
#include <sys/param.h>

#include "cli/save.h"

static void check_profile(const struct options *options, const struct policy *policy,
			  enum profile_kind kind, struct error *err)
{
	policy_check_interval(policy, kind, options->profiles[kind].interval, err);
	if (!options->profiles[kind].named)
		return;
	policy_check_evidence(policy, kind, err);
	char option[32];
	snprintf(option, sizeof option, "--%s", evidence_name(kind));
	bool works_from_outside = profile_kinds[kind].is_periodic;
	if (works_from_outside && options->no_agent)
		policy_check_level(policy, LEVEL_OUTSIDE, "--no-agent", err);
	else if (!works_from_outside || !policy_allows_level(policy, LEVEL_OUTSIDE))
		policy_check_level(policy, LEVEL_AGENT, option, err);
}

static void check_walk(const struct options *options, const struct policy *policy,
		       struct error *err)
{
	const char *key = policy_key_against_heap_walk(policy);
	bool is_forced = options->walk == HEAP_WALK_ONCE || options->walk == HEAP_WALK_TWICE;
	if (key && is_forced && options_have(options, "walk"))
		policy_refuse(policy, key, "leave out --walk", err, "does not allow a heap walk");
}

static void check_engine(const struct options *options, const struct policy *policy,
			 struct error *err)
{
	bool is_perf = options->engine == ENGINE_PERF;
	if (is_perf && !policy->allow_perf_events)
		policy_refuse(policy, "allow.perf_events", "leave out --engine perf", err,
			      "does not allow perf events");
	if (options->engine != ENGINE_AUTO)
		policy_check_level(policy, is_perf ? LEVEL_OUTSIDE : LEVEL_AGENT, "--engine", err);
}

void request_check_attach(const struct options *options, const struct policy *policy,
			  struct error *err)
{
	int64_t asked_ns = options_have(options, "duration") ? options->duration_ns : 0;
	FOR_EACH_PRIMARY_PROFILE (kind) {
		check_profile(options, policy, kind, err);
		asked_ns = MAX(asked_ns, options->profiles[kind].duration_ns);
	}
	policy_check_duration(policy, MAX(asked_ns, options->jfr.duration_ns), err);
	const char *key = options->jfr.named ? policy_key_against_jfr(policy) : NULL;
	if (key)
		policy_refuse(policy, key, POLICY_NEXT_SHOW, err,
			      "does not allow all that --jfr records");
	check_walk(options, policy, err);
	check_engine(options, policy, err);
	if (options->dumps && options_have(options, "dumps"))
		policy_check_evidence(policy, EVIDENCE_DUMPS, err);
	if (!(policy->evidence & ~(1U << EVIDENCE_JFR | 1U << EVIDENCE_HISTOGRAM)))
		policy_refuse(policy, "allow.signals", POLICY_NEXT_SHOW, err,
			      "allows neither samples nor thread dumps");
}

void request_check_watch(const struct options *options, const struct policy *policy,
			 struct error *err)
{
	request_check_attach(options, policy, err);
	char limit[CLOCK_TEXT_BYTES];
	if (policy->max_capture_ns && !options_have(options, "duration"))
		policy_refuse(policy, "limits.duration", "add -d TIME", err,
			      "allows a capture of %s at most, and a watch has no end",
			      clock_format_duration(policy->max_capture_ns, limit));
	if (options->url && !policy->allow_export)
		policy_refuse(policy, "allow.export", "leave out --push", err,
			      "does not allow export");
}

void request_check_threaddump(const struct options *options, const struct policy *policy,
			      struct error *err)
{
	policy_check_evidence(policy, EVIDENCE_DUMPS, err);
	policy_check_duration(policy, (options->count - 1) * options->every_ns, err);
	if (options->outside)
		policy_check_level(policy, LEVEL_OUTSIDE, "--outside", err);
	if (options->attach)
		policy_check_level(policy, LEVEL_ATTACH, "--attach", err);
}

void request_check_memory(const struct options *options, const struct policy *policy,
			  struct error *err)
{
	check_walk(options, policy, err);
	if (options_have(options, "duration"))
		policy_check_duration(policy, options->duration_ns, err);
}

bool request_reads_histogram(const struct options *options, const struct policy *policy)
{
	return options->histogram && !options->live && !options->all &&
	       !policy_key_against_heap_walk(policy);
}

void request_check_heapdump(const struct options *options, const struct policy *policy,
			    struct error *err)
{
	if (options->histogram)
		policy_check_evidence(policy, EVIDENCE_HISTOGRAM, err);
	else if (!policy->allow_heap_dump)
		policy_refuse(policy, "allow.heap_dump", "use jdiag memory, or --histogram", err,
			      "does not allow heap dumps");
	if (!request_reads_histogram(options, policy))
		policy_check_level(policy, LEVEL_ATTACH, "heapdump", err);
}

/* Opening an artifact checks this too, but that comes after the server's address is checked. */
void request_check_push(const struct options *options, const struct policy *policy,
			struct error *err)
{
	policy_check_export(policy, &(struct justification){options->reason, options->incident},
			    err);
}

void request_check_prune(const struct options *options, const struct policy *policy,
			 struct error *err)
{
	if (options->deletes)
		policy_check_reason(policy, options->reason, err);
}

bool request_wants_artifact(const struct options *options)
{
	unsigned flags = options->command->flags;
	return options->output || (flags & COMMAND_WRITES_ARTIFACT && !options->histogram) ||
	       (flags & COMMAND_ONLY_MEMORY && save_has_options(options));
}

int request_check(const struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	const struct command *command = options->command;
	const struct policy *policy = &invocation->policy;
	*err = (struct error){0};
	if (command->check_policy)
		command->check_policy(options, policy, err);

	bool captures = command->flags & COMMAND_CAPTURES;
	if (captures && !policy->levels && !err->code)
		policy_refuse(policy, "allow.levels", POLICY_NEXT_SHOW, err,
			      "allows no access to a JVM");
	if (command->flags & COMMAND_NEEDS_JUSTIFICATION)
		policy_check_justification(
			policy, &(struct justification){options->reason, options->incident}, err);
	const struct artifact_request artifact = invocation_artifact_request(invocation);
	if (captures && request_wants_artifact(options))
		policy_check_artifact(policy, &artifact, err);
	if (options->no_redact && !policy->allow_unredacted)
		policy_refuse(policy, "allow.unredacted", "leave out --no-redact", err,
			      "does not allow unredacted output");
	return err->code ? -1 : 0;
}

static int64_t default_duration_ns(const struct options *options, const struct policy *policy)
{
	return policy->max_capture_ns ? MIN(options->duration_ns, policy->max_capture_ns)
				      : options->duration_ns;
}

static void add_profiles(const struct options *options, const struct policy *policy,
			 struct collect_request *request)
{
	int64_t default_ns = default_duration_ns(options, policy);
	request->engine = (enum engine)options->engine;
	request->dumps =
		policy_allows_evidence(policy, EVIDENCE_DUMPS) ? (uint32_t)options->dumps : 0;
	if (options->jfr.named)
		request->duration_ns = request->jfr_ns =
			options->jfr.duration_ns ? options->jfr.duration_ns : default_ns;
	FOR_EACH_PRIMARY_PROFILE (kind) {
		const struct profile_option *option = &options->profiles[kind];
		struct profile_request *profile = &request->profiles[kind];
		*profile = (struct profile_request){.interval = option->interval,
						    .least_interval = policy->min_intervals[kind],
						    .named = option->named};
		if (option->named)
			profile->duration_ns =
				option->duration_ns ? option->duration_ns : default_ns;
		request->duration_ns = MAX(request->duration_ns, profile->duration_ns);
	}
	if (request->duration_ns)
		return;
	request->duration_ns = default_ns;
	bool can_sample = policy_allows_level(policy, LEVEL_AGENT) ||
			  policy_allows_level(policy, LEVEL_OUTSIDE);
	FOR_EACH_PRIMARY_PROFILE (kind)
		request->profiles[kind].duration_ns =
			can_sample && policy_allows_evidence(policy, kind) ? default_ns : 0;
}

struct collect_request request_from_options(const struct options *options,
					    const struct policy *policy, struct buffer *recording)
{
	struct collect_request request = {
		.recording = policy_key_against_jfr(policy) ? NULL : recording,
		.no_agent = options->no_agent || !policy_allows_level(policy, LEVEL_AGENT),
		.forbidden_levels = ~policy->levels,
		.allows_perf_events = policy->allow_perf_events,
		.cpu_budget_percent = policy->cpu_budget_percent,
		.pause_budget_ns = policy->pause_budget_ns,
		.heap_walk_budget_ns = options->walk_budget_ns,
		.stop_fd = -1,
	};
	if (options->command->flags & (COMMAND_SAMPLES | COMMAND_ONLY_MEMORY) &&
	    !policy_key_against_heap_walk(policy))
		request.heap_walk = (enum heap_walk_mode)options->walk;
	if (options->command->flags & COMMAND_ONLY_MEMORY) {
		request.mode = CAPTURE_MEMORY;
		request.duration_ns = default_duration_ns(options, policy);
	}
	if (options->command->flags & COMMAND_SAMPLES)
		add_profiles(options, policy, &request);
	if (!(options->command->flags & COMMAND_ONLY_DUMPS))
		return request;
	request.dumps = (uint32_t)options->count;
	request.dump_every_ns = options->every_ns;
	request.dump_locks = options->locks;
	request.outside = options->outside;
	request.forces_attach =
		options->attach || options->locks; /* only the JVM can list them all */
	request.dump_holders = options->format != FORMAT_TEXT || options->output;
	request.mode = CAPTURE_THREAD_DUMPS;
	return request;
}

#include "cli/request.h"

#include <stdio.h>
#include <sys/param.h>

#include "cli/commands.h"
#include "core/size.h"
#include "retention/keys.h"
#include "retention/recipients.h"

#define NEXT_SEE "jdiag policy shows what is allowed"

/* Each check adds its refusal to `err`, so that the user hears of all at once. */
struct check {
	const struct options *options;
	const struct policy *policy;
	struct error *err;
};

static bool allows(const struct policy *policy, unsigned evidence)
{
	return policy->evidence & 1U << evidence;
}

static bool allows_level(const struct policy *policy, enum access_level level)
{
	return policy->levels & 1U << level;
}

static void check_reason(const struct check *check)
{
	const struct policy *policy = check->policy;
	if (policy->require_reason && text_is_blank(check->options->reason))
		policy_refuse(policy, "require.reason", "add --reason TEXT", check->err,
			      "requires a reason");
}

static void check_record(const struct check *check)
{
	const struct policy *policy = check->policy;
	check_reason(check);
	if (policy->require_incident && text_is_blank(check->options->incident))
		policy_refuse(policy, "require.incident", "add --incident ID", check->err,
			      "requires an incident id");
}

static void check_sealing(const struct check *check)
{
	const struct options *options = check->options;
	const struct policy *policy = check->policy;
	const char *rule = policy->allow_plaintext ? recipients_rule(policy) : "allow.plaintext";
	if (options->plaintext && rule)
		policy_refuse(policy, rule, "leave out --plaintext", check->err,
			      "does not allow unencrypted artifacts");

	bool has_any = keys_names_recipients(options);
	for (const struct policy *layer = policy; layer; layer = layer->site)
		has_any |= layer->always_recipients.count > 0;
	if (policy->require_recipient && !has_any)
		policy_refuse(policy, "require.recipient", "add -r KEY or -R FILE", check->err,
			      "requires a recipient");

	char limit[CLOCK_TEXT_BYTES];
	if (policy->longest_retention_ns && options->retain_ns > policy->longest_retention_ns)
		policy_refuse(policy, "retention.longest", "lower --retain", check->err,
			      "keeps an artifact for %s at most",
			      clock_format_duration(policy->longest_retention_ns, limit));
}

static void check_evidence(const struct check *check, unsigned evidence)
{
	if (!allows(check->policy, evidence))
		policy_refuse(check->policy, "allow.signals", NEXT_SEE, check->err,
			      "does not allow \"%s\"", evidence_name(evidence));
}

static void check_level(const struct check *check, enum access_level level, const char *what)
{
	if (!allows_level(check->policy, level))
		policy_refuse(check->policy, "allow.levels", NEXT_SEE, check->err,
			      "does not allow the level \"%s\", which %s needs",
			      access_level_name(level), what);
}

static void check_duration(const struct check *check, int64_t duration_ns)
{
	int64_t longest_ns = check->policy->longest_capture_ns;
	char limit[CLOCK_TEXT_BYTES];
	if (longest_ns && duration_ns > longest_ns)
		policy_refuse(check->policy, "limits.duration", "ask for less time", check->err,
			      "allows a capture of %s at most",
			      clock_format_duration(longest_ns, limit));
}

/* A recording has samples of its own, at rates of its own. Returns the rule against it, or NULL. */
static const char *rule_against_jfr(const struct policy *policy)
{
	if (!allows(policy, EVIDENCE_JFR))
		return "allow.signals";
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (profile_kinds[kind].is_in_jfr && !allows(policy, kind))
			return "allow.signals";
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (policy->least_intervals[kind] > profile_kinds[kind].jfr_interval)
			return profile_kinds[kind].interval_policy_key;
	return allows_level(policy, LEVEL_ATTACH) ? NULL : "allow.levels";
}

static void check_signal(const struct check *check, enum profile_kind kind)
{
	const struct policy *policy = check->policy;
	const struct profile_option *signal = &check->options->profiles[kind];
	const struct profile_descriptor *descriptor = &profile_kinds[kind];
	char text[CLOCK_TEXT_BYTES];
	if (signal->interval && signal->interval < policy->least_intervals[kind])
		policy_refuse(
			policy, descriptor->interval_policy_key, "give a longer interval, or none",
			check->err, "allows no --%s-interval below %s", evidence_name(kind),
			(descriptor->unit == WEIGHT_BYTES ? size_format : clock_format_duration)(
				policy->least_intervals[kind], text));
	if (!signal->named)
		return;
	check_evidence(check, kind);
	snprintf(text, sizeof text, "--%s", evidence_name(kind));
	bool has_stacks_otherwise = descriptor->is_periodic && allows_level(policy, LEVEL_OUTSIDE);
	if (descriptor->is_periodic && check->options->no_agent)
		check_level(check, LEVEL_OUTSIDE, "--no-agent");
	else if (!has_stacks_otherwise)
		check_level(check, LEVEL_AGENT, text);
}

static void check_attach(const struct check *check)
{
	const struct options *options = check->options;
	const struct policy *policy = check->policy;
	int64_t asked_ns = options_have(options, "duration") ? options->duration_ns : 0;
	FOR_EACH_PRIMARY_PROFILE (kind) {
		check_signal(check, kind);
		asked_ns = MAX(asked_ns, options->profiles[kind].duration_ns);
	}
	check_duration(check, MAX(asked_ns, options->jfr.duration_ns));
	const char *rule = options->jfr.named ? rule_against_jfr(policy) : NULL;
	if (rule)
		policy_refuse(policy, rule, NEXT_SEE, check->err,
			      "does not allow all that --jfr records");
	if (options->engine != ENGINE_AUTO)
		check_level(check, LEVEL_AGENT, "--engine");
	if (options->dumps && options_have(options, "dumps"))
		check_evidence(check, EVIDENCE_DUMPS);
	if (!(policy->evidence & ~(1U << EVIDENCE_JFR | 1U << EVIDENCE_HISTOGRAM)))
		policy_refuse(policy, "allow.signals", NEXT_SEE, check->err,
			      "allows neither samples nor thread dumps");
}

static void check_watch(const struct check *check)
{
	const struct options *options = check->options;
	const struct policy *policy = check->policy;
	check_attach(check);
	char limit[CLOCK_TEXT_BYTES];
	if (policy->longest_capture_ns && !options_have(options, "duration"))
		policy_refuse(policy, "limits.duration", "add -d TIME", check->err,
			      "allows a capture of %s at most, and a watch has no end",
			      clock_format_duration(policy->longest_capture_ns, limit));
	if (options->url && !policy->allow_export)
		policy_refuse(policy, "allow.export", "leave out --push", check->err,
			      "does not allow export");
}

static void check_threaddump(const struct check *check)
{
	const struct options *options = check->options;
	check_evidence(check, EVIDENCE_DUMPS);
	check_duration(check, (options->count - 1) * options->every_ns);
	if (options->outside)
		check_level(check, LEVEL_OUTSIDE, "--outside");
	if (options->attach)
		check_level(check, LEVEL_ATTACH, "--attach");
}

static void check_heapdump(const struct check *check)
{
	if (check->options->histogram)
		check_evidence(check, EVIDENCE_HISTOGRAM);
	else if (!check->policy->allow_heap_dump)
		policy_refuse(check->policy, "allow.heap_dump",
			      "use --histogram, or `jdiag attach --live`", check->err,
			      "does not allow heap dumps");
	check_level(check, LEVEL_ATTACH, "heapdump");
}

int permit_options(const struct options *options, const struct policy *policy, struct error *err)
{
	const struct check check = {options, policy, err};
	*err = (struct error){0};
	enum command_id id = options->command->id;
	if (id == COMMAND_ATTACH)
		check_attach(&check);
	else if (id == COMMAND_THREADDUMP)
		check_threaddump(&check);
	else if (id == COMMAND_HEAPDUMP)
		check_heapdump(&check);
	else if (id == COMMAND_WATCH)
		check_watch(&check);
	else if (id == COMMAND_PUSH)
		return permit_export(options, policy, false, err);

	if (id == COMMAND_ATTACH || id == COMMAND_WATCH || id == COMMAND_THREADDUMP ||
	    id == COMMAND_HEAPDUMP) {
		if (!policy->levels && !err->code)
			policy_refuse(policy, "allow.levels", NEXT_SEE, err,
				      "allows no access to a JVM");
		check_record(&check);
		if (options->output || (id != COMMAND_THREADDUMP && !options->histogram))
			check_sealing(&check);
	}
	if (id == COMMAND_HOLD)
		check_record(&check);
	if (options->deletes)
		check_reason(&check);
	if (options->no_redact && !policy->allow_unredacted)
		policy_refuse(policy, "allow.unredacted", "leave out --no-redact", err,
			      "does not allow unredacted output");
	return err->code ? -1 : 0;
}

int permit_export(const struct options *options, const struct policy *policy, bool reseals,
		  struct error *err)
{
	const struct check check = {options, policy, err};
	*err = (struct error){0};
	if (!policy->allow_export)
		return policy_refuse(policy, "allow.export",
				     "read it with jdiag report, as text, JSON or a page", err,
				     "does not allow export");
	check_record(&check);
	if (reseals)
		check_sealing(&check);
	return err->code ? -1 : 0;
}

static void fill_attach(const struct options *options, const struct policy *policy,
			struct collect_request *request)
{
	int64_t usual_ns = options->duration_ns;
	if (policy->longest_capture_ns)
		usual_ns = MIN(usual_ns, policy->longest_capture_ns);
	request->engine = (enum engine)options->engine;
	request->dumps = allows(policy, EVIDENCE_DUMPS) ? (uint32_t)options->dumps : 0;
	if (options->jfr.named)
		request->duration_ns = request->jfr_ns =
			options->jfr.duration_ns ? options->jfr.duration_ns : usual_ns;
	FOR_EACH_PRIMARY_PROFILE (kind) {
		const struct profile_option *option = &options->profiles[kind];
		struct profile_request *signal = &request->profiles[kind];
		*signal = (struct profile_request){.interval = option->interval,
						   .least_interval = policy->least_intervals[kind],
						   .named = option->named};
		if (option->named)
			signal->duration_ns = option->duration_ns ? option->duration_ns : usual_ns;
		request->duration_ns = MAX(request->duration_ns, signal->duration_ns);
	}
	if (request->duration_ns)
		return;
	request->duration_ns = usual_ns;
	bool samples = allows_level(policy, LEVEL_AGENT) || allows_level(policy, LEVEL_OUTSIDE);
	FOR_EACH_PRIMARY_PROFILE (kind)
		request->profiles[kind].duration_ns =
			samples && allows(policy, kind) ? usual_ns : 0;
}

struct collect_request request_from_options(const struct options *options,
					    const struct policy *policy, struct buffer *recording)
{
	struct collect_request request = {
		.recording = rule_against_jfr(policy) ? NULL : recording,
		.no_agent = options->no_agent || !allows_level(policy, LEVEL_AGENT),
		.forbidden_levels = ~policy->levels,
		.cpu_budget_percent = policy->cpu_budget_percent,
		.pause_budget_ns = policy->pause_budget_ns,
		.stop_fd = -1,
	};
	if (options->command->id == COMMAND_ATTACH || options->command->id == COMMAND_WATCH)
		fill_attach(options, policy, &request);
	if (options->command->id != COMMAND_THREADDUMP)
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

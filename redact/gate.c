#include "redact/gate.h"

#include "core/model/capture_private.h"
#include "core/secret.h"
#include "redact/remove_patterns.h"

/* RULE_DROP leaves nothing, and RULE_OPEN_CODE needs more than the text. */
static void (*const functions[RULE_COUNT])(struct redactor *, struct span) = {
	[RULE_KEEP] = rule_keep,
	[RULE_PSEUDONYM] = rule_pseudonym,
	[RULE_WORDS] = rule_words,
	[RULE_NAME] = rule_name,
	[RULE_CUT_NAME] = rule_cut_name,
	[RULE_PATH] = rule_path,
	[RULE_SOURCE_FILE] = rule_source_file,
	[RULE_MODULE] = rule_module,
	[RULE_MAIN] = rule_main,
	[RULE_JVM_ARGUMENT] = rule_jvm_argument,
	[RULE_VERSION] = rule_version,
};

static bool keeps_everything(const struct policy *policy)
{
	if (policy->keeps_everything)
		return true;
	for (; policy; policy = policy->site)
		for (size_t kind = 0; kind < STRING_KIND_COUNT; kind++)
			if (policy->rules[kind] != RULE_KEEP || policy->patterns.count)
				return false;
	return true;
}

/* Marks the bytes that must be replaced under every rule. Returns false if there are none. */
static bool mark_removed(const struct gate *gate, const struct string *string,
			 bool marks[STRING_MAX_BYTES])
{
	bool any = remove_patterns_mark(gate->policy, string, marks);
	if (!any)
		memset(marks, false, string->length);
	for (size_t stage = 0; stage < gate->stage_count; stage++)
		any |= script_names_mark(&gate->scripts[stage], string, marks);
	return any;
}

/* Leaves the result in the redactor's buffer. Returns false if there was nothing to do. */
static bool apply_stage(struct gate *gate, size_t stage, enum string_kind kind, unsigned usage,
			struct span text)
{
	struct redactor *redactor = &gate->redactor;
	enum redaction_rule rule = gate->stages[stage].rules[kind];
	if (rule == RULE_KEEP && !redactor->removed)
		return false;
	redactor->allowlist = &gate->stages[stage];
	redactor->text = text;
	redactor->replaced_until = text.at;
	buffer_truncate(&redactor->out, 0);
	if (rule == RULE_OPEN_CODE)
		rule_open_code(redactor, kind, usage, text);
	else if (functions[rule])
		functions[rule](redactor, text);
	redactor->removed = NULL;
	return true;
}

static void rewrite_string(struct gate *gate, struct strings *strings, string_id id,
			   uint8_t *const usages[GATE_MAX_STAGES], struct redaction *redaction)
{
	const struct string *string = strings_get(strings, id);
	const struct buffer *out = &gate->redactor.out;
	bool marks[STRING_MAX_BYTES], changed = false;
	gate->redactor.removed = mark_removed(gate, string, marks) ? marks : NULL;
	for (size_t stage = 0; stage < gate->stage_count && stage < GATE_MAX_STAGES; stage++) {
		if (!apply_stage(gate, stage, string->kind, usages[stage] ? usages[stage][id] : 0,
				 span_over(string->text, string->length)) ||
		    strcmp(buffer_text(out), string->text) == 0)
			continue;
		strings_replace(strings, id, buffer_text(out), out->length);
		changed = true;
	}
	gate->redactor.removed = NULL;
	redaction->changed[string->kind] += changed;
}

static bool needs_usages(const struct allowlist *stage)
{
	return stage->rules[STRING_METHOD] == RULE_OPEN_CODE ||
	       stage->rules[STRING_SOURCE_FILE] == RULE_OPEN_CODE ||
	       stage->rules[STRING_SYMBOL] == RULE_OPEN_CODE;
}

static int rewrite_strings(struct gate *gate, struct model *model, struct redaction *redaction,
			   struct error *err)
{
	/*
	 * open_source_find_usages can add strings. They are already pseudonyms, and have no usage.
	 */
	uint32_t count = strings_count(&model->strings);
	uint8_t *usages[GATE_MAX_STAGES] = {0};
	int result = 0;
	for (size_t stage = 0; stage < gate->stage_count; stage++) {
		gate->redactor.allowlist = &gate->stages[stage];
		if (needs_usages(&gate->stages[stage]) &&
		    !(usages[stage] = open_source_find_usages(&gate->redactor, model)))
			result = error_no_memory(err);
	}
	uint8_t *const none[GATE_MAX_STAGES] = {0};
	for (string_id id = 1; result == 0 && id < strings_count(&model->strings); id++)
		rewrite_string(gate, &model->strings, id, id < count ? usages : none, redaction);
	for (size_t stage = 0; stage < gate->stage_count; stage++)
		free(usages[stage]);
	return result < 0 ? -1 : buffer_check(&gate->redactor.out, err);
}

int gate_learn(struct gate *gate, const struct raw_capture *raw, struct error *err)
{
	for (size_t stage = 0; stage < gate->stage_count; stage++)
		if (script_names_learn(&gate->scripts[stage], &raw->model, err) < 0)
			return -1;
	const struct strings *strings = &raw->model.strings;
	bool marks[STRING_MAX_BYTES];
	for (string_id id = 1; !gate->has_learned && id < strings_count(strings); id++) {
		/*
		 * A name that is removed, even in part, is not shown, so its words must not become
		 * allowed.
		 */
		const struct string *string = strings_get(strings, id);
		if ((string->kind == STRING_CLASS || string->kind == STRING_METHOD) &&
		    gate->stage_count && mark_removed(gate, string, marks))
			continue;
		for (size_t stage = 0; stage < gate->stage_count; stage++)
			allowlist_learn(&gate->stages[stage], string->kind,
					span_over(string->text, string->length));
	}
	for (size_t stage = 0; !gate->has_learned && stage < gate->stage_count; stage++)
		rule_name_learn(&gate->stages[stage], strings);
	gate->has_learned = true;
	return 0;
}

/* `redaction` starts with the record of any earlier redaction. */
static int redact_capture(struct gate *gate, struct raw_capture *raw, struct redaction *redaction,
			  struct capture **capture, struct error *err)
{
	if (gate_learn(gate, raw, err) < 0 ||
	    (gate->stage_count && rewrite_strings(gate, &raw->model, redaction, err) < 0))
		return -1;
	if (gate->stage_count || !redaction->applied)
		memcpy(redaction->policy, gate->policy->name, sizeof redaction->policy);
	redaction->applied |= gate->stage_count > 0;
	return capture_mark_redacted(raw, redaction, capture, err);
}

int gate_redact(struct gate *gate, struct raw_capture *raw, struct capture **capture,
		struct error *err)
{
	return redact_capture(gate, raw, &(struct redaction){0}, capture, err);
}

int gate_redact_again(struct gate *gate, struct capture **capture, struct error *err)
{
	struct redaction redaction = *capture_redaction(*capture);
	if (redaction.applied && gate->policy->is_default)
		return 0;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	capture_to_raw(*capture, &raw);
	*capture = NULL;
	return redact_capture(gate, &raw, &redaction, capture, err);
}

static int redact_through_hook(struct redact_hook *redact_hook, struct raw_capture *raw,
			       struct capture **capture, struct error *err)
{
	return gate_redact((struct gate *)redact_hook, raw, capture, err);
}

void gate_init(struct gate *gate, const struct policy *policy)
{
	*gate = (struct gate){.redact_hook = {.redact = redact_through_hook},
			      .policy = policy,
			      .redactor = {.key = policy->key, .out = secret_buffer()}};
	if (keeps_everything(policy))
		return;
	if (policy->site)
		allowlist_init(&gate->stages[gate->stage_count++], policy->site);
	allowlist_init(&gate->stages[gate->stage_count++], policy);
	for (size_t stage = 0; stage < gate->stage_count; stage++) {
		gate->redact_hook.needs_frames |= needs_usages(&gate->stages[stage]);
		script_names_init(&gate->scripts[stage], &gate->stages[stage]);
	}
}

void gate_deinit(struct gate *gate)
{
	buffer_deinit(&gate->redactor.out);
	for (size_t stage = 0; stage < gate->stage_count; stage++) {
		script_names_deinit(&gate->scripts[stage]);
		allowlist_deinit(&gate->stages[stage]);
	}
}

int gate_redact_once(struct raw_capture *raw, const struct policy *policy, struct capture **capture,
		     struct error *err)
{
	AUTO_GATE struct gate gate;
	gate_init(&gate, policy);
	return gate_redact(&gate, raw, capture, err);
}

int gate_redact_text(const struct policy *policy, enum string_kind kind, const char *text,
		     struct buffer *out, struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = NULL;
	string_id id = model_intern(&raw.model, kind, text);
	if (gate_redact_once(&raw, policy, &capture, err) < 0)
		return -1;
	if (model_overflow(capture_model(capture)))
		return error_no_memory(err);
	buffer_append_text(out, model_text(capture_model(capture), id));
	return buffer_check(out, err);
}

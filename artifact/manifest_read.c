#include <stdio.h>
#include <string.h>

#include "artifact/manifest.h"
#include "core/text.h"

#define NEXT_ANOTHER_COPY "get another copy of the artifact"

json_int_t manifest_format(const json_t *manifest)
{
	return json_integer_value(json_object_get(manifest, "format"));
}

int manifest_parse(const void *bytes, size_t count, json_t **manifest, struct error *err)
{
	json_error_t where;
	*manifest = json_loadb(bytes, count, JSON_REJECT_DUPLICATES, &where);
	if (!*manifest)
		return error_set(err, ERROR_MALFORMED, NEXT_ANOTHER_COPY,
				 MANIFEST_MEMBER " is damaged: line %d is not valid JSON",
				 where.line);

	json_int_t format = manifest_format(*manifest);
	if (format > ARTIFACT_FORMAT)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"use a newer jdiag, or unpack it: age -d -i KEY FILE | tar x",
			"the artifact has format %lld, and this jdiag reads up to format %d",
			format, ARTIFACT_FORMAT);
	if (format < 1 || !json_is_object(json_object_get(*manifest, "members")))
		return error_set(err, ERROR_UNSUPPORTED, "give a file that 'jdiag attach' wrote",
				 "not a jdiag artifact: its " MANIFEST_MEMBER " is not jdiag's");
	return 0;
}

int manifest_verify(const json_t *manifest, const struct members *members, struct error *err)
{
	const char *name;
	json_t *entry;
	json_object_foreach(json_object_get(manifest, "members"), name, entry)
	{
		const struct member *member = members_find(members, name);
		if (!member)
			return error_set(err, ERROR_MALFORMED, NEXT_ANOTHER_COPY,
					 "the artifact was altered: its member %.99s is missing",
					 name);
		const char *expected = json_string_value(json_object_get(entry, "sha256"));
		if (!expected || strcmp(member->info.sha256, expected) != 0)
			return error_set(
				err, ERROR_MALFORMED, NEXT_ANOTHER_COPY,
				"the artifact was altered or damaged: %s does not match its "
				"SHA-256 in the manifest",
				name);
	}
	return 0;
}

int manifest_read_label(const json_t *manifest, struct retention_label *label, struct error *err)
{
	*label = (struct retention_label){0};
	const char *key;
	json_t *value;
	json_object_foreach(json_object_get(manifest, "label"), key, value)
	{
		const char *text = json_string_value(value);
		if (text && retention_label_set(label, key, text, err) < 0)
			return -1;
	}
	return retention_label_check(label, err);
}

static void read_capture(struct json_state *state, const json_t *root, struct model *model)
{
	const json_t *capture = json_get(state, root, "capture", JSON_OBJECT);
	const char *id = json_get_text(state, capture, "id");
	json_require(state, strspn(id, "0123456789abcdef") == CAPTURE_ID_BYTES - 1, "id");
	snprintf(model->id, sizeof model->id, "%s", id);

	int64_t started_ns = 0;
	json_require(state, clock_parse_utc(json_get_text(state, capture, "started"), &started_ns),
		     "started");
	model->started_unix_ns = started_ns + json_get_count(state, capture, "started_fraction_ns",
							     NS_PER_SECOND - 1);
	model->duration_ns = json_get_count(state, capture, "duration_ns", INT64_MAX);

	const char *name = json_get_text(state, capture, "level");
	for (enum access_level level = 0; level < LEVEL_COUNT; level++)
		if (strcmp(access_level_name(level), name) == 0)
			model->level = level;

	model->earlier_overflow = (uint64_t)json_get_count(state, capture, "overflow", INT64_MAX);
}

static void read_fact(struct json_state *state, const json_t *root, enum fact_id id,
		      struct model *model)
{
	const struct fact_definition *definition = fact_definition(id);
	const json_t *section = json_get(state, root, definition->section, JSON_OBJECT);
	const char *key = definition->key;
	if (!json_object_get(section, key))
		return;
	if (definition->type == FACT_NUMBER) {
		model_set_number(model, id,
				 json_integer_value(json_get(state, section, key, JSON_INTEGER)));
	} else if (definition->type == FACT_BOOLEAN) {
		model_set_number(model, id, json_get_flag(state, section, key));
	} else if (definition->type == FACT_TEXT) {
		model_set_text(model, id, json_get_text(state, section, key));
	} else {
		const json_t *list = json_get(state, section, key, JSON_ARRAY);
		for (size_t i = 0; i < json_array_size(list); i++)
			model_set_text(model, id, json_string_value(json_array_get(list, i)));
	}
}

static void read_policy(struct json_state *state, const json_t *root, struct redaction *redaction)
{
	const json_t *policy = json_get(state, root, "policy", JSON_OBJECT);
	*redaction = (struct redaction){.applied = json_get_flag(state, policy, "redacted")};
	const char *name = json_get_text(state, policy, "name");
	memcpy(redaction->policy, name, text_fit(name, strlen(name), sizeof redaction->policy - 1));

	const json_t *changed = json_get(state, policy, "changed", JSON_OBJECT);
	for (enum string_kind kind = 0; kind < STRING_KIND_COUNT; kind++)
		redaction->changed[kind] = (uint32_t)json_get_count(
			state, changed, string_kind_name(kind), UINT32_MAX);
}

/* An unknown status, from a newer jdiag, must not be read as success. */
static enum outcome_status status_named(const char *name)
{
	for (enum outcome_status status = 0; status < OUTCOME_STATUS_COUNT; status++)
		if (strcmp(outcome_status_name(status), name) == 0)
			return status;
	return OUTCOME_PARTIAL;
}

static void read_outcomes(struct json_state *state, const json_t *root, struct model *model)
{
	const json_t *outcomes = json_get(state, root, "outcomes", JSON_ARRAY);
	for (size_t i = 0; i < json_array_size(outcomes); i++) {
		const json_t *row = json_array_get(outcomes, i);
		model_add_outcome(model, json_get_text(state, row, "collector"),
				  status_named(json_get_text(state, row, "status")),
				  json_get_text(state, row, "message"),
				  json_get_text(state, row, "next"));
	}
}

static void read_profiles(struct json_state *state, const json_t *root, struct model *model)
{
	const json_t *profiles = json_get(state, root, "profiles", JSON_OBJECT);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const json_t *row = json_get(state, profiles, profile_name(kind), JSON_OBJECT);
		model->profiles[kind] = (struct profile){
			.taken = row != NULL,
			.engine = model_intern(model, STRING_TRUSTED,
					       json_get_text(state, row, "engine")),
			.interval = json_get_count(state, row, "interval", INT64_MAX),
			.duration_ns = json_get_count(state, row, "duration_ns", INT64_MAX),
			.lost = (uint64_t)json_get_count(state, row, "lost", INT64_MAX),
		};
		model->thinned[kind] = (uint64_t)json_get_count(state, row, "thinned", INT64_MAX);
	}
}

int manifest_read(const json_t *manifest, struct raw_capture *raw, struct redaction *redaction,
		  struct error *err)
{
	struct json_state state = {0};
	read_capture(&state, manifest, &raw->model);
	for (enum fact_id id = 0; id < FACT_COUNT; id++)
		read_fact(&state, manifest, id, &raw->model);
	read_policy(&state, manifest, redaction);
	read_outcomes(&state, manifest, &raw->model);
	read_profiles(&state, manifest, &raw->model);
	return json_state_check(&state, MANIFEST_MEMBER, err);
}

#include <stdio.h>
#include <string.h>

#include "artifact/manifest.h"
#include "core/text.h"

char *manifest_profile_member(enum profile_kind kind, char name[TAR_NAME_BYTES])
{
	snprintf(name, TAR_NAME_BYTES, "%s.pb.gz", profile_name(kind));
	return name;
}

char *manifest_dump_member(uint32_t index, const char *suffix, char name[TAR_NAME_BYTES])
{
	snprintf(name, TAR_NAME_BYTES, MANIFEST_DUMP_DIRECTORY "%03u.txt%s", index + 1, suffix);
	return name;
}

static void put_time(struct json_state *state, json_t *parent, const char *key, int64_t unix_ns)
{
	char text[CLOCK_TEXT_BYTES];
	json_put_text(state, parent, key, clock_format_utc(unix_ns, text));
}

static void put_labels_and_reason(struct json_state *state, json_t *root,
				  const struct artifact_contents *contents)
{
	json_t *label = json_put(state, root, "label", json_object());
	json_put_text(state, label, "id", contents->label.id);
	put_time(state, label, "created", contents->label.created_unix_ns);
	put_time(state, label, "expires", contents->label.expires_unix_ns);
	json_put_text(state, label, "class", contents->label.class);

	json_put_text(state, root, "reason", contents->reason);
	json_put_text(state, root, "incident", contents->incident);
	json_t *labels = json_put(state, root, "labels", json_object());
	for (size_t i = 0; i < contents->label_count; i++) {
		const char *pair = contents->labels[i], *equals = strchrnul(pair, '=');
		AUTO_BUFFER struct buffer key = {0};
		text_append_valid(&key, pair, (size_t)(equals - pair));
		state->no_memory |= key.failure != ERROR_NONE;
		json_put_text(state, labels, buffer_text(&key), *equals ? equals + 1 : "");
	}
}

static void put_capture(struct json_state *state, json_t *root, const struct model *model)
{
	json_t *capture = json_put(state, root, "capture", json_object());
	json_put_text(state, capture, "id", model->id);
	put_time(state, capture, "started", model->started_unix_ns);
	json_put_number(state, capture, "started_fraction_ns",
			model->started_unix_ns % NS_PER_SECOND);
	json_put_number(state, capture, "duration_ns", model->duration_ns);
	json_put_text(state, capture, "level", access_level_name(model->level));
	json_put(state, capture, "complete", json_boolean(model_is_complete(model)));
	json_put_number(state, capture, "overflow", (int64_t)model_overflow(model));
}

static json_t *child_of(struct json_state *state, json_t *parent, const char *key,
			json_t *(*make)(void))
{
	json_t *child = json_object_get(parent, key);
	return child ? child : json_put(state, parent, key, make());
}

static void put_facts(struct json_state *state, json_t *root, const struct model *model)
{
	for (uint32_t i = 0; i < model->facts.count; i++) {
		const struct fact *fact = table_row(&model->facts, i);
		const struct fact_definition *definition = fact_definition(fact->id);
		json_t *section = child_of(state, root, definition->section, json_object);
		const char *key = definition->key, *text = model_text(model, fact->text);
		if (definition->type == FACT_NUMBER)
			json_put_number(state, section, key, fact->number);
		else if (definition->type == FACT_BOOLEAN)
			json_put(state, section, key, json_boolean(fact->number));
		else if (*text && definition->type == FACT_TEXT)
			json_put_text(state, section, key, text);
		else if (*text)
			json_put_text(state, child_of(state, section, key, json_array), NULL, text);
	}
}

static void put_policy(struct json_state *state, json_t *root, const struct redaction *redaction)
{
	json_t *policy = json_put(state, root, "policy", json_object());
	json_put_text(state, policy, "name", redaction->policy);
	json_put(state, policy, "redacted", json_boolean(redaction->applied));
	json_t *changed = json_put(state, policy, "changed", json_object());
	for (enum string_kind kind = 0; kind < STRING_KIND_COUNT; kind++)
		if (redaction->changed[kind])
			json_put_number(state, changed, string_kind_name(kind),
					redaction->changed[kind]);
}

static void put_outcomes(struct json_state *state, json_t *root, const struct model *model)
{
	json_t *outcomes = json_put(state, root, "outcomes", json_array());
	for (uint32_t i = 0; i < model->outcomes.count; i++) {
		const struct outcome *outcome = table_row(&model->outcomes, i);
		json_t *row = json_put(state, outcomes, NULL, json_object());
		json_put_text(state, row, "collector", model_text(model, outcome->collector));
		json_put_text(state, row, "status", outcome_status_name(outcome->status));
		if (outcome->message)
			json_put_text(state, row, "message", model_text(model, outcome->message));
		if (outcome->next)
			json_put_text(state, row, "next", model_text(model, outcome->next));
	}
}

static void put_profiles(struct json_state *state, json_t *root, const struct model *model,
			 const struct profile_totals totals[PROFILE_COUNT])
{
	json_t *profiles = json_put(state, root, "profiles", json_object());
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile *profile = &model->profiles[kind];
		if (!profile->taken)
			continue;
		char name[TAR_NAME_BYTES];
		json_t *row = json_put(state, profiles, profile_name(kind), json_object());
		json_put_text(state, row, "member", manifest_profile_member(kind, name));
		json_put_number(state, row, "samples", (int64_t)totals[kind].samples);
		json_put_number(state, row, "total", totals[kind].total);
		json_put_text(state, row, "unit", profile_unit(kind));
		json_put_text(state, row, "engine", model_text(model, profile->engine));
		json_put_number(state, row, "interval", profile->interval);
		json_put_number(state, row, "duration_ns", profile->duration_ns);
		json_put_number(state, row, "lost", (int64_t)(profile->lost & INT64_MAX));
		json_put_number(state, row, "broken", (int64_t)totals[kind].broken);
		json_put_number(state, row, "shortened", (int64_t)totals[kind].shortened);
		json_put_number(state, row, "thinned", (int64_t)(model->thinned[kind] & INT64_MAX));
	}
}

static void put_dumps(struct json_state *state, json_t *root, const struct model *model)
{
	json_t *dumps = json_put(state, root, "dumps", json_array());
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		const struct dump *dump = model_dump(model, i);
		char name[TAR_NAME_BYTES];
		json_t *row = json_put(state, dumps, NULL, json_object());
		json_put_text(state, row, "member",
			      manifest_dump_member(i, MEMBER_GZIP_SUFFIX, name));
		json_put_number(state, row, "time_ns", dump->time_ns);
		json_put_number(state, row, "threads", dump->thread_count);
		json_put_number(state, row, "withheld_lines", dump->withheld_lines);
	}
}

static void put_members(struct json_state *state, json_t *root, const struct table *entries)
{
	json_t *members = json_put(state, root, "members", json_object());
	for (uint32_t i = 0; i < entries->count; i++) {
		const struct member_info *entry = table_row(entries, i);
		json_t *row = json_put(state, members, entry->name, json_object());
		json_put_number(state, row, "size", (int64_t)entry->size);
		json_put_text(state, row, "sha256", entry->sha256);
	}
}

static int finish(struct json_state *state, json_t *root, const struct table *entries,
		  struct buffer *out, struct error *err)
{
	put_members(state, root, entries);
	json_append(out, root, JSON_INDENT(2));
	buffer_append_byte(out, '\n');
	if (json_state_check(state, MANIFEST_MEMBER, err) < 0)
		return -1;
	return buffer_check(out, err);
}

int manifest_write(const struct artifact_contents *contents, const struct table *entries,
		   struct buffer *out, struct error *err)
{
	const struct model *model = capture_model(contents->capture);
	struct profile_totals totals[PROFILE_COUNT];
	if (model_profile_totals(model, totals, err) < 0)
		return -1;

	struct json_state state = {0};
	json_auto_t *root = json_object();
	json_put_number(&state, root, "format", ARTIFACT_FORMAT);
	json_put_text(&state, root, "writer", "jdiag " JDIAG_VERSION);
	put_labels_and_reason(&state, root, contents);
	put_capture(&state, root, model);
	put_facts(&state, root, model);
	put_policy(&state, root, capture_redaction(contents->capture));
	put_outcomes(&state, root, model);
	put_profiles(&state, root, model, totals);
	put_dumps(&state, root, model);
	return finish(&state, root, entries, out, err);
}

int manifest_write_extracted(const json_t *manifest, const struct table *entries,
			     struct buffer *out, struct error *err)
{
	struct json_state state = {0};
	json_auto_t *root = json_deep_copy(manifest);
	json_put_number(&state, root, "format", ARTIFACT_FORMAT_UNCOMPRESSED);
	const json_t *dumps = json_object_get(root, "dumps");
	for (uint32_t i = 0; i < json_array_size(dumps); i++) {
		char name[TAR_NAME_BYTES];
		json_t *row = json_array_get(dumps, i);
		json_require(&state, json_is_object(row), "dumps");
		if (json_is_object(row))
			json_put_text(&state, row, "member", manifest_dump_member(i, "", name));
	}
	return finish(&state, root, entries, out, err);
}

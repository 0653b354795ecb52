#include "retention/tags.h"

#include "core/text.h"
#include "redact/gate.h"

static const struct {
	const char *key;
	enum fact_id fact;
} facts[] = {
	{"service", FACT_MAIN},	       {"namespace", FACT_NAMESPACE}, {"pod", FACT_POD},
	{"container", FACT_CONTAINER}, {"version", FACT_APP_VERSION}, {"revision", FACT_REVISION},
	{"trigger", FACT_TRIGGER},
};

json_t *tags_of_capture(const struct model *model, const char *const *labels, size_t count)
{
	json_t *tags = json_object();
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		if (*model_fact_text(model, facts[i].fact))
			json_object_set_new(tags, facts[i].key,
					    json_string(model_fact_text(model, facts[i].fact)));
	for (size_t i = 0; i < count; i++) {
		const char *equals = strchrnul(labels[i], '=');
		AUTO_BUFFER struct buffer key = {0};
		text_append_valid(&key, labels[i], (size_t)(equals - labels[i]));
		json_object_set_new(tags, buffer_text(&key), json_string(equals + (*equals != 0)));
	}
	return tags;
}

json_t *tags_of_artifact(const struct model *model, const json_t *manifest,
			 const struct policy *policy)
{
	json_auto_t *tags = tags_of_capture(model, NULL, 0);
	const char *key;
	json_t *value;
	json_object_foreach(json_object_get(manifest, "labels"), key, value)
	{
		AUTO_BUFFER struct buffer text = {0};
		if (!json_is_string(value))
			continue;
		if (policy->is_default)
			buffer_append_text(&text, json_string_value(value));
		else if (gate_redact_text(policy, STRING_OPERATOR, json_string_value(value), &text,
					  &(struct error){0}) < 0)
			return NULL;
		json_object_set_new(tags, key, json_string(buffer_text(&text)));
	}
	return json_incref(tags);
}

const char *tags_get(const json_t *tags, const char *key)
{
	const char *text = json_string_value(json_object_get(tags, key));
	return text && *text ? text : NULL;
}

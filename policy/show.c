/* Formats the settings that apply, as text or JSON. */
#include "core/format.h"
#include "core/json.h"
#include "core/text.h"
#include "policy/settings.h"

#define KEY_COLUMNS 38

static void append_value(const struct setting *setting, const json_t *value, struct buffer *out)
{
	if (setting->type == SETTING_WORDS && !setting->extends_list)
		buffer_append_text(out, format_plural(json_array_size(value), "word").text);
	else if (json_is_string(value))
		text_append_printable(out, json_string_value(value));
	else if (json_is_boolean(value))
		buffer_append_text(out, json_is_true(value) ? "true" : "false");
	else if (json_is_number(value))
		buffer_printf(out, "%g", json_number_value(value));
	else if (!json_array_size(value))
		buffer_append_text(out, "-");
	else
		for (size_t i = 0; i < json_array_size(value); i++) {
			buffer_append_text(out, i ? ", " : "");
			text_append_printable(out, json_string_value(json_array_get(value, i)));
		}
}

int policy_append_text(const struct policy *policy, struct buffer *out, struct error *err)
{
	struct setting setting;
	for (size_t i = 0; setting_at(i, &setting); i++) {
		if (setting.type == SETTING_COMMENT || setting.type == SETTING_FORMAT)
			continue;
		json_auto_t *value = setting_to_json(&setting, policy);
		if (!value)
			return error_no_memory(err);
		buffer_printf(out, "%-*s", KEY_COLUMNS, setting.key);
		append_value(&setting, value, out);
		if (policy->site && !setting_is_merged(&setting) &&
		    !setting_comes_from_site(&setting, policy)) {
			json_auto_t *site_value = setting_to_json(&setting, policy->site);
			buffer_append_text(out, "  (and the site's: ");
			append_value(&setting, site_value, out);
			buffer_append_byte(out, ')');
		}
		buffer_append_byte(out, '\n');
	}
	return buffer_check(out, err);
}

static void put_settings(struct json_state *json, json_t *root, const struct policy *policy)
{
	struct setting setting;
	for (size_t i = 0; setting_at(i, &setting); i++) {
		if (setting.type == SETTING_COMMENT)
			continue;
		json_t *value = setting_to_json(&setting, policy), *parent = root;
		char *rest = setting.key, *name = strsep(&rest, ".");
		for (; rest; name = strsep(&rest, ".")) {
			json_t *group = json_object_get(parent, name);
			parent = group ? group : json_put(json, parent, name, json_object());
		}
		json_put(json, parent, name, value);
	}
}

int policy_append_json(const struct policy *policy, struct buffer *out, struct error *err)
{
	struct json_state json = {0};
	json_auto_t *root = json_object();
	put_settings(&json, root, policy);
	if (policy->site)
		put_settings(&json, json_put(&json, root, "site", json_object()), policy->site);
	json_append(out, root, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	buffer_append_byte(out, '\n');
	return json.no_memory ? error_no_memory(err) : buffer_check(out, err);
}

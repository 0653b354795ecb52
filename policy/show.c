/* What is in force, for `jdiag policy`. */
#include "core/format.h"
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
		if (policy->site && setting.type >= SETTING_RULE &&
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

/* Returns NULL without memory. */
static json_t *as_json(const struct policy *policy)
{
	json_auto_t *root = json_object();
	struct setting setting;
	for (size_t i = 0; setting_at(i, &setting); i++) {
		if (setting.type == SETTING_COMMENT)
			continue;
		json_t *value = setting_to_json(&setting, policy), *parent = root;
		char *rest = setting.key, *name = strsep(&rest, ".");
		for (; rest; name = strsep(&rest, ".")) {
			if (!json_object_get(parent, name))
				json_object_set_new(parent, name, json_object());
			parent = json_object_get(parent, name);
		}
		if (json_object_set_new(parent, name, value) < 0)
			return NULL;
	}
	return json_incref(root);
}

int policy_append_json(const struct policy *policy, struct buffer *out, struct error *err)
{
	json_auto_t *root = as_json(policy);
	if (!root ||
	    (policy->site && json_object_set_new(root, "site", as_json(policy->site)) < 0) ||
	    json_dump_callback(root, buffer_append_callback, out,
			       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6)) < 0)
		return error_no_memory(err);
	buffer_append_byte(out, '\n');
	return buffer_check(out, err);
}

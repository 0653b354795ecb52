#include "core/json.h"

#include <math.h>
#include <string.h>

#include "core/clock.h"
#include "core/text.h"

/* With 17 digits, jansson's default, 0.1 is written as 0.10000000000000001. */
#define DOCUMENT_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

int json_state_check(const struct json_state *state, const char *name, struct error *err)
{
	if (state->no_memory)
		return error_no_memory(err);
	if (state->bad_key)
		return error_set(err, ERROR_MALFORMED, "get another copy of the file",
				 "%s is damaged: its '%s' is not valid", name, state->bad_key);
	return 0;
}

json_t *json_put(struct json_state *state, json_t *parent, const char *key, json_t *value)
{
	if ((key ? json_object_set_new(parent, key, value)
		 : json_array_append_new(parent, value)) == 0)
		return value;
	state->no_memory = true;
	return NULL;
}

json_t *json_push(struct json_state *state, json_t *array, json_t *value)
{
	return json_put(state, array, NULL, value);
}

void json_put_number(struct json_state *state, json_t *parent, const char *key, int64_t number)
{
	json_put(state, parent, key, json_integer(number));
}

void json_put_text(struct json_state *state, json_t *parent, const char *key, const char *text)
{
	AUTO_BUFFER struct buffer valid = {0};
	text_append_valid(&valid, text, text ? strlen(text) : 0);
	state->no_memory |= valid.failure != ERROR_NONE;
	json_put(state, parent, key, text ? json_string(buffer_text(&valid)) : json_null());
}

json_t *json_rounded(double number)
{
	return json_real(round(number * 1000) / 1000);
}

json_t *json_utc_time(int64_t unix_ns)
{
	char text[CLOCK_TEXT_BYTES];
	return json_string(clock_format_utc(unix_ns, text));
}

void json_append(struct buffer *out, const json_t *value, size_t flags)
{
	if (json_dump_callback(value, buffer_append_callback, out, flags | JSON_ENSURE_ASCII) < 0)
		out->failure = ERROR_MEMORY;
}

int json_write_document(const struct json_state *state, const json_t *root, struct buffer *out,
			struct error *err)
{
	if (state->no_memory)
		return error_no_memory(err);
	json_append(out, root, DOCUMENT_FLAGS | JSON_INDENT(2));
	buffer_append_byte(out, '\n');
	return buffer_check(out, err);
}

static int append_escaping_brackets(const char *text, size_t length, void *out)
{
	for (const char *bracket; (bracket = memchr(text, '<', length)); text = bracket + 1) {
		buffer_append(out, text, (size_t)(bracket - text));
		buffer_append_text(out, "\\u003c");
		length -= (size_t)(bracket - text) + 1;
	}
	return buffer_append_callback(text, length, out);
}

int json_write_for_html(const struct json_state *state, const json_t *root, struct buffer *out,
			struct error *err)
{
	if (state->no_memory || json_dump_callback(root, append_escaping_brackets, out,
						   DOCUMENT_FLAGS | JSON_COMPACT) < 0)
		return error_no_memory(err);
	return buffer_check(out, err);
}

void json_require(struct json_state *state, bool is_valid, const char *key)
{
	if (!is_valid && !state->bad_key)
		state->bad_key = key;
}

json_t *json_get(struct json_state *state, const json_t *object, const char *key, json_type type)
{
	json_t *value = json_object_get(object, key);
	if (!value || json_is_null(value))
		return NULL;
	json_require(state, json_typeof(value) == type, key);
	return json_typeof(value) == type ? value : NULL;
}

int64_t json_get_count(struct json_state *state, const json_t *object, const char *key, int64_t max)
{
	int64_t number = json_integer_value(json_get(state, object, key, JSON_INTEGER));
	bool in_range = number >= 0 && number <= max;
	json_require(state, in_range, key);
	return in_range ? number : 0;
}

const char *json_get_text(struct json_state *state, const json_t *object, const char *key)
{
	const json_t *value = json_get(state, object, key, JSON_STRING);
	return value ? json_string_value(value) : "";
}

bool json_get_flag(struct json_state *state, const json_t *object, const char *key)
{
	return !json_is_false(json_object_get(object, key)) &&
	       json_get(state, object, key, JSON_TRUE);
}

/*
 * Building and reading JSON with jansson. A json_state keeps the first failure, as a buffer or a
 * cursor does, so callers check once, at the end. A zeroed state is ready for use.
 *
 * All output is ASCII, so that no text in it can control a terminal.
 */
#ifndef JDIAG_CORE_JSON_H
#define JDIAG_CORE_JSON_H

#include <jansson.h>

#include "core/buffer.h"

struct json_state {
	bool no_memory;
	const char *bad_key; /* the first field that was read with a wrong type or range */
};

/* Fails if any step has failed. `name` is what the message calls the document. */
int json_state_check(const struct json_state *state, const char *name, struct error *err);

/*
 * Adds `value` to an object, or to an array if `key` is NULL. The parent becomes the owner. Returns
 * `value` so that the caller can fill it, or NULL on failure, which all these functions accept.
 */
json_t *json_put(struct json_state *state, json_t *parent, const char *key, json_t *value);

/* Adds `value` to an array, in the same way. */
json_t *json_push(struct json_state *state, json_t *array, json_t *value);

void json_put_number(struct json_state *state, json_t *parent, const char *key, int64_t number);

/* Replaces invalid UTF-8 in the text. NULL gives null. */
void json_put_text(struct json_state *state, json_t *parent, const char *key, const char *text);

json_t *json_rounded(double number);	/* to three decimal places */
json_t *json_utc_time(int64_t unix_ns); /* "2027-01-14T09:30:00Z" */

/* Serialises `value` with jansson's `flags`. The buffer keeps any failure. */
void json_append(struct buffer *out, const json_t *value, size_t flags);

/* Appends a whole document, indented and with a final newline. Fails if building it failed. */
int json_write_document(const struct json_state *state, const json_t *root, struct buffer *out,
			struct error *err);

/* The same on one line and with "<" escaped, so that it cannot end an HTML script element. */
int json_write_for_html(const struct json_state *state, const json_t *root, struct buffer *out,
			struct error *err);

/* A field that is missing or null gives NULL, 0, "" or false. Another type is a failure. */
json_t *json_get(struct json_state *state, const json_t *object, const char *key, json_type type);
int64_t json_get_count(struct json_state *state, const json_t *object, const char *key,
		       int64_t max);
const char *json_get_text(struct json_state *state, const json_t *object, const char *key);
bool json_get_flag(struct json_state *state, const json_t *object, const char *key);

/* Records the field as invalid, unless `is_valid`. */
void json_require(struct json_state *state, bool is_valid, const char *key);

#endif

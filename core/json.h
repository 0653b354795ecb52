/*
 * jansson, the way the JSON members use it. Like a buffer or a cursor, a json_state remembers its
 * first failure, so callers check once.
 */
#ifndef JDIAG_CORE_JSON_H
#define JDIAG_CORE_JSON_H

#include <jansson.h>

#include "core/buffer.h"

struct json_state {
	bool no_memory;
	const char *bad_key; /* the first field with a wrong type or range */
};

/* `member` is the name for the message. */
int json_state_check(const struct json_state *state, const char *member, struct error *err);

/* Adds `value` to an object, or to an array if `key` is NULL. Takes it, and returns it borrowed. */
json_t *json_put(struct json_state *state, json_t *parent, const char *key, json_t *value);
void json_put_number(struct json_state *state, json_t *parent, const char *key, int64_t number);

/* Makes the text valid UTF-8. NULL gives null. */
void json_put_text(struct json_state *state, json_t *parent, const char *key, const char *text);

void json_append(struct buffer *out, const json_t *value, size_t flags);

/* A field that is missing or null gives NULL, 0, "" or false. */
json_t *json_get(struct json_state *state, const json_t *object, const char *key, json_type type);
int64_t json_get_count(struct json_state *state, const json_t *object, const char *key,
		       int64_t max);
const char *json_get_text(struct json_state *state, const json_t *object, const char *key);
bool json_get_flag(struct json_state *state, const json_t *object, const char *key);

/* Notes that the field is wrong, unless `holds`. */
void json_require(struct json_state *state, bool holds, const char *key);

#endif

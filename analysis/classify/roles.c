#include "analysis/classify/roles.h"

#include <jansson.h>
#include <string.h>

#include "core/encoding.h"
#include "core/text.h"

#define FORMAT_HINT                                                                                \
	"use the form {\"My library\": {\"idle\": [\"com.acme.Pool.awaitJob\"]}}; see "            \
	"docs/verdict.md"

extern const unsigned char knowledge_json[];
extern const size_t knowledge_json_size;

static const char *const keys[] = {
#define X(id, key) key,
	ROLE_LIST(X)
#undef X
};

struct pattern {
	const char *text;
	role_set role;
	uint64_t start, mask; /* its first bytes before any star, to rule out most names fast */
};

static uint64_t first_bytes(const char *text, size_t length)
{
	uint64_t bytes = 0;
	memcpy(&bytes, text, length < sizeof bytes ? length : sizeof bytes);
	return bytes;
}

/* Quotes at most 80 bytes of the file, with control characters escaped. */
static int fail_malformed(const char *problem, const char *quoted, struct error *err)
{
	AUTO_BUFFER struct buffer shown = {0};
	text_append_printable(&shown, quoted);
	return error_set(err, ERROR_MALFORMED, FORMAT_HINT, "\"%.80s\" %s", buffer_text(&shown),
			 problem);
}

static int add_patterns(struct roles *roles, const char *key, const json_t *list, struct error *err)
{
	size_t bit = 0;
	while (bit < COUNT_OF(keys) && strcmp(keys[bit], key) != 0)
		bit++;
	if (bit == COUNT_OF(keys))
		return fail_malformed("is not a role", key, err);
	if (!json_is_array(list))
		return fail_malformed("must be a list of patterns", key, err);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *text = json_string_value(json_array_get(list, i));
		if (!text || !*text)
			return fail_malformed("has an entry that is not a pattern", key, err);
		if (strlen(text) > ROLES_MAX_PATTERN_BYTES ||
		    roles->patterns.count == ROLES_MAX_PATTERNS)
			return error_set(err, ERROR_LIMIT,
					 "use * to cover a whole class or package",
					 "the limit is %d patterns of %d bytes", ROLES_MAX_PATTERNS,
					 ROLES_MAX_PATTERN_BYTES);
		string_id id = strings_intern(&roles->texts, STRING_TRUSTED, text, strlen(text));
		size_t fixed = strcspn(text, "*");
		struct pattern pattern = {strings_get(&roles->texts, id)->text, (role_set)1 << bit,
					  first_bytes(text, fixed),
					  first_bytes("\xff\xff\xff\xff\xff\xff\xff\xff", fixed)};
		if (!id || table_append(&roles->patterns, &pattern) == TABLE_NONE)
			return error_no_memory(err);
	}
	return 0;
}

static int add_section(struct roles *roles, const char *name, json_t *section, struct error *err)
{
	if (!json_is_object(section))
		return fail_malformed("must be an object of roles", name, err);
	for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at))
		if (add_patterns(roles, json_object_iter_key(at), json_object_iter_value(at), err) <
		    0)
			return -1;
	return 0;
}

int roles_add(struct roles *roles, const void *json, size_t length, struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	encoding_append_utf8(&text, json, length);
	if (buffer_check(&text, err) < 0)
		return -1;
	json_error_t problem;
	json_auto_t *root =
		json_loadb(buffer_text(&text), text.length, JSON_REJECT_DUPLICATES, &problem);
	if (!root)
		return error_set(err, ERROR_MALFORMED, FORMAT_HINT, "%s at line %d, column %d",
				 json_error_code(&problem) == json_error_duplicate_key
					 ? "a key is given twice"
					 : "it is not valid JSON",
				 problem.line, problem.column);
	if (!json_is_object(root))
		return error_set(err, ERROR_MALFORMED, FORMAT_HINT, "it is not a JSON object");
	for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
		if (add_section(roles, json_object_iter_key(at), json_object_iter_value(at), err) <
		    0)
			return -1;
	return 0;
}

int roles_init(struct roles *roles, struct error *err)
{
	strings_init(&roles->texts);
	roles->patterns = table_of(sizeof(struct pattern), 0, ROLES_MAX_PATTERNS);
	return roles_add(roles, knowledge_json, knowledge_json_size, err);
}

void roles_deinit(struct roles *roles)
{
	strings_deinit(&roles->texts);
	table_deinit(&roles->patterns);
}

/* "*" is any text. After a mismatch, it is enough to let the last star match more. */
static bool matches(const char *pattern, const char *name)
{
	const char *after_star = NULL, *retry = NULL;
	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = name;
			if (!*pattern)
				return true;
		} else if (*pattern == *name) {
			pattern++;
			name++;
		} else if (after_star && (retry = strchr(retry + 1, *after_star))) {
			pattern = after_star;
			name = retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

role_set roles_of(const struct roles *roles, const char *name)
{
	role_set found = 0;
	uint64_t start = first_bytes(name, strlen(name));
	const struct pattern *pattern;
	for (uint32_t i = 0; (pattern = table_row(&roles->patterns, i)); i++)
		if ((start & pattern->mask) == pattern->start && !(found & pattern->role) &&
		    matches(pattern->text, name))
			found |= pattern->role;
	return found;
}

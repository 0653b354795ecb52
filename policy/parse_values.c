/* Validates each value of a policy document, and stores it in a struct policy. */
#include <ctype.h>

#include "core/size.h"
#include "core/spelling.h"
#include "core/text.h"
#include "policy/document.h"
#include "policy/patterns.h"

#define MAX_INTERVAL_NS (10 * NS_PER_SECOND)
#define MAX_ALLOC_INTERVAL (1 << 30)
#define PACKAGE_LISTS (WORD_OPEN_PACKAGE | WORD_CLOSED_PACKAGE | WORD_SITE_PACKAGE)

static const char *text_of(const json_t *value)
{
	return json_is_string(value) ? json_string_value(value) : "";
}

static int must_be(const struct setting *setting, const char *wanted, struct error *err)
{
	return error_set(err, ERROR_MALFORMED, SETTINGS_NEXT_STEP, "\"%s\" must be %s",
			 setting->key, wanted);
}

static bool copy_name(const json_t *value, const char *punctuation, char *name, size_t size)
{
	struct span text = span_of(text_of(value));
	if (span_is_empty(text) || span_length(text) >= size ||
	    !span_is_alnum_or(text, punctuation))
		return false;
	memset(name, 0, size);
	memcpy(name, text.at, span_length(text));
	return true;
}

static bool copy_class(const json_t *value, char *class)
{
	bool valid = copy_name(value, "-", class, POLICY_CLASS_BYTES);
	for (; *class; class ++)
		valid &= !isupper((unsigned char)*class);
	return valid;
}

/* Returns the index of the value among the setting's names, or -1. */
static int choose(const struct setting *setting, const json_t *value, struct error *err)
{
	struct suggestion suggestion = {.typed = text_of(value)};
	AUTO_BUFFER struct buffer names = {0};
	buffer_append_text(&names, setting->type == SETTING_SET ? "a list of " : "");
	size_t start = names.length;
	for (int i = 0; setting->names[i]; i++) {
		const char *name = setting->names[i];
		if (!*name)
			continue;
		if (strcmp(name, text_of(value)) == 0)
			return i;
		spelling_consider(&suggestion, name);
		if (names.length > start)
			buffer_append_text(&names, setting->names[i + 1] ? ", " : " or ");
		buffer_append_text(&names, name);
	}
	must_be(setting, buffer_text(&names), err);
	return suggestion.best ? error_set_next(err, "did you mean \"%s\"?", suggestion.best) : -1;
}

static int store_limit(const struct setting *setting, const json_t *value, int64_t *field,
		       struct error *err)
{
	*field = 0;
	if (json_is_null(value) && setting->type != SETTING_TIME)
		return 0;
	if (setting->type == SETTING_MIN_SIZE)
		return size_parse(text_of(value), field) && *field && *field <= MAX_ALLOC_INTERVAL
			       ? 0
			       : must_be(setting, "a size of up to \"1g\", such as \"512k\"", err);
	bool valid = clock_parse_duration(text_of(value), field) && *field > 0;
	if (setting->type == SETTING_MIN_TIME && (!valid || *field > MAX_INTERVAL_NS))
		return must_be(setting, "a time of up to \"10s\", such as \"20ms\"", err);
	return valid ? 0 : must_be(setting, "a time above zero, such as \"500ms\" or \"7d\"", err);
}

static bool add_words(struct vocabulary *vocabulary, struct span words, uint32_t list)
{
	const char *punctuation = list & PACKAGE_LISTS ? "._" : "";
	while (!span_is_empty(words)) {
		struct span word = span_take_until(&words, ' ');
		if (list & PACKAGE_LISTS && !span_take_last(&word, ".*"))
			span_take_last(&word, ".");
		for (const char *at = word.at; at < word.end; at++)
			if (isascii(*at) && !isalnum(*at) && !strchr(punctuation, *at))
				return false;
		if (!span_is_empty(word) && !vocabulary_add(vocabulary, word, list))
			return false;
	}
	return true;
}

static int store_words(const struct setting *setting, const json_t *value,
		       struct vocabulary *vocabulary, struct error *err)
{
	struct span text = span_of(text_of(value));
	if (setting->list == WORD_LITERAL
		    ? vocabulary_add(vocabulary, text, setting->list)
		    : !span_is_empty(text) && add_words(vocabulary, text, setting->list))
		return 0;
	if (vocabulary->words.overflow && vocabulary->words.count < VOCABULARY_MAX_WORDS)
		return error_no_memory(err);
	if (setting->list & PACKAGE_LISTS)
		return must_be(setting,
			       "a list of packages of up to 32 bytes, such as \"org.acme\"", err);
	return must_be(setting,
		       setting->list == WORD_LITERAL
			       ? "a list of strings of 1 to 32 bytes"
			       : "a list of strings of words, which have up to 32 letters or "
				 "digits each",
		       err);
}

static int check_item(const struct setting *setting, const char *text, struct error *err)
{
	static const char *const destinations[] = {"file", "stderr", "syslog", NULL};
	if (setting->type == SETTING_DESTINATIONS && *text != '/') {
		struct suggestion suggestion = {.typed = text};
		for (const char *const *name = destinations; *name; name++) {
			if (strcmp(*name, text) == 0)
				return 0;
			spelling_consider(&suggestion, *name);
		}
		must_be(setting, "a list of file, stderr, syslog or absolute paths", err);
		return suggestion.best
			       ? error_set_next(err, "did you mean \"%s\"?", suggestion.best)
			       : -1;
	}
	if (setting->type == SETTING_FILE && (!*text || strstr(text, PSEUDONYM_KEY_MARK)))
		return must_be(setting, "the name of the file that contains the key", err);
	if (!*text || strlen(text) > PATTERN_MAX_BYTES)
		return must_be(setting, "a list of strings of 1 to 1,024 bytes", err);
	return 0;
}

static int store_item(const struct document *document, const struct setting *setting,
		      const json_t *value, struct table *items, struct error *err)
{
	if (check_item(setting, text_of(value), err) < 0)
		return -1;
	if (items->count == POLICY_MAX_ITEMS)
		return error_set(err, ERROR_LIMIT, "remove some entries",
				 "\"%s\" has more than %d entries", setting->key, POLICY_MAX_ITEMS);
	AUTO_BUFFER struct buffer text = {0}, location = {0};
	if (setting->type == SETTING_FILE)
		document_append_path(document, text_of(value), &text);
	else
		buffer_append_text(&text, text_of(value));
	document_append_location(document, &location);
	struct policy_item *item = table_row(items, table_append(items, &(struct policy_item){0}));
	if (!item || text.failure || !(item->text = strdup(buffer_text(&text))) ||
	    !(item->location = strdup(buffer_text(&location))))
		return error_no_memory(err);
	if (setting->type == SETTING_PATTERNS &&
	    pattern_create(item->text, &item->pattern, err) < 0)
		return error_prefix(err, "\"%s\"", setting->key);
	return 0;
}

static int store_element(const struct document *document, const struct setting *setting,
			 const json_t *value, void *field, struct error *err)
{
	if (setting->type == SETTING_WORDS)
		return store_words(setting, value, field, err);
	if (setting->type != SETTING_SET)
		return store_item(document, setting, value, field, err);
	int bit = choose(setting, value, err);
	if (bit < 0)
		return -1;
	*(uint32_t *)field |= 1U << bit;
	return 0;
}

static int store_list(struct document *document, const struct setting *setting, const json_t *list,
		      void *field, struct error *err)
{
	if (!json_is_array(list)) {
		must_be(setting, "a list", err);
		return json_is_string(list) ? error_set_next(err, "put it between [ and ]") : -1;
	}
	if (setting->type == SETTING_SET)
		*(uint32_t *)field = 0;
	else if (setting->type == SETTING_WORDS && !setting->extends_list)
		vocabulary_clear(field, setting->list);
	else if (!setting->extends_list)
		policy_items_clear(field);

	size_t *index = &document->indices[document->depth++];
	for (*index = 0; *index < json_array_size(list); ++*index)
		if (store_element(document, setting, json_array_get(list, *index), field, err) < 0)
			return -1;
	document->depth--;
	return 0;
}

static int store(struct document *document, const struct setting *setting, const json_t *value,
		 struct policy *policy, struct error *err)
{
	void *field = (char *)policy + setting->offset;
	switch (setting->type) {
	case SETTING_FORMAT:
		return json_integer_value(value) == SETTINGS_FORMAT
			       ? 0
			       : must_be(setting, "1; another format needs a newer jdiag", err);
	case SETTING_COMMENT:
		return json_is_string(value) ? 0 : must_be(setting, "a string", err);
	case SETTING_NAME:
		return copy_name(value, "-_.", field, POLICY_NAME_BYTES)
			       ? 0
			       : must_be(setting, "1 to 63 letters, digits, '-', '_' or '.'", err);
	case SETTING_CLASS:
		policy->has_own_class = true;
		return copy_class(value, field)
			       ? 0
			       : must_be(setting, "1 to 32 lower-case letters, digits or '-'", err);
	case SETTING_ALLOW:
	case SETTING_REQUIRE:
		*(bool *)field = json_is_true(value);
		return json_is_boolean(value)
			       ? 0
			       : must_be(setting, "true or false, without quotes", err);
	case SETTING_TIME:
	case SETTING_MAX_TIME:
	case SETTING_MIN_TIME:
	case SETTING_MIN_SIZE:
		return store_limit(setting, value, field, err);
	case SETTING_PERCENT:
		*(double *)field = json_number_value(value);
		return *(double *)field > 0 && *(double *)field <= 100
			       ? 0
			       : must_be(setting, "a number above 0 and at most 100", err);
	case SETTING_RULE: {
		int rule = choose(setting, value, err);
		*(enum redaction_rule *)field = rule < 0 ? RULE_DROP : (enum redaction_rule)rule;
		return rule < 0 ? -1 : 0;
	}
	case SETTING_FILE:
		policy_items_clear(field);
		return json_is_null(value) ? 0 : store_item(document, setting, value, field, err);
	default:
		return store_list(document, setting, value, field, err);
	}
}

/* Whether the key is an object with keys of its own. */
static bool is_group(const char *key)
{
	struct setting setting;
	for (size_t i = 0; setting_at(i, &setting); i++)
		if (text_starts_with(setting.key, key) && setting.key[strlen(key)] == '.')
			return true;
	return false;
}

/*
 * `group` is "" or ends with a dot. Suggests a key of the same group if possible, or else one of
 * another.
 */
static int refuse_key(const char *group, const char *name, struct error *err)
{
	struct suggestion in_group = {.typed = name}, anywhere = in_group;
	char best_in_group[sizeof(struct setting)] = "", best_anywhere[sizeof best_in_group] = "";
	AUTO_BUFFER struct buffer siblings = {0};
	struct setting setting;
	for (size_t i = 0; setting_at(i, &setting); i++) {
		const char *dot = strrchr(setting.key, '.'), *leaf = dot ? dot + 1 : setting.key;
		if (spelling_consider_temporary(&anywhere, leaf) || strcmp(setting.key, name) == 0)
			memcpy(best_anywhere, setting.key, sizeof setting.key);
		if (!text_starts_with(setting.key, group))
			continue;
		char *sibling = setting.key + strlen(group);
		sibling[strcspn(sibling, ".")] = 0;
		if (spelling_consider_temporary(&in_group, sibling))
			memcpy(best_in_group, sibling, strlen(sibling) + 1);
		if (!text_ends_with(buffer_text(&siblings), sibling))
			buffer_printf(&siblings, "%s%s", siblings.length ? ", " : "", sibling);
	}

	AUTO_BUFFER struct buffer shown = {0};
	text_append_printable(&shown, name);
	error_set(err, ERROR_MALFORMED, "", "unknown key \"%s%.60s\"", group, buffer_text(&shown));
	if (*best_in_group && !strchr(name, '.') &&
	    (!*best_anywhere || in_group.distance <= anywhere.distance))
		return error_set_next(err, "did you mean \"%s\"?", best_in_group);
	const char *dot = strrchr(best_anywhere, '.');
	if (dot)
		return error_set_next(err, "did you mean \"%s\", within the object \"%.*s\"?",
				      dot + 1, (int)(dot - best_anywhere), best_anywhere);
	if (*best_anywhere)
		return error_set_next(err, "did you mean \"%s\", at the top level?", best_anywhere);
	return error_set_next(err, "the valid keys here are: %s", buffer_text(&siblings));
}

/* Keys are nested at most three deep, which bounds the recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
static int apply_object(struct document *document, json_t *object, const char *group,
			struct policy *policy, struct error *err)
{
	const char *name;
	json_t *value;
	size_t *index = &document->indices[document->depth++];
	*index = 0;
	json_object_foreach(object, name, value)
	{
		AUTO_BUFFER struct buffer key = {0};
		buffer_printf(&key, "%s%s", group, name);
		if (buffer_check(&key, err) < 0)
			return -1;
		struct setting setting;
		bool is_setting = setting_find(buffer_text(&key), &setting);
		if (strchr(name, '.') || (!is_setting && !is_group(buffer_text(&key))))
			return refuse_key(group, name, err);
		if (!is_setting && !json_is_object(value))
			return error_set(err, ERROR_MALFORMED, SETTINGS_NEXT_STEP,
					 "\"%s\" must be an object", buffer_text(&key));
		buffer_append_byte(&key, '.');
		if (buffer_check(&key, err) < 0 ||
		    (is_setting
			     ? store(document, &setting, value, policy, err)
			     : apply_object(document, value, buffer_text(&key), policy, err)) < 0)
			return -1;
		++*index;
	}
	document->depth--;
	return 0;
}

int document_apply(struct document *document, struct policy *policy, struct error *err)
{
	document->depth = 0;
	if (apply_object(document, document->root, "", policy, err) < 0)
		return document_prefix_error(document, err);
	return 0;
}

#include "policy/settings.h"

#include <stdio.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/size.h"
#include "policy/patterns.h"

/* An empty name cannot be chosen. */
#define PROFILE_NAME(kind, name, is_primary, ...) [kind] = (is_primary) ? (name) : "",

static const char *const evidence_names[] = {[EVIDENCE_JFR] = "jfr",
					     [EVIDENCE_DUMPS] = "dumps",
					     [EVIDENCE_HISTOGRAM] = "histogram",
					     NULL,
					     PROFILE_KIND_LIST(PROFILE_NAME)};

static const char *const level_names[] = {
	[LEVEL_FILE] = "",
	[LEVEL_OUTSIDE] = "outside",
	[LEVEL_ATTACH] = "attach",
	[LEVEL_AGENT] = "agent",
	NULL,
};

static const char *const rule_names[] = {
	[RULE_DROP] = "drop",
	[RULE_KEEP] = "keep",
	[RULE_PSEUDONYM] = "pseudonym",
	[RULE_WORDS] = "words",
	[RULE_NAME] = "name",
	[RULE_CUT_NAME] = "cut_name",
	[RULE_PATH] = "path",
	[RULE_SOURCE_FILE] = "source_file",
	[RULE_MODULE] = "module",
	[RULE_MAIN] = "main",
	[RULE_JVM_ARGUMENT] = "jvm_argument",
	[RULE_VERSION] = "version",
	[RULE_OPEN_CODE] = "open_code",
	NULL,
};

#define FIELD(kind, field) .type = SETTING_##kind, .offset = offsetof(struct policy, field)
#define WORDS(which) FIELD(WORDS, vocabulary), .list = WORD_##which

/* setting_at adds the redaction.rules.* keys after these. */
static const struct setting settings[] = {
	{"$schema", .type = SETTING_COMMENT},
	{"format", .type = SETTING_FORMAT},
	{"extends", .type = SETTING_COMMENT}, /* handled in load.c */
	{"name", FIELD(NAME, name)},
	{"description", .type = SETTING_COMMENT},
	{"class", FIELD(CLASS, data_class)},
	{"retention.default", FIELD(TIME, default_retention_ns)},
	{"retention.longest", FIELD(MAX_TIME, max_retention_ns)},
	{"allow.signals", FIELD(SET, evidence), .names = evidence_names},
	{"allow.levels", FIELD(SET, levels), .names = level_names},
	{"allow.plaintext", FIELD(ALLOW, allow_plaintext)},
	{"allow.unredacted", FIELD(ALLOW, allow_unredacted)},
	{"allow.heap_dump", FIELD(ALLOW, allow_heap_dump)},
	{"allow.heap_walk", FIELD(ALLOW, allow_heap_walk)},
	{"allow.perf_events", FIELD(ALLOW, allow_perf_events)},
	{"allow.export", FIELD(ALLOW, allow_export)},
	{"limits.duration", FIELD(MAX_TIME, max_capture_ns)},
	{"limits.cpu_interval", FIELD(MIN_TIME, min_intervals[PROFILE_CPU])},
	{"limits.wall_interval", FIELD(MIN_TIME, min_intervals[PROFILE_WALL])},
	{"limits.alloc_interval", FIELD(MIN_SIZE, min_intervals[PROFILE_ALLOC])},
	{"budgets.cpu_percent", FIELD(PERCENT, cpu_budget_percent)},
	{"budgets.pause", FIELD(TIME, pause_budget_ns)},
	{"require.reason", FIELD(REQUIRE, require_reason)},
	{"require.incident", FIELD(REQUIRE, require_incident)},
	{"require.recipient", FIELD(REQUIRE, require_recipient)},
	{"require.audit", FIELD(REQUIRE, require_audit)},
	{"recipients.always", FIELD(KEYS, always_recipients), .extends_list = true},
	{"recipients.only", FIELD(KEYS, only_recipients)},
	{"audit.to", FIELD(DESTINATIONS, audit_destinations)},
	{"redaction.pseudonym_key", FIELD(FILE, key_files)},
	{"redaction.keep_words", WORDS(SITE), .extends_list = true},
	{"redaction.keep_packages", WORDS(SITE_PACKAGE), .extends_list = true},
	{"redaction.remove", FIELD(PATTERNS, patterns), .extends_list = true},
	{"redaction.vocabulary.technical", WORDS(TECHNICAL)},
	{"redaction.vocabulary.counted", WORDS(COUNTED)},
	{"redaction.vocabulary.final", WORDS(FINAL)},
	{"redaction.vocabulary.hashed", WORDS(HASHED)},
	{"redaction.vocabulary.identified", WORDS(IDENTIFIED)},
	{"redaction.vocabulary.owners", WORDS(OWNER)},
	{"redaction.vocabulary.literals", WORDS(LITERAL)},
	{"redaction.vocabulary.folders", WORDS(FOLDER)},
	{"redaction.vocabulary.software", WORDS(SOFTWARE)},
	{"redaction.vocabulary.qualifiers", WORDS(QUALIFIER)},
	{"redaction.vocabulary.extensions", WORDS(EXTENSION)},
	{"redaction.vocabulary.open_packages", WORDS(OPEN_PACKAGE)},
	{"redaction.vocabulary.closed_packages", WORDS(CLOSED_PACKAGE)},
};

const char *evidence_name(unsigned evidence)
{
	return evidence_names[evidence];
}

bool setting_at(size_t index, struct setting *setting)
{
	if (index < COUNT_OF(settings)) {
		*setting = settings[index];
		return true;
	}
	/* STRING_TRUSTED has no rule: without that text, a capture could not be read back. */
	size_t kind = STRING_TRUSTED + 1 + index - COUNT_OF(settings);
	if (kind >= STRING_KIND_COUNT)
		return false;
	*setting = (struct setting){"", FIELD(RULE, rules), .names = rule_names};
	setting->offset += kind * sizeof(enum redaction_rule);
	snprintf(setting->key, sizeof setting->key, "redaction.rules.%s",
		 string_kind_name((enum string_kind)kind));
	return true;
}

bool setting_find(const char *key, struct setting *setting)
{
	for (size_t i = 0; setting_at(i, setting); i++)
		if (strcmp(setting->key, key) == 0)
			return true;
	return false;
}

static void tighten(enum setting_type type, void *field, const void *site)
{
	int64_t *number = field;
	switch (type) {
	case SETTING_ALLOW:
		*(bool *)field &= *(const bool *)site;
		break;
	case SETTING_REQUIRE:
		*(bool *)field |= *(const bool *)site;
		break;
	case SETTING_SET:
		*(uint32_t *)field &= *(const uint32_t *)site;
		break;
	case SETTING_TIME:
	case SETTING_MAX_TIME:
		if (*(const int64_t *)site && (!*number || *(const int64_t *)site < *number))
			*number = *(const int64_t *)site;
		break;
	case SETTING_MIN_TIME:
	case SETTING_MIN_SIZE:
		*number = MAX(*number, *(const int64_t *)site);
		break;
	case SETTING_PERCENT:
		*(double *)field = MIN(*(double *)field, *(const double *)site);
		break;
	default:
		break;
	}
}

void settings_tighten(struct policy *policy, const struct policy *site)
{
	for (const struct setting *at = settings; at < settings + COUNT_OF(settings); at++)
		tighten(at->type, (char *)policy + at->offset, (const char *)site + at->offset);
	if (site->has_own_class)
		memcpy(policy->data_class, site->data_class, sizeof policy->data_class);
}

/* Takes ownership of both. Returns NULL if either is NULL. */
static json_t *append_to_list(json_t *list, json_t *value)
{
	if (json_array_append_new(list, value) == 0)
		return list;
	json_decref(list);
	return NULL;
}

static json_t *list_to_json(const struct setting *setting, const void *field)
{
	json_t *list = json_array();
	if (setting->type == SETTING_SET) {
		for (unsigned bit = 0; setting->names[bit]; bit++)
			if (*(const uint32_t *)field & 1U << bit)
				list = append_to_list(list, json_string(setting->names[bit]));
	} else if (setting->type == SETTING_WORDS) {
		const struct vocabulary *vocabulary = field;
		const struct word *word;
		for (uint32_t i = 0; (word = table_row(&vocabulary->words, i)); i++)
			if (word->lists & setting->list)
				list = append_to_list(
					list,
					json_stringn(word->text, span_length(word_text(word))));
	} else {
		const struct policy_item *item;
		for (uint32_t i = 0; (item = table_row(field, i)); i++)
			list = append_to_list(list, json_string(item->text));
	}
	return list;
}

json_t *setting_to_json(const struct setting *setting, const struct policy *policy)
{
	const void *field = (const char *)policy + setting->offset;
	const int64_t *number = field;
	char text[CLOCK_TEXT_BYTES];
	switch (setting->type) {
	case SETTING_FORMAT:
		return json_integer(SETTINGS_FORMAT);
	case SETTING_COMMENT:
		return NULL;
	case SETTING_NAME:
	case SETTING_CLASS:
		return json_string(field);
	case SETTING_ALLOW:
	case SETTING_REQUIRE:
		return json_boolean(*(const bool *)field);
	case SETTING_TIME:
	case SETTING_MAX_TIME:
	case SETTING_MIN_TIME:
		return *number ? json_string(clock_format_duration(*number, text)) : json_null();
	case SETTING_MIN_SIZE:
		return *number ? json_string(size_format(*number, text)) : json_null();
	case SETTING_PERCENT:
		return json_real(*(const double *)field);
	case SETTING_RULE:
		return json_string(rule_names[*(const enum redaction_rule *)field]);
	case SETTING_FILE: {
		const struct policy_item *item = table_row(field, 0);
		return item ? json_string(item->text) : json_null();
	}
	default:
		return list_to_json(setting, field);
	}
}

bool setting_comes_from_site(const struct setting *setting, const struct policy *policy)
{
	if (!policy->site)
		return policy->is_site;
	json_auto_t *own = setting_to_json(setting, policy);
	json_auto_t *site_value = setting_to_json(setting, policy->site);
	return json_equal(own, site_value);
}

void policy_items_clear(struct table *items)
{
	struct policy_item *item;
	for (uint32_t i = 0; (item = table_row(items, i)); i++) {
		free(item->text);
		free(item->location);
		pattern_destroy(item->pattern);
	}
	table_deinit(items);
}

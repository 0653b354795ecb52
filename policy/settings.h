/* The table of a policy's keys. It drives parsing, merging with the site policy, and printing. */
#ifndef JDIAG_POLICY_SETTINGS_H
#define JDIAG_POLICY_SETTINGS_H

#include <jansson.h>

#include "policy/policy.h"

#define SETTINGS_FORMAT 1
#define SETTINGS_NEXT_STEP "docs/policies.md lists the keys and their values"

/* Each comment gives the type of the field in struct policy. */
enum setting_type {
	SETTING_FORMAT,	  /* none */
	SETTING_COMMENT,  /* none */
	SETTING_NAME,	  /* char[] */
	SETTING_CLASS,	  /* char[] */
	SETTING_ALLOW,	  /* bool; false is stricter */
	SETTING_REQUIRE,  /* bool; true is stricter */
	SETTING_SET,	  /* uint32_t */
	SETTING_TIME,	  /* int64_t; less is stricter */
	SETTING_MAX_TIME, /* the same, but 0 means no limit */
	SETTING_MIN_TIME, /* int64_t; more is stricter */
	SETTING_MIN_SIZE, /* the same, in bytes */
	SETTING_PERCENT,  /* double */
	/* These cannot be merged: the values of both policies apply. See setting_is_merged. */
	SETTING_RULE,	      /* enum redaction_rule */
	SETTING_WORDS,	      /* struct vocabulary; `list` says which of its lists */
	SETTING_KEYS,	      /* struct table */
	SETTING_PATTERNS,     /* struct table */
	SETTING_DESTINATIONS, /* struct table */
	SETTING_FILE,	      /* struct table */
};

struct setting {
	char key[48]; /* "allow.plaintext" */
	enum setting_type type;
	size_t offset;
	const char *const *names; /* of a set's bits or of the rules; ends with NULL */
	uint32_t list;		  /* enum word_list */
	bool extends_list;	  /* appends to the inherited list, and does not replace it */
};

/* Returns false if `index` is too large. */
bool setting_at(size_t index, struct setting *setting);
bool setting_find(const char *key, struct setting *setting);

/* Whether settings_tighten handles it. */
static inline bool setting_is_merged(const struct setting *setting)
{
	return setting->type < SETTING_RULE;
}

/* Makes each number, flag and set the stricter of the two. */
void settings_tighten(struct policy *policy, const struct policy *site);

/* The value as in a policy file. NULL if the key has no value, or if memory runs out. */
json_t *setting_to_json(const struct setting *setting, const struct policy *policy);

/* Whether the policy's value is that of the site policy. */
bool setting_comes_from_site(const struct setting *setting, const struct policy *policy);

/* Empties a table of struct policy_item. */
void policy_items_clear(struct table *items);

#endif

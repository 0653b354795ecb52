/*
 * A policy: what may be collected, at what cost to the JVM, who may read it and for how long. The
 * built-in policies are compiled in. A policy file extends another policy, and lists only the keys
 * that it changes. docs/policies.md lists the keys.
 *
 * Under a site policy, each number, flag and set is the stricter of the two. Lists and redaction
 * rules cannot be merged like that. Both policies keep their own, and code that uses them must
 * apply those of `site` too.
 */
#ifndef JDIAG_POLICY_POLICY_H
#define JDIAG_POLICY_POLICY_H

#include "core/model/capture.h"
#include "policy/pseudonym.h"
#include "policy/vocabulary.h"

#define POLICY_SITE_FILE "/etc/jdiag/policy.json"
#define POLICY_MAX_BYTES ((size_t)1 << 20)
#define POLICY_MAX_DEPTH 8   /* of policies that extend each other */
#define POLICY_MAX_ITEMS 256 /* in a list of keys, patterns or destinations */
#define POLICY_CLASS_BYTES 33

#define AUTO_POLICY __attribute__((cleanup(policy_deinit)))

/* How one kind of string is redacted. */
enum redaction_rule {
	RULE_DROP,
	RULE_KEEP,
	RULE_PSEUDONYM,
	RULE_WORDS,
	RULE_NAME,
	RULE_CUT_NAME,
	RULE_PATH,
	RULE_SOURCE_FILE,
	RULE_MODULE,
	RULE_MAIN,
	RULE_JVM_ARGUMENT,
	RULE_VERSION,
	RULE_OPEN_CODE,
	RULE_COUNT,
};

/* What can be collected. The values below EVIDENCE_JFR are those of enum profile_kind. */
enum evidence {
	EVIDENCE_JFR = PROFILE_COUNT,
	EVIDENCE_DUMPS,
	EVIDENCE_HISTOGRAM,
};

/* One entry of a list. */
struct policy_item {
	char *text;		 /* a path is absolute, or relative to the current directory */
	char *location;		 /* "policy FILE, line 7", for messages */
	struct pattern *pattern; /* compiled, if the entry is a pattern */
};

/* A limit of 0 means no limit. Every table has rows of struct policy_item. */
struct policy {
	char name[POLICY_NAME_BYTES];	     /* letters, digits, '-', '_' and '.' */
	char data_class[POLICY_CLASS_BYTES]; /* for the retention label; lower case, digits, '-' */
	bool has_own_class;		     /* some policy other than the default sets it */
	int64_t default_retention_ns;
	int64_t max_retention_ns;

	uint32_t evidence; /* a bit for each enum evidence */
	uint32_t levels;   /* a bit for each enum access_level */
	bool allow_plaintext;
	bool allow_unredacted;
	bool allow_heap_dump;
	bool allow_heap_walk;
	bool allow_perf_events;
	bool allow_export;
	int64_t max_capture_ns;
	int64_t min_intervals[PROFILE_COUNT]; /* in the profile's unit */
	double cpu_budget_percent;	      /* of one core */
	int64_t pause_budget_ns;

	bool require_reason;
	bool require_incident;
	bool require_recipient;
	bool require_audit;
	struct table always_recipients;
	struct table only_recipients;
	struct table audit_destinations;

	enum redaction_rule rules[STRING_KIND_COUNT];
	struct vocabulary vocabulary;
	struct table patterns;
	struct table key_files; /* one at most */

	bool is_default; /* there is no site policy, and the user chose none */
	bool is_site;
	struct policy *site;	   /* NULL if there is none, or if this is the site policy */
	bool keeps_everything;	   /* see policy_keep_everything */
	struct pseudonym_key *key; /* random, unless policy_load_key has found one */
};

/*
 * `source` is the value of --policy or JDIAG_POLICY: the name of a built-in policy, or else a file.
 * NULL and "" mean the site policy, or else "default". `site_file` need not exist, and may be NULL.
 * A zeroed or failed policy may be deinitialised.
 */
int policy_load(const char *source, const char *site_file, struct policy *policy,
		struct error *err);

/* The same for a file's bytes, with no site policy. It can extend only a built-in policy. */
int policy_parse(const void *json, size_t length, struct policy *policy, struct error *err);

/* Returns NULL if `index` is too large. */
const char *policy_builtin_name(size_t index);

void policy_deinit(struct policy *policy);

/* The site policy, or NULL if there is none. */
const struct policy *policy_site(const struct policy *policy);

/*
 * Whether an artifact that was written under another policy must be checked against this one before
 * its members are extracted. That is so for a site policy, and for a policy that hides names in
 * code or removes patterns.
 */
bool policy_restricts_stored(const struct policy *policy);

/*
 * Loads the pseudonym key that the policies name, or else `fallback`, which is a path, the text of
 * a key, or NULL. Returns 1 if there is one, 0 if the key stays random, or -1.
 */
int policy_load_key(struct policy *policy, const char *fallback, struct error *err);

/*
 * Sets `err` to a refusal, such as "does not allow heap dumps", and returns -1. `rule` is the
 * policy's key. If `err` already holds a refusal, this one is appended, so that the user sees all
 * of them at once.
 */
PRINTF_LIKE(5)
int policy_refuse(const struct policy *policy, const char *rule, const char *next,
		  struct error *err, const char *format, ...);

/* Turns redaction off, or fails with ERROR_REFUSED. */
int policy_keep_everything(struct policy *policy, struct error *err);

/* Appends the settings that apply. Without its member "site", the JSON is a valid policy file. */
int policy_append_text(const struct policy *policy, struct buffer *out, struct error *err);
int policy_append_json(const struct policy *policy, struct buffer *out, struct error *err);

/* The name that policy files use: "cpu", "jfr". */
const char *evidence_name(unsigned evidence);

#endif

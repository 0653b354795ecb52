/* Loads a policy, the policies that it extends, and the site policy. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/secret.h"
#include "core/spelling.h"
#include "core/text.h"
#include "policy/document.h"

#define BASE "default"
#define UNNAMED "custom" /* not the file's name, which would then be in every artifact */
#define UNNAMED_SITE "site"

/* Each ends with a NUL. */
extern const unsigned char default_policy_json[], regulated_policy_json[], external_policy_json[],
	development_policy_json[];

static const struct {
	const char *name;
	const unsigned char *json;
} builtins[] = {
	{BASE, default_policy_json},
	{"regulated", regulated_policy_json},
	{"external", external_policy_json},
	{"development", development_policy_json},
};

const char *policy_builtin_name(size_t index)
{
	return index < COUNT_OF(builtins) ? builtins[index].name : NULL;
}

static const char *find_builtin(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		if (strcmp(builtins[i].name, name) == 0)
			return (const char *)builtins[i].json;
	return NULL;
}

static int suggest_name(const char *name, struct error *err)
{
	struct suggestion suggestion = {.typed = name};
	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		spelling_consider(&suggestion, builtins[i].name);
	if (suggestion.best)
		return error_set_next(err, "did you mean %s?", suggestion.best);
	return error_set_next(err, "name a policy's JSON file, or default, regulated, external or "
				   "development");
}

static int too_large(struct error *err)
{
	return error_set(err, ERROR_LIMIT, "check that it is the right file",
			 "a policy is limited to %zu MiB", POLICY_MAX_BYTES >> 20);
}

/* `typed` is the name as it was given, for a suggestion. */
static int read_file(const char *path, const char *typed, struct buffer *json, struct error *err)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0) {
		error_from_errno(err, "make it readable for every user of jdiag", "cannot open it");
		if (errno != EACCES)
			suggest_name(typed, err);
	} else if (buffer_read_all(json, fd, POLICY_MAX_BYTES, err) == 0) {
		return 0;
	} else if (err->code == ERROR_LIMIT) {
		too_large(err);
	}
	return error_prefix(err, "policy %s", path);
}

static int apply_named(const char *name, const struct document *from, unsigned depth,
		       struct policy *policy, struct error *err);

/* These two call each other at most POLICY_MAX_DEPTH deep. */
// NOLINTNEXTLINE(misc-no-recursion)
static int apply_document(struct document *document, unsigned depth, struct policy *policy,
			  struct error *err)
{
	const json_t *extends = document_find_key(document, "extends");
	const char *parent = json_is_string(extends) ? json_string_value(extends) : BASE;
	bool is_base = !document->is_file && document->name && strcmp(document->name, BASE) == 0;
	if (depth == POLICY_MAX_DEPTH && strcmp(parent, BASE) != 0) {
		error_set(err, ERROR_LIMIT, "look for policies that extend each other in a circle",
			  "\"extends\" goes more than %d policies deep", POLICY_MAX_DEPTH);
		return document_prefix_error(document, err);
	}
	if (!is_base && apply_named(parent, document, depth + 1, policy, err) < 0)
		return -1;
	snprintf(policy->name, sizeof policy->name, policy->is_site ? UNNAMED_SITE : UNNAMED);
	if (document_apply(document, policy, err) < 0)
		return -1;
	policy->has_own_class &= !is_base;
	if (json_object_get(document_find_key(document, "retention"), "default") &&
	    policy->max_retention_ns && policy->default_retention_ns > policy->max_retention_ns) {
		error_set(err, ERROR_MALFORMED, "lower the first, or raise the second",
			  "\"retention.default\" is longer than \"retention.longest\"");
		return document_prefix_error(document, err);
	}
	return 0;
}

/* `from` is the document that extends it, or NULL. */
// NOLINTNEXTLINE(misc-no-recursion)
static int apply_named(const char *name, const struct document *from, unsigned depth,
		       struct policy *policy, struct error *err)
{
	const char *json = find_builtin(name);
	AUTO_BUFFER struct buffer path = {0};
	AUTO_BUFFER struct buffer bytes = secret_buffer();
	if (from && !json)
		document_append_path(from, name, &path);
	else
		buffer_append_text(&path, name);
	if (buffer_check(&path, err) < 0)
		return -1;
	if (!json && from && !from->is_file) {
		error_set(err, ERROR_MALFORMED, NULL, "\"extends\" must name a built-in policy");
		return document_prefix_error(from, err);
	}
	if (!json && read_file(buffer_text(&path), name, &bytes, err) < 0)
		return from ? document_prefix_error(from, err) : -1;

	AUTO_DOCUMENT struct document document = {buffer_text(&path), .is_file = !json};
	if (document_parse(&document, json ? json : buffer_text(&bytes),
			   json ? strlen(json) : bytes.length, err) < 0)
		return -1;
	return apply_document(&document, depth, policy, err);
}

static void init(struct policy *policy)
{
	*policy = (struct policy){.rules[STRING_TRUSTED] = RULE_KEEP};
	vocabulary_init(&policy->vocabulary);
	policy->always_recipients = policy->only_recipients = policy->audit_destinations =
		policy->patterns = policy->key_files =
			table_of(sizeof(struct policy_item), 0, POLICY_MAX_ITEMS);
}

static void release(struct policy *policy)
{
	vocabulary_deinit(&policy->vocabulary);
	policy_items_clear(&policy->always_recipients);
	policy_items_clear(&policy->only_recipients);
	policy_items_clear(&policy->audit_destinations);
	policy_items_clear(&policy->patterns);
	policy_items_clear(&policy->key_files);
	pseudonym_key_destroy(policy->key);
}

void policy_deinit(struct policy *policy)
{
	if (policy->site)
		release(policy->site);
	free(policy->site);
	release(policy);
	*policy = (struct policy){0};
}

static int finish_loading(struct policy *policy, int result, struct error *err)
{
	if (result < 0 || pseudonym_key_create(&policy->key, err) < 0) {
		policy_deinit(policy);
		return -1;
	}
	if (policy->max_retention_ns && policy->default_retention_ns > policy->max_retention_ns)
		policy->default_retention_ns = policy->max_retention_ns;
	return 0;
}

int policy_parse(const void *json, size_t length, struct policy *policy, struct error *err)
{
	init(policy);
	AUTO_DOCUMENT struct document document = {0};
	int result = length > POLICY_MAX_BYTES ? too_large(err)
					       : document_parse(&document, json, length, err);
	return finish_loading(policy, result < 0 ? -1 : apply_document(&document, 1, policy, err),
			      err);
}

/* An inaccessible file or a broken link counts as a site policy, which then fails to load. */
static bool may_exist(const char *path)
{
	struct stat status;
	return path && (lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR));
}

static int apply_site_policy(struct policy *policy, const char *site_file, struct error *err)
{
	struct policy *site = policy->site = malloc(sizeof *site);
	if (!site)
		return error_no_memory(err);
	init(site);
	site->is_site = true;
	if (apply_named(site_file, NULL, 1, site, err) < 0)
		return -1;
	settings_tighten(policy, site);
	char both[2 * POLICY_NAME_BYTES];
	snprintf(both, sizeof both, "%s+%s", site->name, policy->name);
	snprintf(policy->name, sizeof policy->name, "%.*s", POLICY_NAME_BYTES - 1, both);
	return 0;
}

int policy_load(const char *source, const char *site_file, struct policy *policy, struct error *err)
{
	init(policy);
	bool has_site = may_exist(site_file), is_chosen = source && *source;
	policy->is_site = has_site && !is_chosen;
	if (!is_chosen)
		source = has_site ? site_file : BASE;
	policy->is_default = !has_site && !is_chosen;
	int result = apply_named(source, NULL, 1, policy, err);
	if (result == 0 && has_site && is_chosen)
		result = apply_site_policy(policy, site_file, err);
	return finish_loading(policy, result, err);
}

const struct policy *policy_site(const struct policy *policy)
{
	return policy->is_site ? policy : policy->site;
}

bool policy_restricts_stored(const struct policy *policy)
{
	for (size_t kind = 0; kind < STRING_KIND_COUNT; kind++)
		if (policy->rules[kind] == RULE_OPEN_CODE)
			return true;
	return policy_site(policy) || policy->patterns.count;
}

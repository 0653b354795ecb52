#include "retention/keys.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "artifact/input_file.h"
#include "artifact/output.h"
#include "core/clock.h"
#include "core/environment.h"
#include "core/make_parents.h"
#include "core/secret.h"
#include "retention/paths.h"

#define IDENTITY_VARIABLE "JDIAG_IDENTITY"
#define RECIPIENT_VARIABLE "JDIAG_RECIPIENT"

typedef int key_text_parser(struct age_keyring *keys, const char *text, size_t length,
			    struct error *err);

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

/* An empty file counts as missing, so a new identity can replace it. */
static bool has_content(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && (status.st_size || !S_ISREG(status.st_mode));
}

static bool is_key_itself(const char *path)
{
	return age_text_is_secret(path) && !exists(path);
}

static int read_key_file(const char *path, key_text_parser *parse, struct age_keyring *keys,
			 struct error *err)
{
	if (is_key_itself(path))
		return error_set(err, ERROR_USAGE, "keep it in a file, and give that file's name",
				 "a secret key was given in place of a file's name");
	bool from_stdin = strcmp(path, "-") == 0;
	AUTO_FD int fd = input_open_fd(path);
	if (fd < 0)
		return error_from_errno(err,
					parse == age_keyring_parse_recipients
						? "check the name; it is a file of public keys, "
						  "one a line, as jdiag keygen prints them"
						: "check the file's name and its permissions",
					"cannot open the key file %s", path);

	AUTO_BUFFER struct buffer text = secret_buffer();
	if (buffer_read_all(&text, fd, AGE_KEY_FILE_MAX_BYTES, err) < 0 ||
	    parse(keys, buffer_text(&text), text.length, err) < 0)
		return error_prefix(err, "key file %s", from_stdin ? "on standard input" : path);
	return 0;
}

/* Succeeds and adds none if the user has no identity. */
static int add_identities(const struct keys *keys, struct age_keyring *out, struct error *err)
{
	key_text_parser *parse = age_keyring_parse_identities;
	for (size_t i = 0; i < keys->identity_files.count; i++)
		if (read_key_file(keys->identity_files.words[i], parse, out, err) < 0)
			return -1;
	if (out->identity_count)
		return 0;

	/* A secret store often provides the key itself, and not a file. */
	const char *value = environment_get(IDENTITY_VARIABLE);
	if (value) {
		int result = is_key_itself(value) ? parse(out, value, strlen(value), err)
						  : read_key_file(value, parse, out, err);
		return result < 0 ? error_prefix(err, IDENTITY_VARIABLE) : 0;
	}
	char path[PATH_MAX];
	return paths_identity_file(path) && has_content(path) ? read_key_file(path, parse, out, err)
							      : 0;
}

void keys_deinit(struct keys *keys)
{
	age_keyring_deinit(&keys->identities);
}

bool keys_names_identities(const struct keys *keys)
{
	return keys->identity_files.count || environment_get(IDENTITY_VARIABLE);
}

bool keys_names_recipients(const struct keys *keys)
{
	return keys->recipients.count || keys->recipient_files.count ||
	       environment_get(RECIPIENT_VARIABLE);
}

int keys_load_identities(struct keys *keys, struct error *err)
{
	if (!keys->identities.identity_count && add_identities(keys, &keys->identities, err) < 0) {
		keys_deinit(keys);
		return -1;
	}
	if (keys->identities.identity_count)
		return 0;
	char path[PATH_MAX];
	return error_set(err, ERROR_KEY,
			 "name the identity of one of its recipients with -i or " IDENTITY_VARIABLE,
			 "it is encrypted, and there is no key: no identity file in %s",
			 paths_identity_file(path) ? path : "the home directory");
}

int keys_add_named_recipients(const struct keys *keys, struct age_keyring *out, struct error *err)
{
	key_text_parser *parse = age_keyring_parse_recipients;
	for (size_t i = 0; i < keys->recipients.count; i++) {
		const char *key = keys->recipients.words[i];
		if (parse(out, key, strlen(key), err) == 0)
			continue;
		if (exists(key))
			error_set_next(err, "for a file of recipients, use -R");
		err->code = ERROR_USAGE;
		return keys->recipients.count > 1
			       ? error_prefix(err, "--recipient number %zu", i + 1)
			       : error_prefix(err, "--recipient");
	}
	for (size_t i = 0; i < keys->recipient_files.count; i++)
		if (read_key_file(keys->recipient_files.words[i], parse, out, err) < 0)
			return -1;

	const char *value = environment_get(RECIPIENT_VARIABLE);
	if (!out->recipient_count && value && parse(out, value, strlen(value), err) < 0)
		return error_prefix(err, RECIPIENT_VARIABLE);
	return 0;
}

int keys_add_own_recipients(const struct keys *keys, struct age_keyring *out, struct error *err)
{
	AUTO_AGE_KEYRING struct age_keyring own = keys->identities;
	bool may_read = keys_names_identities(keys) || !keys->is_home_ephemeral;
	if (!own.identity_count && may_read && add_identities(keys, &own, err) < 0)
		return -1;
	for (size_t i = 0; i < own.identity_count; i++)
		if (age_keyring_add_recipient(out, &own.identities[i].recipient, err) < 0)
			return -1;
	return 0;
}

int keys_create(const char *path, struct age_recipient *recipient, struct error *err)
{
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	AUTO_OUTPUT struct output output = {0};
	if (age_keyring_generate(&keys, err) < 0 || output_prepare(&output, path, err) < 0)
		return -1;
	*recipient = keys.identities[0].recipient;

	char now[CLOCK_TEXT_BYTES], public_key[AGE_KEY_TEXT_BYTES], secret_key[AGE_KEY_TEXT_BYTES];
	AUTO_BUFFER struct buffer text = secret_buffer();
	buffer_printf(&text, "# created: %s\n# public key: %s\n%s\n",
		      clock_format_utc(clock_unix_ns(), now),
		      age_recipient_format(recipient, public_key),
		      age_identity_format(&keys.identities[0], secret_key));
	explicit_bzero(secret_key, sizeof secret_key);

	if (buffer_check(&text, err) < 0 || output_begin(&output, "identity.txt", err) < 0 ||
	    sink_write(&output.sink.sink, text.data, text.length, err) < 0)
		return -1;
	return output_commit(&output, err);
}

static bool in_container(void)
{
	struct statfs root;
	return environment_get("container") || exists("/.dockerenv") ||
	       exists("/run/.containerenv") ||
	       (statfs("/", &root) == 0 && root.f_type == OVERLAYFS_SUPER_MAGIC);
}

static void report_new_identity(const struct keys *keys, const char *path,
				const struct diagnostics *diag)
{
	diagnostics_notice(diag, "Created the identity file %s", path);
	diagnostics_notice(
		diag, "Keep it safe: you need it to open the artifacts that are encrypted to it.");
	if (keys->is_home_ephemeral || in_container())
		diagnostics_warn(diag, KEYS_NEXT_RECIPIENT,
				 "this is a container: the key in %s will be lost with it", path);
}

int keys_ensure_default(const struct keys *keys, const struct diagnostics *diag,
			struct age_recipient *recipient, struct error *err)
{
	char path[PATH_MAX];
	if (!paths_identity_file(path))
		return error_set(err, ERROR_KEY, KEYS_NEXT_RECIPIENT,
				 "there is no key, and none can be created: HOME is not set");
	if (!has_content(path)) {
		if (make_parent_directories(path, err) == 0 &&
		    keys_create(path, recipient, err) == 0) {
			report_new_identity(keys, path, diag);
			return 0;
		}
		/* ERROR_BUSY means that another jdiag has just created it. */
		if (err->code != ERROR_BUSY) {
			error_set_next(err, KEYS_NEXT_RECIPIENT);
			return error_prefix(err, "there is no key, and none can be created");
		}
	}

	AUTO_AGE_KEYRING struct age_keyring existing = {0};
	if (read_key_file(path, age_keyring_parse_identities, &existing, err) < 0)
		return -1;
	*recipient = existing.identities[0].recipient;
	diagnostics_notice(diag, "Using the identity file %s, which exists already.", path);
	return 0;
}

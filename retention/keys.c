#include "retention/keys.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "artifact/input_file.h"
#include "artifact/output.h"
#include "collectors/kubernetes.h"
#include "core/clock.h"
#include "core/environment.h"
#include "core/make_parents.h"
#include "core/secret.h"
#include "retention/paths.h"

#define IDENTITY_VARIABLE "JDIAG_IDENTITY"
#define RECIPIENT_VARIABLE "JDIAG_RECIPIENT"
#define IDENTITY_TEXT_MAX_BYTES 512
#define ANSWER_MAX_BYTES 4096 /* a terminal's longest line */
#define ANSWER_TRIES 3
#define NEXT_RECIPIENT                                                                             \
	"run 'jdiag keygen' on your own machine, and pass the key that it prints with "            \
	"--recipient or " RECIPIENT_VARIABLE

typedef int key_text_parser(struct age_keyring *keys, const char *text, size_t length,
			    struct error *err);

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

/* An empty file is as good as none: a new identity can take its place. */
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
						: "check the name, and your right to read it",
					"cannot open the key file %s", path);

	AUTO_BUFFER struct buffer text = secret_buffer();
	if (buffer_read_all(&text, fd, AGE_KEY_FILE_MAX_BYTES, err) < 0 ||
	    parse(keys, buffer_text(&text), text.length, err) < 0)
		return error_prefix(err, "key file %s", from_stdin ? "on standard input" : path);
	return 0;
}

/* Adds none, and succeeds, if nothing is set up. */
static int add_identities(const struct options *options, struct age_keyring *keys,
			  struct error *err)
{
	key_text_parser *parse = age_keyring_parse_identities;
	for (size_t i = 0; i < options->identities.count; i++)
		if (read_key_file(options->identities.words[i], parse, keys, err) < 0)
			return -1;
	if (keys->identity_count)
		return 0;

	/* A secret store often hands over the key itself, and not a file. */
	const char *value = environment_get(IDENTITY_VARIABLE);
	if (value) {
		int result = is_key_itself(value) ? parse(keys, value, strlen(value), err)
						  : read_key_file(value, parse, keys, err);
		return result < 0 ? error_prefix(err, IDENTITY_VARIABLE) : 0;
	}
	char path[PATH_MAX];
	return paths_identity_file(path) && has_content(path)
		       ? read_key_file(path, parse, keys, err)
		       : 0;
}

bool keys_names_identities(const struct options *options)
{
	return options->identities.count || environment_get(IDENTITY_VARIABLE);
}

int keys_find_identities(const struct options *options, struct age_keyring *keys, struct error *err)
{
	if (add_identities(options, keys, err) < 0)
		return -1;
	if (keys->identity_count)
		return 0;
	char path[PATH_MAX];
	return error_set(err, ERROR_KEY,
			 "name the identity of one of its recipients with -i or " IDENTITY_VARIABLE,
			 "it is encrypted, and there is no key: no identity file in %s",
			 paths_identity_file(path) ? path : "the home folder");
}

bool keys_names_recipients(const struct options *options)
{
	return options->recipients.count || options->recipient_files.count ||
	       environment_get(RECIPIENT_VARIABLE);
}

int keys_add_named_recipients(const struct options *options, struct age_keyring *keys,
			      struct error *err)
{
	key_text_parser *parse = age_keyring_parse_recipients;
	for (size_t i = 0; i < options->recipients.count; i++) {
		const char *key = options->recipients.words[i];
		if (parse(keys, key, strlen(key), err) == 0)
			continue;
		if (exists(key))
			error_set_next(err, "for a file of recipients, use -R");
		err->code = ERROR_USAGE;
		return options->recipients.count > 1
			       ? error_prefix(err, "--recipient number %zu", i + 1)
			       : error_prefix(err, "--recipient");
	}
	for (size_t i = 0; i < options->recipient_files.count; i++)
		if (read_key_file(options->recipient_files.words[i], parse, keys, err) < 0)
			return -1;

	const char *value = environment_get(RECIPIENT_VARIABLE);
	if (!keys->recipient_count && value && parse(keys, value, strlen(value), err) < 0)
		return error_prefix(err, RECIPIENT_VARIABLE);
	return 0;
}

int keys_add_own_recipients(const struct options *options, const struct age_keyring *loaded,
			    struct age_keyring *keys, struct error *err)
{
	AUTO_AGE_KEYRING struct age_keyring own = *loaded;
	bool may_read = keys_names_identities(options) || !kubernetes_is_ephemeral();
	if (!own.identity_count && may_read && add_identities(options, &own, err) < 0)
		return -1;
	for (size_t i = 0; i < own.identity_count; i++)
		if (age_keyring_add_recipient(keys, &own.identities[i].recipient, err) < 0)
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
	return kubernetes_is_ephemeral() || environment_get("container") || exists("/.dockerenv") ||
	       exists("/run/.containerenv") ||
	       (statfs("/", &root) == 0 && root.f_type == OVERLAYFS_SUPER_MAGIC);
}

static void announce(struct console *console, const char *path)
{
	diagnostics_notice(&console->diag, "Created the identity file %s", path);
	diagnostics_notice(&console->diag,
			   "Keep it safe: an artifact sealed to it cannot be opened without it.");
	if (in_container())
		diagnostics_warn(&console->diag, NEXT_RECIPIENT,
				 "this is a container: the key in %s will be lost with it", path);
}

int keys_ensure_default(struct console *console, struct age_recipient *recipient, struct error *err)
{
	char path[PATH_MAX];
	if (!paths_identity_file(path))
		return error_set(err, ERROR_KEY, NEXT_RECIPIENT,
				 "there is no key, and no place for one: HOME is not set");
	if (!has_content(path)) {
		if (make_parent_directories(path, err) == 0 &&
		    keys_create(path, recipient, err) == 0) {
			announce(console, path);
			return 0;
		}
		/* If another jdiag was quicker, its key is the one. */
		if (err->code != ERROR_BUSY) {
			error_set_next(err, NEXT_RECIPIENT);
			return error_prefix(err, "there is no key, and none can be made");
		}
	}

	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	if (read_key_file(path, age_keyring_parse_identities, &keys, err) < 0)
		return -1;
	*recipient = keys.identities[0].recipient;
	diagnostics_notice(&console->diag, "Using the identity file %s, which exists already.",
			   path);
	return 0;
}

static int refuse_own_key(struct error *err)
{
	return error_set(err, ERROR_USAGE, NEXT_RECIPIENT "; kubectl jdiag does that for you",
			 "there is no public key to seal to, and a key that is made in this "
			 "container would be lost with it");
}

int keys_ask_for_recipients(struct console *console, bool may_decline, struct age_keyring *keys,
			    struct error *err)
{
	if (!isatty(STDIN_FILENO))
		return refuse_own_key(err);
	diagnostics_warn(&console->diag, "'jdiag keygen' on your own machine prints a public key",
			 "a key that is made in this container would be lost with it");
	for (int tries = 0; tries < ANSWER_TRIES; tries++) {
		fprintf(stderr, "Public key (age1... or ssh-ed25519)%s: ",
			may_decline ? ", or Enter for a verdict with no artifact" : "");
		char line[ANSWER_MAX_BYTES + 1];
		ssize_t length = read(STDIN_FILENO, line, ANSWER_MAX_BYTES);
		if (length <= 0)
			break;
		line[length] = 0;
		if (text_is_blank(line))
			return may_decline ? 0 : refuse_own_key(err);
		int result = age_keyring_parse_recipients(keys, line, (size_t)length, err);
		explicit_bzero(line, sizeof line); /* it may have been a secret key */
		if (result == 0)
			return 0;
		keys->recipient_count = 0;
		console_error(console, err);
	}
	return refuse_own_key(err);
}

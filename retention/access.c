#include "retention/access.h"

#include <string.h>

#include "retention/hold.h"

#define EXPIRY_RULE "retention" /* the "rule" of the refusal in the audit log */

bool access_failed_by_expiry(const struct error *err)
{
	return err->code == ERROR_REFUSED && err->rule && strcmp(err->rule, EXPIRY_RULE) == 0;
}

static int check_purpose(const struct access_config *config, struct error *err)
{
	*err = (struct error){0};
	if (config->purpose != ACCESS_READ)
		policy_check_export(config->policy, &config->justification, err);
	if (config->purpose == ACCESS_COPY && config->policy->allow_export)
		policy_check_artifact(config->policy, &config->copy, err);
	return err->code ? -1 : 0;
}

static int check_expiry(const char *path, const struct retention_label *label,
			const struct diagnostics *diag, struct error *err)
{
	if (!retention_label_is_expired(label, clock_unix_ns()))
		return 0;
	bool is_stdin = strcmp(path, "-") == 0;
	struct hold hold = {.state = HOLD_NONE};
	if (!is_stdin)
		hold_find(path, label, &hold);
	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(label->expires_unix_ns, date);
	if (hold.state == HOLD_PLACED) {
		diagnostics_notice(diag, "jdiag: %s expired on %s, and opens because it is held",
				   path, date);
		return 0;
	}

	const char *next = "if you still need it, run jdiag hold FILE --reason TEXT; to delete it, "
			   "run jdiag prune";
	if (is_stdin)
		next = "a hold applies only if you give the file by its name";
	else if (hold.state == HOLD_INVALID)
		next = HOLD_INVALID_TEXT;
	error_set(err, ERROR_REFUSED, next,
		  "%s: it expired on %s, and is not held (" EXPIRY_RULE ")", input_name(path),
		  date);
	err->rule = EXPIRY_RULE;
	return -1;
}

/* Call this even if decryption fails, so that the failure is recorded too. */
static void begin_access(const struct access_config *config, const char *sha256)
{
	audit_log_set_artifact(config->audit, &(struct retention_label){0}, sha256);
	audit_log_begin_action(config->audit);
}

static int check_access(const struct access_config *config, const char *path,
			const struct retention_label *label, const char *sha256, struct error *err)
{
	audit_log_set_artifact(config->audit, label, sha256);
	return check_purpose(config, err) < 0 ? -1 : check_expiry(path, label, config->diag, err);
}

int access_open(const struct access_config *config, const char *path, struct input_file *file,
		struct artifact *artifact, struct error *err)
{
	input_file_begin_hash(file);
	bool is_open = (file->is_tar || keys_load_identities(config->keys, err) == 0) &&
		       artifact_open(artifact, file->stream, &config->keys->identities, err) == 0;
	bool is_hashed = input_file_finish_hash(file, is_open ? err : &(struct error){0}) == 0;
	begin_access(config, file->sha256);
	if (!is_open || !is_hashed)
		return error_prefix(err, "%s", input_name(path));
	return check_access(config, path, &artifact->label, file->sha256, err);
}

/* The audit entry is written before the content is read, so the SHA-256 of a pipe stays unknown. */
static void hash_file(int fd, char sha256[DIGEST_TEXT_BYTES])
{
	struct digest_sink digest;
	digest_sink_init(&digest, NULL);
	uint8_t block[65536];
	ssize_t count;
	while ((count = pread(fd, block, sizeof block, (off_t)digest.count)) > 0)
		sink_write(&digest.sink, block, (size_t)count, &(struct error){0});
	if (count == 0)
		digest_sink_finish(&digest, sha256);
}

int access_open_heap_dump(const struct access_config *config, const char *path,
			  struct input_file *file, struct envelope_reader *opener,
			  struct error *err)
{
	hash_file(file->stored.fd, file->sha256);
	begin_access(config, file->sha256);
	struct retention_label label;
	if (keys_load_identities(config->keys, err) < 0 ||
	    envelope_reader_init(opener, file->stream, err) < 0 ||
	    envelope_decrypt(opener, &config->keys->identities, &label, err) < 0 ||
	    retention_label_check(&label, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	return check_access(config, path, &label, file->sha256, err);
}

int access_record(const struct access_config *config, const char *what, struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_printf(&text, "%s%s", what, config->policy->keeps_everything ? " unredacted" : "");
	/* The export of a copy is recorded when the copy is written. */
	const struct audit_event event = {config->purpose == ACCESS_EXPORT ? "export" : "open",
					  buffer_text(&text), .label = &config->audit->label,
					  .sha256 = config->audit->sha256};
	return audit_log_add(config->audit, &event, err);
}

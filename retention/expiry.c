#include "retention/expiry.h"

#include <sys/stat.h>

#include "artifact/artifact.h"
#include "artifact/envelope.h"

/*
 * A tar that does not start with the manifest may be an artifact that someone packed again. A
 * large one is more likely a backup, which is not worth reading to its end.
 */
#define OTHER_TAR_MAX_BYTES ((off_t)1 << 30)

static int verify_content(int fd, const struct age_keyring *keys, struct error *err)
{
	AUTO_INPUT_FILE struct input_file file = {0};
	if (lseek(fd, 0, SEEK_SET) < 0)
		return error_from_errno(err, NULL, "cannot read");
	if (input_file_open_fd(&file, fd, err) < 0)
		return -1;
	if (!file_format_is_retained(file.type.format))
		return error_set(err, ERROR_MALFORMED, NULL, "it changed while it was being read");
	if (file.type.format == FILE_ARTIFACT) {
		AUTO_ARTIFACT struct artifact artifact = {0};
		return artifact_verify(&artifact, file.stream, keys, err);
	}
	AUTO_ENVELOPE_READER struct envelope_reader envelope;
	struct retention_label label;
	if (envelope_reader_init(&envelope, file.stream, err) < 0 ||
	    envelope_decrypt(&envelope, keys, &label, err) < 0)
		return -1;
	return source_discard(&envelope.source, err);
}

static bool is_large(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && status.st_size > OTHER_TAR_MAX_BYTES;
}

static int state_after_error(const struct error *err, bool looks_like_artifact)
{
	if (err->code == ERROR_MALFORMED || err->code == ERROR_TRUNCATED)
		return looks_like_artifact ? PRUNE_DAMAGED : PRUNE_UNRELATED;
	return err->code == ERROR_UNSUPPORTED || err->code == ERROR_LIMIT ? PRUNE_UNRELATED : -1;
}

int expiry_check(int directory_fd, const char *name, int fd, const struct age_keyring *keys,
		 struct artifact_info *info, struct error *err)
{
	*info = (struct artifact_info){0};
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_open_fd(&file, fd, err) < 0)
		return state_after_error(err, false);
	bool looks_like_artifact = !file.is_tar || file.starts_with_manifest;
	if (!file_format_is_retained(file.type.format) || (!looks_like_artifact && is_large(fd)))
		return PRUNE_UNRELATED;
	if (artifact_inspect(&file, info, err) < 0)
		return state_after_error(err, looks_like_artifact);
	if (info->label.expires_unix_ns <= info->label.created_unix_ns)
		age_error_altered(&info->header_error,
				  "its retention label says that it expired before it was created");
	if (info->header_error.code) {
		*err = info->header_error;
		return PRUNE_DAMAGED;
	}
	if (info->has_extra_members)
		return PRUNE_UNRELATED;

	hold_read(directory_fd, name, &info->label, &info->hold);
	if (!info->is_expired)
		return PRUNE_CURRENT;
	if (info->hold.state != HOLD_NONE)
		return PRUNE_HELD;
	if (info->is_encrypted && keys->identity_count && verify_content(fd, keys, err) < 0 &&
	    err->code != ERROR_KEY)
		return state_after_error(err, true);
	return PRUNE_EXPIRED;
}

#include "retention/expiry.h"

#include <string.h>

#include "artifact/artifact.h"
#include "artifact/envelope.h"

static int verify_content(int fd, const struct age_keyring *keys, struct error *err)
{
	AUTO_INPUT_FILE struct input_file file = {0};
	if (lseek(fd, 0, SEEK_SET) < 0)
		return error_from_errno(err, NULL, "cannot read");
	if (input_file_read_fd(&file, fd, 1U << FILE_ARTIFACT, err) < 0)
		return -1;
	struct retention_label label;
	if (!file.stream) {
		AUTO_ARTIFACT struct artifact artifact = {0};
		return artifact_open(&artifact, &file.bytes, keys, err);
	}
	AUTO_AGE_DECRYPTOR struct age_decryptor opener = {0};
	struct digest_sink discard;
	digest_sink_init(&discard, NULL);
	return envelope_open_stream(&file.bytes, file.stream, keys, &label, &opener, err) < 0
		       ? -1
		       : source_copy(&opener.source, &discard.sink, err);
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
	if (input_file_read_fd(&file, fd, 1U << FILE_ARTIFACT, err) < 0)
		return state_after_error(err, false);
	if (!file.is_read && file.type.format != FILE_ENCRYPTED_HEAP_DUMP)
		return PRUNE_UNRELATED;
	bool looks_like_artifact = envelope_recognise(file.bytes.data, file.bytes.length) ||
				   strcmp(buffer_text(&file.bytes), "manifest.json") == 0;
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

#include "retention/inspect.h"

#include <string.h>

#include "artifact/artifact.h"
#include "artifact/envelope.h"

static int read_tar(struct input_file *file, struct artifact_info *info, struct error *err)
{
	AUTO_ARTIFACT struct artifact artifact = {0};
	if (artifact_verify(&artifact, file->stream, NULL, err) < 0)
		return -1;
	info->label = artifact.label;
	info->has_extra_members =
		artifact.members.rows.count >
		1 + json_object_size(json_object_get(artifact.manifest, "members"));
	return 0;
}

static int read_encrypted(struct input_file *file, struct artifact_info *info, struct error *err)
{
	AUTO_ENVELOPE_READER struct envelope_reader envelope;
	if (envelope_reader_init(&envelope, file->stream, err) < 0 ||
	    envelope_read_label(&envelope, &info->label, &info->header_error, err) < 0)
		return -1;
	return envelope_check_length(&envelope, err);
}

int artifact_inspect(struct input_file *file, struct artifact_info *info, struct error *err)
{
	*info = (struct artifact_info){.is_encrypted = !file->is_tar};
	input_file_begin_hash(file);
	if ((file->is_tar ? read_tar : read_encrypted)(file, info, err) < 0 ||
	    input_file_finish_hash(file, err) < 0)
		return -1;
	memcpy(info->sha256, file->sha256, sizeof info->sha256);
	info->is_expired = retention_label_is_expired(&info->label, clock_unix_ns());
	return 0;
}

json_t *artifact_info_put_json(struct json_state *state, json_t *list, const char *path,
			       const struct artifact_info *info)
{
	char time[CLOCK_TEXT_BYTES];
	json_t *row = json_put(state, list, NULL, json_object());
	json_put_text(state, row, "file", path);
	json_put_text(state, row, "id", info->label.id);
	json_put_text(state, row, "created", clock_format_utc(info->label.created_unix_ns, time));
	json_put_text(state, row, "expires", clock_format_utc(info->label.expires_unix_ns, time));
	json_put_text(state, row, "class", info->label.class);
	json_put(state, row, "expired", json_boolean(info->is_expired));
	json_put(state, row, "held", json_boolean(info->hold.state == HOLD_PLACED));
	json_put(state, row, "encrypted", json_boolean(info->is_encrypted));
	json_put_text(state, row, "sha256", info->sha256);
	if (info->hold.state == HOLD_PLACED) {
		json_t *hold = json_put(state, row, "hold", json_object());
		json_put_text(state, hold, "since", info->hold.since);
		json_put_text(state, hold, "by", info->hold.by);
		json_put_text(state, hold, "reason", info->hold.reason);
	}
	return row;
}

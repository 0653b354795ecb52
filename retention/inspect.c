#include "retention/inspect.h"

#include <string.h>

#include "artifact/artifact.h"
#include "artifact/envelope.h"

static int read_artifact(struct input_file *file, struct artifact_info *info, struct error *err)
{
	memcpy(info->sha256, file->sha256, sizeof info->sha256);
	info->is_encrypted = !tar_recognise(file->bytes.data, file->bytes.length);
	if (info->is_encrypted)
		return envelope_inspect(&file->bytes, 0, &info->label, &info->header_error, err);
	AUTO_ARTIFACT struct artifact artifact = {0};
	if (artifact_open(&artifact, &file->bytes, NULL, err) < 0)
		return -1;
	info->label = artifact.label;
	info->has_extra_members =
		artifact.members.count >
		1 + json_object_size(json_object_get(artifact.manifest, "members"));
	return 0;
}

static int read_heap(struct input_file *file, struct artifact_info *info, struct error *err)
{
	struct digest_sink digest;
	digest_sink_init(&digest, NULL);
	if (source_copy(file->stream, &digest.sink, err) < 0)
		return -1;
	digest_sink_finish(&digest, info->sha256);
	info->is_encrypted = true;
	return envelope_inspect(&file->bytes, digest.count - file->bytes.length, &info->label,
				&info->header_error, err);
}

int artifact_inspect(struct input_file *file, struct artifact_info *info, struct error *err)
{
	*info = (struct artifact_info){0};
	if ((file->stream ? read_heap : read_artifact)(file, info, err) < 0)
		return -1;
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

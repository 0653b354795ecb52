#include "retention/inspect.h"

#include <string.h>

#include "artifact/artifact.h"
#include "artifact/envelope.h"

static int read_artifact(struct input_file *file, struct artifact_info *found, struct error *err)
{
	memcpy(found->sha256, file->sha256, sizeof found->sha256);
	found->is_encrypted = !tar_recognise(file->bytes.data, file->bytes.length);
	if (found->is_encrypted)
		return envelope_inspect(&file->bytes, 0, &found->label, &found->doubt, err);
	AUTO_ARTIFACT struct artifact artifact = {0};
	if (artifact_open(&artifact, &file->bytes, NULL, err) < 0)
		return -1;
	found->label = artifact.label;
	found->has_extra_members =
		artifact.members.count >
		1 + json_object_size(json_object_get(artifact.manifest, "members"));
	return 0;
}

static int read_heap(struct input_file *file, struct artifact_info *found, struct error *err)
{
	struct digest_sink digest;
	digest_sink_init(&digest, NULL);
	if (source_copy(file->stream, &digest.sink, err) < 0)
		return -1;
	digest_sink_finish(&digest, found->sha256);
	found->is_encrypted = true;
	return envelope_inspect(&file->bytes, digest.count - file->bytes.length, &found->label,
				&found->doubt, err);
}

int artifact_inspect(struct input_file *file, struct artifact_info *found, struct error *err)
{
	*found = (struct artifact_info){0};
	if ((file->stream ? read_heap : read_artifact)(file, found, err) < 0)
		return -1;
	found->is_expired = retention_label_is_expired(&found->label, clock_unix_ns());
	return 0;
}

json_t *artifact_info_put_json(struct json_state *state, json_t *list, const char *path,
			       const struct artifact_info *found)
{
	char time[CLOCK_TEXT_BYTES];
	json_t *row = json_put(state, list, NULL, json_object());
	json_put_text(state, row, "file", path);
	json_put_text(state, row, "id", found->label.id);
	json_put_text(state, row, "created", clock_format_utc(found->label.created_unix_ns, time));
	json_put_text(state, row, "expires", clock_format_utc(found->label.expires_unix_ns, time));
	json_put_text(state, row, "class", found->label.class);
	json_put(state, row, "expired", json_boolean(found->is_expired));
	json_put(state, row, "held", json_boolean(found->hold.state == HOLD_PLACED));
	json_put(state, row, "encrypted", json_boolean(found->is_encrypted));
	json_put_text(state, row, "sha256", found->sha256);
	if (found->hold.state == HOLD_PLACED) {
		json_t *hold = json_put(state, row, "hold", json_object());
		json_put_text(state, hold, "since", found->hold.since);
		json_put_text(state, hold, "by", found->hold.by);
		json_put_text(state, hold, "reason", found->hold.reason);
	}
	return row;
}

#include "artifact/envelope.h"
#include "artifact/manifest.h"
#include "artifact/metrics.h"
#include "core/model/capture_private.h"
#include "formats/pprof/pprof.h"
#include "formats/threaddump/threaddump.h"

static int not_an_artifact(struct error *err, const char *what)
{
	return error_set(err, ERROR_UNSUPPORTED, "give a file that 'jdiag attach' wrote",
			 "not a jdiag artifact: %s", what);
}

int artifact_open(struct artifact *artifact, struct buffer *file, const struct age_keyring *keys,
		  struct error *err)
{
	*artifact = (struct artifact){.tar = buffer_take(file)};
	struct buffer *tar = &artifact->tar;
	if (!tar_recognise(tar->data, tar->length) &&
	    envelope_open(tar, keys, &artifact->label, err) < 0)
		return -1;
	if (!tar_recognise(tar->data, tar->length))
		return not_an_artifact(err,
				       "the key is right, but the decrypted file is not a tar");
	if (tar_read(tar->data, tar->length, &artifact->members, err) < 0)
		return -1;

	const struct tar_member *manifest = tar_find(&artifact->members, MANIFEST_MEMBER);
	if (!manifest)
		return not_an_artifact(err, "a tar without " MANIFEST_MEMBER);
	if (manifest_parse(manifest->bytes, manifest->size, &artifact->manifest, err) < 0 ||
	    manifest_verify(artifact->manifest, &artifact->members, err) < 0)
		return -1;
	return *artifact->label.id ? 0
				   : manifest_read_label(artifact->manifest, &artifact->label, err);
}

void artifact_deinit(struct artifact *artifact)
{
	json_decref(artifact->manifest);
	table_deinit(&artifact->members);
	buffer_deinit(&artifact->tar);
	*artifact = (struct artifact){0};
}

/* Only a member that the manifest lists has been verified. */
static const struct tar_member *find_member(const struct artifact *artifact, const char *name,
					    struct error *err)
{
	if (json_object_get(json_object_get(artifact->manifest, "members"), name))
		return tar_find(&artifact->members, name);
	error_set(err, ERROR_MALFORMED, "get another copy of the artifact",
		  "the artifact was altered: its member %s is missing", name);
	return NULL;
}

static int load_profile(const struct artifact *artifact, enum profile_kind kind,
			struct raw_capture *raw, struct error *err)
{
	char name[TAR_NAME_BYTES];
	const struct tar_member *member =
		find_member(artifact, manifest_profile_member(kind, name), err);
	if (!member)
		return -1;
	if (pprof_read(member->bytes, member->size, raw, err) < 0)
		return error_prefix(err, "%s", name);
	return 0;
}

static int load_dump(const struct artifact *artifact, uint32_t index, const json_t *row,
		     struct raw_capture *raw, struct error *err)
{
	struct json_state state = {0};
	int64_t time_ns = json_integer_value(json_get(&state, row, "time_ns", JSON_INTEGER));
	int64_t withheld = json_get_count(&state, row, "withheld_lines", UINT32_MAX);
	char name[TAR_NAME_BYTES];
	const struct tar_member *member =
		find_member(artifact, manifest_dump_member(index, name), err);
	if (!member || json_state_check(&state, MANIFEST_MEMBER, err) < 0)
		return -1;
	if (threaddump_parse(member->bytes, member->size, time_ns, raw, err) < 0)
		return error_prefix(err, "%s", name);

	struct dump *dump = model_last_dump(&raw->model);
	if (dump && dump->withheld_lines < withheld)
		dump->withheld_lines = (uint32_t)withheld;
	return 0;
}

int artifact_load(const struct artifact *artifact, struct capture **capture, struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	stack_budget_lift(&raw.model.stack_budget);
	struct redaction redaction;
	if (manifest_read(artifact->manifest, &raw, &redaction, err) < 0)
		return -1;

	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (raw.model.profiles[kind].taken && load_profile(artifact, kind, &raw, err) < 0)
			return -1;
	const json_t *dumps = json_object_get(artifact->manifest, "dumps");
	for (uint32_t i = 0; i < json_array_size(dumps); i++)
		if (load_dump(artifact, i, json_array_get(dumps, i), &raw, err) < 0)
			return -1;
	const struct tar_member *metrics = find_member(artifact, METRICS_MEMBER, err);
	if (!metrics || metrics_read(metrics->bytes, metrics->size, &raw, err) < 0)
		return -1;
	return capture_mark_redacted(&raw, &redaction, capture, err);
}

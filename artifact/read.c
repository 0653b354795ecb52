#include <stdio.h>
#include <string.h>

#include "artifact/envelope.h"
#include "artifact/manifest.h"
#include "artifact/metrics.h"
#include "core/model/capture_private.h"
#include "core/secret.h"
#include "core/text.h"
#include "formats/import_limits.h"
#include "formats/pprof/pprof.h"
#include "formats/threaddump/threaddump.h"

static int not_an_artifact(struct error *err, const char *what)
{
	return error_set(err, ERROR_UNSUPPORTED, "give a file that 'jdiag attach' wrote",
			 "not a jdiag artifact: %s", what);
}

/* It is needed even if no member is kept, so it is also copied to `manifest`. */
static int add_manifest(struct members *members, struct tar_reader *tar, struct buffer *manifest,
			struct error *err)
{
	if (tar->size > MANIFEST_MAX_BYTES)
		return error_set(err, ERROR_LIMIT, NULL, MANIFEST_MEMBER " is larger than %zu MiB",
				 MANIFEST_MAX_BYTES >> 20);
	if (source_append(&tar->content.source, manifest, tar->size, err) < 0)
		return -1;
	struct fd_source copy = source_of(manifest->data, manifest->length, -1);
	return members_add(members, tar->name, tar->size, &copy.source, err);
}

static int read_tar(struct artifact *artifact, struct source *in, struct error *err)
{
	struct members *members = &artifact->members;
	AUTO_BUFFER struct buffer manifest = secret_buffer();
	AUTO_TAR_READER struct tar_reader tar;
	tar_reader_init(&tar, in);
	for (int found; (found = tar_next(&tar, err));) {
		if (found < 0)
			return -1;
		int added = strcmp(tar.name, MANIFEST_MEMBER) == 0
				    ? add_manifest(members, &tar, &manifest, err)
				    : members_add(members, tar.name, tar.size, &tar.content.source,
						  err);
		if (added < 0)
			return -1;
	}
	if (!members_find(members, MANIFEST_MEMBER))
		return not_an_artifact(err, "a tar without " MANIFEST_MEMBER);
	if (manifest_parse(buffer_text(&manifest), manifest.length, &artifact->manifest, err) < 0 ||
	    manifest_verify(artifact->manifest, members, err) < 0)
		return -1;
	return members_finish(members, err);
}

static int read_encrypted(struct artifact *artifact, struct source *file,
			  const struct age_keyring *keys, struct error *err)
{
	AUTO_ENVELOPE_READER struct envelope_reader envelope;
	struct peeked_source plain;
	if (envelope_reader_init(&envelope, file, err) < 0 ||
	    envelope_decrypt(&envelope, keys, &artifact->label, err) < 0 ||
	    source_peek(&plain, &envelope.source, TAR_BLOCK_BYTES, err) < 0)
		return -1;
	if (!tar_recognise(plain.head, plain.head_bytes))
		return not_an_artifact(err,
				       "the key is right, but the decrypted file is not a tar");
	return read_tar(artifact, &plain.source, err);
}

static int read_artifact(struct artifact *artifact, struct source *file,
			 const struct age_keyring *keys, bool keeps_content, struct error *err)
{
	*artifact = (struct artifact){0};
	members_init(&artifact->members, keeps_content);
	struct peeked_source stored;
	if (source_peek(&stored, file, TAR_BLOCK_BYTES, err) < 0)
		return -1;
	int result = tar_recognise(stored.head, stored.head_bytes)
			     ? read_tar(artifact, &stored.source, err)
			     : read_encrypted(artifact, &stored.source, keys, err);
	if (result < 0 || *artifact->label.id)
		return result;
	return manifest_read_label(artifact->manifest, &artifact->label, err);
}

int artifact_open(struct artifact *artifact, struct source *file, const struct age_keyring *keys,
		  struct error *err)
{
	return read_artifact(artifact, file, keys, true, err);
}

int artifact_verify(struct artifact *artifact, struct source *file, const struct age_keyring *keys,
		    struct error *err)
{
	return read_artifact(artifact, file, keys, false, err);
}

void artifact_deinit(struct artifact *artifact)
{
	json_decref(artifact->manifest);
	members_deinit(&artifact->members);
	*artifact = (struct artifact){0};
}

static bool is_gzipped(const struct artifact *artifact, const char *extracted_name)
{
	return manifest_format(artifact->manifest) > ARTIFACT_FORMAT_UNCOMPRESSED &&
	       member_is_gzipped_text(extracted_name);
}

const struct member *artifact_find(const struct artifact *artifact, const char *name)
{
	char stored[TAR_NAME_BYTES + sizeof MEMBER_GZIP_SUFFIX];
	snprintf(stored, sizeof stored, "%s%s", name,
		 is_gzipped(artifact, name) ? MEMBER_GZIP_SUFFIX : "");
	return members_find(&artifact->members, stored);
}

bool artifact_lists(const struct artifact *artifact, const struct member *member)
{
	return json_object_get(json_object_get(artifact->manifest, "members"), member->info.name);
}

char *artifact_extracted_name(const struct artifact *artifact, const struct member *member,
			      char name[TAR_NAME_BYTES])
{
	const char *stored = member->info.name;
	memcpy(name, stored, TAR_NAME_BYTES);
	if (!artifact_lists(artifact, member) || !text_ends_with(stored, MEMBER_GZIP_SUFFIX))
		return name;
	name[strlen(stored) - strlen(MEMBER_GZIP_SUFFIX)] = 0;
	return is_gzipped(artifact, name) ? name : memcpy(name, stored, TAR_NAME_BYTES);
}

/* Opens a member that the manifest lists, and removes the gzip that format 2 adds to text. */
static int open_member(const struct artifact *artifact, const char *name,
		       struct member_reader *reader, struct error *err)
{
	const struct member *member = artifact_find(artifact, name);
	if (!member || !artifact_lists(artifact, member))
		return error_set(err, ERROR_MALFORMED, "get another copy of the artifact",
				 "the artifact was altered: its member %s is missing", name);
	return member_reader_init(reader, &artifact->members, member, is_gzipped(artifact, name),
				  err);
}

/* For the members whose size the limits of the model keep small. */
static int read_whole(const struct artifact *artifact, const char *name, struct buffer *out,
		      struct error *err)
{
	AUTO_MEMBER_READER struct member_reader reader = {0};
	if (open_member(artifact, name, &reader, err) < 0)
		return -1;
	return source_append(&reader.source, out, SIZE_MAX, err) < 0 ? error_prefix(err, "%s", name)
								     : 0;
}

static int read_dump(const struct artifact *artifact, const char *name, int64_t time_ns,
		     struct raw_capture *raw, struct error *err)
{
	AUTO_MEMBER_READER struct member_reader reader = {0};
	if (open_member(artifact, name, &reader, err) < 0)
		return -1;
	return threaddump_read(&reader.source, time_ns, raw, err) < 0
		       ? error_prefix(err, "%s", name)
		       : 0;
}

static int print_dump_in_full(const struct artifact *artifact, const char *name, struct sink *out,
			      struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	stack_budget_lift(&raw.model.stack_budget);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (read_dump(artifact, name, 0, &raw, err) < 0 ||
	    import_check_overflow(&raw.model, err) < 0 ||
	    capture_mark_redacted(&raw, &(struct redaction){0}, &capture, err) < 0)
		return -1;
	return threaddump_print_all(capture, NULL, out, err);
}

int artifact_copy_member(const struct artifact *artifact, const struct member *member,
			 struct sink *out, struct error *err)
{
	char name[TAR_NAME_BYTES];
	bool inflates =
		strcmp(artifact_extracted_name(artifact, member, name), member->info.name) != 0;
	if (inflates && text_starts_with(name, MANIFEST_DUMP_DIRECTORY))
		return print_dump_in_full(artifact, name, out, err);
	AUTO_MEMBER_READER struct member_reader reader;
	if (member_reader_init(&reader, &artifact->members, member, inflates, err) < 0)
		return -1;
	return source_copy(&reader.source, out, err);
}

static int load_profile(const struct artifact *artifact, enum profile_kind kind,
			struct raw_capture *raw, struct error *err)
{
	char name[TAR_NAME_BYTES];
	AUTO_BUFFER struct buffer profile = secret_buffer();
	if (read_whole(artifact, manifest_profile_member(kind, name), &profile, err) < 0)
		return -1;
	if (pprof_read(profile.data, profile.length, raw, err) < 0)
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
	if (json_state_check(&state, MANIFEST_MEMBER, err) < 0 ||
	    read_dump(artifact, manifest_dump_member(index, "", name), time_ns, raw, err) < 0)
		return -1;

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
	AUTO_BUFFER struct buffer metrics = secret_buffer();
	if (read_whole(artifact, METRICS_MEMBER, &metrics, err) < 0 ||
	    metrics_read(metrics.data, metrics.length, &raw, err) < 0)
		return -1;
	return capture_mark_redacted(&raw, &redaction, capture, err);
}

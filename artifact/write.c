/*
 * The manifest comes first and has every member's size and SHA-256, and the age header has the
 * total size. So each member is rendered twice: once to measure it, and once for the output. Only
 * the profiles are kept in memory in between, because they are small and slow to render.
 */
#include <stdio.h>
#include <string.h>

#include "artifact/envelope.h"
#include "artifact/manifest.h"
#include "artifact/metrics.h"
#include "core/secret.h"
#include "formats/pprof/pprof.h"
#include "formats/threaddump/threaddump.h"

enum part_kind {
	PART_BYTES,
	PART_DUMP,
	PART_METRICS,
};

struct part {
	struct manifest_entry entry;
	enum part_kind kind;
	const void *bytes; /* of PART_BYTES, whose size is known from the start */
	uint32_t dump;
};

struct layout {
	const struct artifact_contents *contents;
	struct table parts; /* struct part */
	struct buffer profiles[PROFILE_COUNT];
	struct buffer manifest;
	uint64_t tar_bytes;
};

static void layout_deinit(struct layout *layout)
{
	table_deinit(&layout->parts);
	for (size_t i = 0; i < PROFILE_COUNT; i++)
		buffer_deinit(&layout->profiles[i]);
	buffer_deinit(&layout->manifest);
}

static int render_part(const struct layout *layout, const struct part *part, struct sink *out,
		       struct error *err)
{
	if (part->kind == PART_DUMP)
		return threaddump_print(layout->contents->capture, part->dump, out, err);
	if (part->kind == PART_METRICS)
		return metrics_write(layout->contents->capture, out, err);
	return sink_write(out, part->bytes, part->entry.size, err);
}

static int add_part(struct layout *layout, const char *name, struct part part, struct error *err)
{
	struct digest_sink digest;
	digest_sink_init(&digest, NULL);
	if (render_part(layout, &part, &digest.sink, err) < 0)
		return -1;
	snprintf(part.entry.name, sizeof part.entry.name, "%s", name);
	part.entry.size = digest.count;
	digest_sink_finish(&digest, part.entry.sha256);
	layout->tar_bytes += tar_member_bytes(part.entry.size);
	return table_append(&layout->parts, &part) == TABLE_NONE ? error_no_memory(err) : 0;
}

static int add_bytes(struct layout *layout, const char *name, const void *bytes, size_t size,
		     struct error *err)
{
	return add_part(layout, name, (struct part){.entry.size = size, .bytes = bytes}, err);
}

static int add_profile(struct layout *layout, enum profile_kind kind, struct error *err)
{
	struct buffer *profile = &layout->profiles[kind];
	struct buffer_sink sink = sink_to_buffer(profile);
	if (pprof_write(layout->contents->capture, NULL, kind, &sink.sink, err) < 0)
		return -1;
	char name[TAR_NAME_BYTES];
	return add_bytes(layout, manifest_profile_member(kind, name), profile->data,
			 profile->length, err);
}

static int make_layout(struct layout *layout, struct error *err)
{
	const struct artifact_contents *contents = layout->contents;
	const struct model *model = capture_model(contents->capture);
	for (size_t i = 0; i < contents->extra_count; i++) {
		const struct tar_member *extra = &contents->extras[i];
		if (add_bytes(layout, extra->name, extra->bytes, extra->size, err) < 0)
			return -1;
	}
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (model->profiles[kind].taken && add_profile(layout, kind, err) < 0)
			return -1;
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		char name[TAR_NAME_BYTES];
		struct part dump = {.kind = PART_DUMP, .dump = i};
		if (add_part(layout, manifest_dump_member(i, name), dump, err) < 0)
			return -1;
	}
	if (add_part(layout, METRICS_MEMBER, (struct part){.kind = PART_METRICS}, err) < 0 ||
	    manifest_write(contents, &layout->parts, &layout->manifest, err) < 0)
		return -1;
	layout->tar_bytes += tar_member_bytes(layout->manifest.length) + TAR_END_BYTES;
	return 0;
}

static int write_part(const struct layout *layout, const struct part *part, struct sink *out,
		      struct error *err)
{
	int64_t unix_ns = layout->contents->label.created_unix_ns;
	struct digest_sink digest;
	digest_sink_init(&digest, out);
	bool is_rendered_twice = part->kind != PART_BYTES;
	if (tar_write_header(out, part->entry.name, part->entry.size, unix_ns, err) < 0 ||
	    render_part(layout, part, is_rendered_twice ? &digest.sink : out, err) < 0)
		return -1;

	/*
	 * The two renderings differ only if memory ran out. Such an artifact could never be opened.
	 */
	char sha256[DIGEST_TEXT_BYTES];
	digest_sink_finish(&digest, sha256);
	if (is_rendered_twice && strcmp(sha256, part->entry.sha256) != 0)
		return error_no_memory(err);
	return tar_write_padding(out, part->entry.size, err);
}

static int write_tar(const struct layout *layout, struct sink *out, struct error *err)
{
	struct part manifest = {.entry = {.name = MANIFEST_MEMBER, .size = layout->manifest.length},
				.bytes = layout->manifest.data};
	if (write_part(layout, &manifest, out, err) < 0)
		return -1;
	for (uint32_t i = 0; i < layout->parts.count; i++)
		if (write_part(layout, table_row(&layout->parts, i), out, err) < 0)
			return -1;
	return tar_write_end(out, err);
}

int artifact_write(const struct artifact_contents *contents, const struct age_keyring *keys,
		   struct sink *out, struct error *err)
{
	__attribute__((cleanup(layout_deinit))) struct layout layout = {
		.contents = contents,
		.parts = table_of(sizeof(struct part), 0, TAR_MAX_MEMBERS - 1),
		.manifest = secret_buffer(),
	};
	for (size_t i = 0; i < PROFILE_COUNT; i++)
		layout.profiles[i] = secret_buffer();
	if (make_layout(&layout, err) < 0)
		return -1;
	if (!keys)
		return write_tar(&layout, out, err);

	AUTO_AGE_STREAM struct age_stream stream = {0};
	if (envelope_begin(&stream, keys, &contents->label, ENVELOPE_TAR, layout.tar_bytes, out,
			   err) < 0 ||
	    write_tar(&layout, &stream.sink, err) < 0)
		return -1;
	return age_stream_finish(&stream, err);
}

/*
 * The manifest comes first and has every member's size and SHA-256, and the age header has the
 * total size. So all members are compressed into memory before the first byte is written.
 */
#include <stdio.h>

#include "artifact/envelope.h"
#include "artifact/manifest.h"
#include "artifact/metrics.h"
#include "core/secret.h"
#include "formats/pprof/pprof.h"
#include "formats/threaddump/threaddump.h"

/* From these sizes on, speed matters more than making the member a tenth smaller. */
#define FAST_COMPRESSION_BYTES ((size_t)1 << 20)
#define FAST_COMPRESSION_THREADS 1000

struct part {
	struct member_info info;
	const void *bytes;
	struct buffer own; /* empty if the bytes are borrowed */
};

struct layout {
	const struct artifact_contents *contents;
	struct artifact_parts parts;
	struct artifact_parts compressed; /* unless the contents have them */
	struct buffer manifest;
	uint64_t tar_bytes;
};

/* A text member while it is being compressed. It must not be copied or moved. */
struct text_member {
	struct gzip_sink gzip;
	struct buffer_sink to;
	struct buffer packed;
};

#define AUTO_TEXT_MEMBER __attribute__((cleanup(text_member_deinit)))

static void text_member_init(struct text_member *text, bool is_large)
{
	text->packed = secret_buffer();
	text->to = sink_to_buffer(&text->packed);
	gzip_sink_init(&text->gzip, &text->to.sink);
	if (is_large)
		gzip_sink_use_fastest(&text->gzip);
}

static void text_member_deinit(struct text_member *text)
{
	gzip_sink_deinit(&text->gzip);
	buffer_deinit(&text->packed);
}

static struct artifact_parts no_parts(void)
{
	return (struct artifact_parts){table_of(sizeof(struct part), 0, TAR_MAX_MEMBERS - 1)};
}

void artifact_parts_deinit(struct artifact_parts *parts)
{
	struct part *part;
	for (uint32_t i = 0; (part = table_row(&parts->rows, i)); i++)
		buffer_deinit(&part->own);
	table_deinit(&parts->rows);
}

static void layout_deinit(struct layout *layout)
{
	artifact_parts_deinit(&layout->parts);
	artifact_parts_deinit(&layout->compressed);
	buffer_deinit(&layout->manifest);
}

/* Borrows the bytes. Returns NULL if memory runs out. */
static struct part *add_bytes(struct artifact_parts *parts, const char *name, const char *suffix,
			      const void *bytes, size_t size)
{
	struct part part = {.info.size = size, .bytes = bytes};
	snprintf(part.info.name, sizeof part.info.name, "%s%s", name, suffix);
	digest_of(bytes, size, part.info.sha256);
	return table_row(&parts->rows, table_append(&parts->rows, &part));
}

/* Takes the buffer's contents. */
static int add_buffer(struct artifact_parts *parts, const char *name, const char *suffix,
		      struct buffer *buffer, struct error *err)
{
	struct part *part = add_bytes(parts, name, suffix, buffer->data, buffer->length);
	if (!part)
		return error_no_memory(err);
	part->own = buffer_take(buffer);
	return 0;
}

static int add_text(struct artifact_parts *parts, const char *name, struct text_member *text,
		    struct error *err)
{
	if (gzip_sink_finish(&text->gzip, err) < 0)
		return -1;
	return add_buffer(parts, name, MEMBER_GZIP_SUFFIX, &text->packed, err);
}

static int add_extra(struct artifact_parts *parts, const struct tar_member *extra,
		     struct error *err)
{
	if (!member_is_gzipped_text(extra->name))
		return add_bytes(parts, extra->name, "", extra->bytes, extra->size)
			       ? 0
			       : error_no_memory(err);
	AUTO_TEXT_MEMBER struct text_member text;
	text_member_init(&text, extra->size >= FAST_COMPRESSION_BYTES);
	if (sink_write(&text.gzip.sink, extra->bytes, extra->size, err) < 0)
		return -1;
	return add_text(parts, extra->name, &text, err);
}

static int add_profile(struct artifact_parts *parts, const struct capture *capture,
		       enum profile_kind kind, struct error *err)
{
	AUTO_BUFFER struct buffer profile = secret_buffer();
	struct buffer_sink sink = sink_to_buffer(&profile);
	if (pprof_write(capture, NULL, kind, &sink.sink, err) < 0)
		return -1;
	char name[TAR_NAME_BYTES];
	return add_buffer(parts, manifest_profile_member(kind, name), "", &profile, err);
}

static int add_dump(struct artifact_parts *parts, const struct capture *capture, uint32_t index,
		    struct error *err)
{
	AUTO_TEXT_MEMBER struct text_member text;
	text_member_init(&text, model_dump(capture_model(capture), index)->thread_count >=
					FAST_COMPRESSION_THREADS);
	if (threaddump_print_compact(capture, index, &text.gzip.sink, err) < 0)
		return -1;
	char name[TAR_NAME_BYTES];
	return add_text(parts, manifest_dump_member(index, "", name), &text, err);
}

static int add_metrics(struct artifact_parts *parts, const struct capture *capture,
		       struct error *err)
{
	AUTO_TEXT_MEMBER struct text_member text;
	text_member_init(&text, false);
	if (metrics_write(capture, &text.gzip.sink, err) < 0)
		return -1;
	return add_text(parts, METRICS_MEMBER, &text, err);
}

int artifact_compress(struct artifact_parts *parts, const struct capture *capture,
		      struct error *err)
{
	*parts = no_parts();
	const struct model *model = capture_model(capture);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (model->profiles[kind].taken && add_profile(parts, capture, kind, err) < 0)
			return -1;
	for (uint32_t i = 0; i < model_dump_count(model); i++)
		if (add_dump(parts, capture, i, err) < 0)
			return -1;
	return add_metrics(parts, capture, err);
}

static int make_layout(struct layout *layout, struct error *err)
{
	const struct artifact_contents *contents = layout->contents;
	for (size_t i = 0; i < contents->extra_count; i++)
		if (add_extra(&layout->parts, &contents->extras[i], err) < 0)
			return -1;
	if (!contents->compressed &&
	    artifact_compress(&layout->compressed, contents->capture, err) < 0)
		return -1;
	const struct artifact_parts *compressed =
		contents->compressed ? contents->compressed : &layout->compressed;
	struct table *parts = &layout->parts.rows;
	const struct part *part;
	for (uint32_t i = 0; (part = table_row(&compressed->rows, i)); i++)
		if (table_append(parts, &(struct part){part->info, .bytes = part->bytes}) ==
		    TABLE_NONE)
			return error_no_memory(err);
	if (manifest_write(contents, parts, &layout->manifest, err) < 0)
		return -1;

	layout->tar_bytes = tar_member_bytes(layout->manifest.length) + TAR_END_BYTES;
	for (uint32_t i = 0; (part = table_row(parts, i)); i++)
		layout->tar_bytes += tar_member_bytes(part->info.size);
	return 0;
}

static int write_member(const struct layout *layout, const char *name, const void *bytes,
			size_t size, struct sink *out, struct error *err)
{
	if (tar_write_header(out, name, size, layout->contents->label.created_unix_ns, err) < 0 ||
	    sink_write(out, bytes, size, err) < 0)
		return -1;
	return tar_write_padding(out, size, err);
}

static int write_tar(const struct layout *layout, struct sink *out, struct error *err)
{
	const struct buffer *manifest = &layout->manifest;
	if (write_member(layout, MANIFEST_MEMBER, manifest->data, manifest->length, out, err) < 0)
		return -1;
	const struct part *part;
	for (uint32_t i = 0; (part = table_row(&layout->parts.rows, i)); i++)
		if (write_member(layout, part->info.name, part->bytes, part->info.size, out, err) <
		    0)
			return -1;
	return tar_write_end(out, err);
}

int artifact_write(const struct artifact_contents *contents, const struct age_keyring *keys,
		   struct sink *out, struct error *err)
{
	__attribute__((cleanup(layout_deinit))) struct layout layout = {
		.contents = contents,
		.parts = no_parts(),
		.manifest = secret_buffer(),
	};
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

#include "artifact/members.h"

#include <inttypes.h>
#include <string.h>

#include "core/secret.h"
#include "core/text.h"

#define SPOOL_GZIP_MEMBER_BYTES ((size_t)1 << 20)

void members_init(struct members *members, bool keeps_content)
{
	*members = (struct members){
		.rows = table_of(sizeof(struct member), TAR_NAME_BYTES, TAR_MAX_MEMBERS),
		.keeps_content = keeps_content,
		.memory = secret_buffer(),
	};
}

void members_deinit(struct members *members)
{
	table_deinit(&members->rows);
	buffer_deinit(&members->memory);
	spool_cleanup(&members->spool);
}

/* A large member that is not compressed is a thread dump of format 1. It shrinks to a hundredth. */
static int compress_to(struct sink *out, struct source *content, struct error *err)
{
	AUTO_GZIP_SINK struct gzip_sink gzip;
	gzip_sink_init(&gzip, out);
	gzip_sink_use_fastest(&gzip);
	gzip.member_bytes = SPOOL_GZIP_MEMBER_BYTES;
	return source_copy(content, &gzip.sink, err) < 0 ? -1 : gzip_sink_finish(&gzip, err);
}

static bool is_gzipped(const struct member *member)
{
	return text_ends_with(member->info.name, MEMBER_GZIP_SUFFIX);
}

static int add_to_spool(struct members *members, struct member *member, struct source *content,
			struct error *err)
{
	static const struct spool_location location = {
		-1, INT64_MAX, INT64_MAX, "this large artifact",
		"set TMPDIR to a directory on a disk with more space"};
	if (!members->spool && spool_create(&location, &members->spool, err) < 0)
		return -1;
	member->is_spooled = true;
	member->offset = members->spool->count;
	struct sink *out = &members->spool->sink;
	if ((is_gzipped(member) ? source_copy(content, out, err) : compress_to(out, content, err)) <
	    0)
		return -1;
	member->spooled_bytes = members->spool->count - member->offset;
	return 0;
}

static int store(struct members *members, struct member *member, uint64_t size,
		 struct source *content, struct error *err)
{
	if (!members->keeps_content)
		return source_discard(content, err);
	if (size > MEMBERS_MAX_MEMORY_BYTES - members->memory.length)
		return add_to_spool(members, member, content, err);
	member->offset = members->memory.length;
	return source_append(content, &members->memory, size, err) < 0 ? -1 : 0;
}

int members_add(struct members *members, const char name[TAR_NAME_BYTES], uint64_t size,
		struct source *content, struct error *err)
{
	struct member member = {0};
	memcpy(member.info.name, name, TAR_NAME_BYTES);
	struct digest_source measured;
	digest_source_init(&measured, content);
	if (store(members, &member, size, &measured.source, err) < 0)
		return -1;
	member.info.size = measured.digest.count;
	digest_sink_finish(&measured.digest, member.info.sha256);
	return table_intern(&members->rows, &member) == TABLE_NONE ? error_no_memory(err) : 0;
}

int members_finish(struct members *members, struct error *err)
{
	return members->spool ? spool_finish(members->spool, err) : 0;
}

const struct member *members_find(const struct members *members, const char *name)
{
	char key[TAR_NAME_BYTES] = "";
	if (strlen(name) >= sizeof key)
		return NULL;
	memcpy(key, name, strlen(name) + 1);
	return table_row(&members->rows, table_find(&members->rows, key));
}

/* The first two files that a person looks for are small, and need only tar. */
bool member_is_gzipped_text(const char *plain_name)
{
	if (strcmp(plain_name, MANIFEST_MEMBER) == 0 || strcmp(plain_name, SUMMARY_MEMBER) == 0)
		return false;
	return text_ends_with(plain_name, ".txt") || text_ends_with(plain_name, ".json") ||
	       text_ends_with(plain_name, ".html");
}

static ssize_t read_member(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct member_reader *reader = (struct member_reader *)source;
	ssize_t got = reader->in->read(reader->in, bytes, count, err);
	if (got > 0 && (reader->count += (size_t)got) > TAR_MAX_MEMBER_BYTES)
		return error_set(err, ERROR_LIMIT, "unpack it with: age -d -i KEY FILE | tar x",
				 "it is larger than the limit of %" PRIu64 " GiB",
				 TAR_MAX_MEMBER_BYTES >> 30);
	return got;
}

static int add_inflater(struct member_reader *reader, struct gzip_source *gzip, struct error *err)
{
	struct source *packed = reader->in;
	reader->in = &gzip->source;
	return gzip_source_init(gzip, packed, err);
}

int member_reader_init(struct member_reader *reader, const struct members *members,
		       const struct member *member, bool inflates, struct error *err)
{
	*reader = (struct member_reader){.source = {read_member}};
	if (member->is_spooled) {
		struct source *rest = spool_read_from(members->spool, member->offset, err);
		reader->spooled = source_limit(rest, member->spooled_bytes);
		reader->in = &reader->spooled.source;
		if (!rest ||
		    (!is_gzipped(member) && add_inflater(reader, &reader->unspooled, err) < 0))
			return -1;
	} else {
		reader->memory = source_of(buffer_text(&members->memory) + member->offset,
					   member->info.size, -1);
		reader->in = &reader->memory.source;
	}
	return inflates ? add_inflater(reader, &reader->inflated, err) : 0;
}

void member_reader_deinit(struct member_reader *reader)
{
	gzip_source_deinit(&reader->unspooled);
	gzip_source_deinit(&reader->inflated);
}

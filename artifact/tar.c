#include "artifact/tar.h"

#include <ctype.h>
#include <string.h>

#include "core/clock.h"
#include "core/text.h"

#define MEMBER_MODE 0600
#define TYPE_FILE '0'
#define TYPE_DIRECTORY '5'
#define TYPE_ATTRIBUTES 'x'
#define TYPE_GLOBAL_ATTRIBUTES 'g'

struct tar_header {
	char name[100];
	char mode[8];
	char uid[8];
	char gid[8];
	char size[12];
	char mtime[12];
	char checksum[8];
	char type;
	char link[100];
	char magic[6];
	char version[2];
	char owner_and_device[80];
	char prefix[155];
	char padding[12];
};

_Static_assert(sizeof(struct tar_header) == TAR_BLOCK_BYTES, "a header is one block");

static const uint8_t zeros[TAR_END_BYTES];

static size_t padding_after(uint64_t size)
{
	return (size_t)(-size % TAR_BLOCK_BYTES);
}

uint64_t tar_member_bytes(size_t size)
{
	return TAR_BLOCK_BYTES + size + padding_after(size);
}

static uint64_t checksum_of(struct tar_header header)
{
	memset(header.checksum, ' ', sizeof header.checksum);
	uint64_t sum = 0;
	for (size_t i = 0; i < sizeof header; i++)
		sum += ((const uint8_t *)&header)[i];
	return sum;
}

static void put_octal(char *field, size_t width, uint64_t value)
{
	for (size_t i = width - 1; i-- > 0; value >>= 3)
		field[i] = (char)('0' + (value & 7));
}

static bool get_octal(const char *field, size_t width, uint64_t *value)
{
	size_t at = 0;
	while (at < width && field[at] == ' ')
		at++;
	size_t first = at;
	for (*value = 0; at < width && field[at] >= '0' && field[at] <= '7'; at++)
		*value = *value << 3 | (uint64_t)(field[at] - '0');
	return at > first && (at == width || field[at] == ' ' || !field[at]);
}

/* A relative path of portable characters, no part of which is empty, "." or "..". */
static bool is_safe_name(const char *name)
{
	for (const char *part = name;; part++) {
		size_t length = strcspn(part, "/");
		if (length <= 2 && strspn(part, ".") == length)
			return false;
		for (; length; length--, part++)
			if (!isalnum((unsigned char)*part) && !strchr("._-+", *part))
				return false;
		if (!*part)
			return true;
	}
}

int tar_write_header(struct sink *out, const char *name, size_t size, int64_t unix_ns,
		     struct error *err)
{
	if (strlen(name) >= TAR_NAME_BYTES || !is_safe_name(name) || size >= TAR_MAX_MEMBER_BYTES)
		return error_set(err, ERROR_LIMIT, "use a shorter duration",
				 "the member %s does not fit in a tar", name);
	struct tar_header header = {.type = TYPE_FILE, .magic = "ustar", .version = {'0', '0'}};
	memcpy(header.name, name, strlen(name));
	put_octal(header.mode, sizeof header.mode, MEMBER_MODE);
	put_octal(header.uid, sizeof header.uid, 0);
	put_octal(header.gid, sizeof header.gid, 0);
	put_octal(header.size, sizeof header.size, size);
	put_octal(header.mtime, sizeof header.mtime, (uint64_t)(unix_ns / NS_PER_SECOND));
	put_octal(header.checksum, sizeof header.checksum, checksum_of(header));
	return sink_write(out, &header, sizeof header, err);
}

int tar_write_padding(struct sink *out, size_t size, struct error *err)
{
	return sink_write(out, zeros, padding_after(size), err);
}

int tar_write_end(struct sink *out, struct error *err)
{
	return sink_write(out, zeros, TAR_END_BYTES, err);
}

bool tar_recognise(const void *bytes, size_t count)
{
	size_t magic = offsetof(struct tar_header, magic);
	return count >= magic + 5 && memcmp((const char *)bytes + magic, "ustar", 5) == 0;
}

static int error_damaged(struct error *err, const char *reason)
{
	return error_set(err, ERROR_MALFORMED, "get another copy of the artifact",
			 "the tar is altered or damaged: %s", reason);
}

static int error_cut_off(struct error *err)
{
	return error_set(err, ERROR_TRUNCATED, "copy or decrypt the artifact again",
			 "the tar is cut off");
}

void tar_reader_init(struct tar_reader *reader, struct source *in)
{
	*reader = (struct tar_reader){
		.content = source_limit(in, 0),
		.names = table_of(TAR_NAME_BYTES, TAR_NAME_BYTES, TAR_MAX_MEMBERS),
	};
}

void tar_reader_deinit(struct tar_reader *reader)
{
	table_deinit(&reader->names);
}

/* Returns 1, or 0 for an entry that is not a member. */
static int begin_member(struct tar_reader *reader, const struct tar_header *header,
			struct error *err)
{
	if (header->type == TYPE_DIRECTORY || header->type == TYPE_ATTRIBUTES ||
	    header->type == TYPE_GLOBAL_ATTRIBUTES)
		return 0;
	if (header->type && header->type != TYPE_FILE)
		return error_damaged(err, "it holds something other than a plain file");
	if (*header->prefix || !memchr(header->name, 0, sizeof header->name))
		return error_damaged(err, "a member's name is too long");

	const char *name = header->name + (text_starts_with(header->name, "./") ? 2 : 0);
	if (!is_safe_name(name))
		return error_damaged(err, "a member's name is not safe");
	memset(reader->name, 0, sizeof reader->name);
	memcpy(reader->name, name, strlen(name));
	if (table_find(&reader->names, reader->name) != TABLE_NONE)
		return error_damaged(err, "two members have the same name");
	if (reader->names.count == TAR_MAX_MEMBERS)
		return error_set(err, ERROR_LIMIT, NULL, "the tar has more than %d members",
				 TAR_MAX_MEMBERS);
	return table_intern(&reader->names, reader->name) == TABLE_NONE ? error_no_memory(err) : 1;
}

/* Reads what follows the first block of zeros. */
static int read_end(struct source *in, struct error *err)
{
	uint8_t block[TAR_BLOCK_BYTES];
	for (bool is_first = true;; is_first = false) {
		ssize_t count = source_fill(in, block, sizeof block, err);
		if (count < 0)
			return -1;
		if (is_first && count < TAR_BLOCK_BYTES)
			return error_cut_off(err);
		if (!count)
			return 0;
		if (memcmp(block, zeros, (size_t)count) != 0)
			return error_damaged(err, "there is data after its end");
	}
}

static int read_header(struct tar_reader *reader, struct tar_header *header, struct error *err)
{
	reader->content.left += padding_after(reader->size);
	if (source_discard(&reader->content.source, err) < 0)
		return -1;
	ssize_t count = source_fill(reader->content.in, header, sizeof *header, err);
	if (count < 0)
		return -1;
	return reader->content.left || count < TAR_BLOCK_BYTES ? error_cut_off(err) : 0;
}

int tar_next(struct tar_reader *reader, struct error *err)
{
	int found = 0;
	while (!found) {
		struct tar_header header;
		if (read_header(reader, &header, err) < 0)
			return -1;
		if (memcmp(&header, zeros, sizeof header) == 0)
			return read_end(reader->content.in, err);
		uint64_t checksum;
		if (!tar_recognise(&header, sizeof header) ||
		    !get_octal(header.checksum, sizeof header.checksum, &checksum) ||
		    checksum != checksum_of(header) ||
		    !get_octal(header.size, sizeof header.size, &reader->size))
			return error_damaged(err, "a member's header does not match its checksum");
		reader->content.left = reader->size;
		found = begin_member(reader, &header, err);
	}
	return found;
}

#include "core/model/strings.h"

#include <string.h>

#include "core/text.h"

#define BLOCK_BYTES ((size_t)64 * 1024)

struct string_block {
	struct string_block *next;
	size_t used;
	char bytes[BLOCK_BYTES];
};

static const char *const kind_names[STRING_KIND_COUNT] = {
	[STRING_TRUSTED] = "own",
	[STRING_OPERATOR] = "operator",
	[STRING_THREAD_NAME] = "thread_name",
	[STRING_KERNEL_NAME] = "kernel_name",
	[STRING_CLASS] = "class",
	[STRING_METHOD] = "method",
	[STRING_SOURCE_FILE] = "source_file",
	[STRING_MODULE] = "module",
	[STRING_SYMBOL] = "symbol",
	[STRING_PATH] = "path",
	[STRING_HOST] = "host",
	[STRING_USER] = "user",
	[STRING_JVM_ARGUMENT] = "jvm_argument",
	[STRING_MAIN] = "main",
	[STRING_VERSION] = "version",
	[STRING_DUMP_PHRASE] = "dump_phrase",
	[STRING_WORKLOAD] = "workload",
	[STRING_REVISION] = "revision",
	[STRING_MESSAGE] = "message",
	[STRING_EVENT_TEXT] = "event_text",
};

const char *string_kind_name(enum string_kind kind)
{
	return kind_names[kind];
}

void strings_init(struct strings *strings)
{
	*strings =
		(struct strings){.rows = table_of(sizeof(struct string),
						  offsetof(struct string, text), STRINGS_MAX_ROWS)};
}

void strings_deinit(struct strings *strings)
{
	for (struct string_block *block = strings->blocks, *next; block; block = next) {
		next = block->next;
		explicit_bzero(block->bytes, block->used);
		free(block);
	}
	table_deinit(&strings->rows);
	*strings = (struct strings){0};
}

static const char *store(struct strings *strings, const char *text, size_t length, size_t max_bytes)
{
	struct string_block *block = strings->blocks;
	if (!block || BLOCK_BYTES - block->used <= length) {
		if (strings->total_bytes >= max_bytes || !(block = malloc(sizeof *block))) {
			strings->rows.overflow++;
			return NULL;
		}
		block->next = strings->blocks;
		block->used = 0;
		strings->blocks = block;
		strings->total_bytes += BLOCK_BYTES;
	}
	char *stored = memcpy(block->bytes + block->used, text, length);
	stored[length] = 0;
	block->used += length + 1;
	return stored;
}

/* Returns valid UTF-8 within the limit: `text` itself if it is plain ASCII, else `scratch`. */
static const char *normalise(const char *text, size_t *length, struct buffer *scratch)
{
	size_t plain = 0;
	while (plain < *length && plain < STRING_MAX_BYTES && (signed char)text[plain] > 0)
		plain++;
	if (plain == *length || plain == STRING_MAX_BYTES) {
		*length = plain;
		return text;
	}
	const size_t enough = (size_t)2 * STRING_MAX_BYTES;
	text_append_valid(scratch, text, *length < enough ? *length : enough);
	*length = text_fit(buffer_text(scratch), scratch->length, STRING_MAX_BYTES);
	return buffer_text(scratch);
}

static bool is_reserved_from(const struct strings *strings, enum string_kind kind)
{
	if (!strings->keeps_reserves || kind == STRING_TRUSTED)
		return false;
	unsigned parts = kind == STRING_THREAD_NAME || kind == STRING_KERNEL_NAME ? 8 : 256;
	return strings->rows.count >= STRINGS_MAX_ROWS - STRINGS_MAX_ROWS / parts ||
	       strings->total_bytes >= STRINGS_MAX_TOTAL_BYTES - STRINGS_MAX_TOTAL_BYTES / parts;
}

string_id strings_intern(struct strings *strings, enum string_kind kind, const char *text,
			 size_t length)
{
	AUTO_BUFFER struct buffer scratch = {0};
	text = normalise(text, &length, &scratch);
	if (!length)
		return 0;

	/* The index compares only hashes, so on a collision the next hash value is tried. */
	struct string row = {table_hash(text, length), (uint32_t)length, kind, NULL};
	for (uint32_t index; (index = table_find(&strings->rows, &row)) != TABLE_NONE; row.hash++)
		if (memcmp(strings_get(strings, index + 1)->text, text, length) == 0)
			return index + 1;
	if (is_reserved_from(strings, kind)) {
		strings->rows.overflow++;
		return 0;
	}
	row.text = store(strings, text, length, STRINGS_MAX_TOTAL_BYTES);
	return row.text ? table_intern(&strings->rows, &row) + 1 : 0;
}

uint32_t strings_count(const struct strings *strings)
{
	return strings->rows.count + 1;
}

const struct string *strings_get(const struct strings *strings, string_id id)
{
	static const struct string empty = {.kind = STRING_TRUSTED, .text = ""};
	const struct string *row = table_row(&strings->rows, id - 1);
	return row ? row : &empty;
}

void strings_replace(struct strings *strings, string_id id, const char *text, size_t length)
{
	struct string *row = table_row(&strings->rows, id - 1);
	if (!row)
		return;
	AUTO_BUFFER struct buffer scratch = {0};
	text = normalise(text, &length, &scratch);
	/* The old text keeps its space. */
	const char *stored =
		length ? store(strings, text, length, 2 * STRINGS_MAX_TOTAL_BYTES) : NULL;
	if (row->length)
		explicit_bzero((char *)row->text, row->length);
	row->text = stored ? stored : "";
	row->length = stored ? (uint32_t)length : 0;
}

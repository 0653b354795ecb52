#include "artifact/age/armor.h"

#include <string.h>
#include <sys/param.h>

#include "artifact/age/primitives.h"
#include "core/cursor.h"
#include "core/text.h"

#define BEGIN_LINE "-----BEGIN AGE ENCRYPTED FILE-----"
#define END_LINE "-----END AGE ENCRYPTED FILE-----"
#define WHITE_SPACE " \t\r\n"
#define RECOGNISE_MAX_BYTES 4096
#define READ_BYTES 4096
#define BASE64_GROUP_DIGITS 4

static void append_line(struct age_armor *armor, struct buffer *out)
{
	char line[2 * AGE_ARMOR_LINE_BYTES];
	buffer_append_text(out, armor->has_written_begin_line ? "" : BEGIN_LINE "\n");
	buffer_append_text(out, sodium_bin2base64(line, sizeof line, armor->bytes, armor->buffered,
						  sodium_base64_VARIANT_ORIGINAL));
	buffer_append_byte(out, '\n');
	armor->has_written_begin_line = true;
	armor->buffered = 0;
}

static int write_armored(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct age_armor *armor = (struct age_armor *)sink;
	AUTO_BUFFER struct buffer lines = {0};
	for (struct cursor in = cursor_over(bytes, count); in.left;) {
		size_t space = sizeof armor->bytes - armor->buffered;
		size_t taken = in.left < space ? in.left : space;
		cursor_copy(&in, armor->bytes + armor->buffered, taken);
		armor->buffered += taken;
		if (armor->buffered == sizeof armor->bytes)
			append_line(armor, &lines);
	}
	return sink_drain(armor->out, &lines, err);
}

struct age_armor age_armor_to(struct sink *out)
{
	return (struct age_armor){.sink = {write_armored}, .out = out};
}

int age_armor_finish(struct age_armor *armor, struct error *err)
{
	AUTO_BUFFER struct buffer lines = {0};
	if (armor->buffered)
		append_line(armor, &lines);
	buffer_append_text(&lines, END_LINE "\n");
	return sink_drain(armor->out, &lines, err);
}

static const char *skip_space(const char *text)
{
	return text + strspn(text, WHITE_SPACE);
}

bool age_armor_recognise(const void *bytes, size_t count)
{
	AUTO_BUFFER struct buffer text = {0};
	encoding_append_utf8(&text, bytes,
			     count < RECOGNISE_MAX_BYTES ? count : RECOGNISE_MAX_BYTES);
	return text_starts_with(skip_space(buffer_text(&text)), "-----BEGIN AGE");
}

static int not_base64(struct error *err)
{
	return age_error_altered(err, "its armor is not valid base64");
}

static int other_text(struct error *err)
{
	return age_error_altered(err, "there is other text around its armor");
}

static int read_character(struct age_armor_reader *reader, uint8_t character, struct error *err)
{
	bool is_inside = reader->lines_begun == 1;
	if (!character || character & 0x80)
		return age_error_altered(err, "its armor holds bytes that are not text");
	if (*reader->line_rest) {
		if (character == (uint8_t)*reader->line_rest++)
			return 0;
		return is_inside ? other_text(err) : not_base64(err);
	}
	if (character <= ' ' && strchr(WHITE_SPACE, character))
		return 0;
	if (character == '-' && reader->lines_begun < 2) {
		const char *line = reader->lines_begun++ ? END_LINE : BEGIN_LINE;
		reader->line_rest = line + 1;
		return 0;
	}
	if (!is_inside)
		return other_text(err);
	buffer_append_byte(&reader->digits, character);
	return 0;
}

static int decode_digits(struct age_armor_reader *reader, struct error *err)
{
	struct buffer *digits = &reader->digits;
	size_t taken =
		digits->length - (reader->has_ended ? 0 : digits->length % BASE64_GROUP_DIGITS);
	buffer_truncate(&reader->decoded, 0);
	uint8_t *bytes = buffer_extend(&reader->decoded, taken);
	if (!bytes || digits->failure)
		return error_no_memory(err);
	size_t count;
	if (sodium_base642bin(bytes, taken, buffer_text(digits), taken, NULL, &count, NULL,
			      sodium_base64_VARIANT_ORIGINAL) < 0)
		return not_base64(err);
	buffer_consume(digits, taken);
	reader->unread = cursor_over(bytes, count);
	return 0;
}

static int read_block(struct age_armor_reader *reader, struct error *err)
{
	uint8_t block[READ_BYTES];
	ssize_t count = source_fill(reader->in, block, sizeof block, err);
	if (count < 0)
		return -1;
	AUTO_BUFFER struct buffer text = {0};
	encoding_append_block(&reader->encoding, &text, block, (size_t)count);
	if (buffer_check(&text, err) < 0)
		return -1;
	for (size_t i = 0; i < text.length; i++)
		if (read_character(reader, text.data[i], err) < 0)
			return -1;
	reader->has_ended = (size_t)count < sizeof block;
	if (reader->has_ended && (reader->lines_begun < 2 || *reader->line_rest))
		return age_error_truncated(err, "its armor has no END line");
	return decode_digits(reader, err);
}

static ssize_t read_decoded(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct age_armor_reader *reader = (struct age_armor_reader *)source;
	while (!reader->unread.left && !reader->has_ended)
		if (read_block(reader, err) < 0)
			return -1;
	count = MIN(count, reader->unread.left);
	cursor_copy(&reader->unread, bytes, count);
	return (ssize_t)count;
}

void age_armor_reader_init(struct age_armor_reader *reader, struct source *in)
{
	*reader = (struct age_armor_reader){.source = {read_decoded}, .in = in, .line_rest = ""};
}

void age_armor_reader_deinit(struct age_armor_reader *reader)
{
	buffer_deinit(&reader->digits);
	buffer_deinit(&reader->decoded);
}

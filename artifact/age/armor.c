#include "artifact/age/armor.h"

#include <string.h>

#include "artifact/age/primitives.h"
#include "core/cursor.h"
#include "core/encoding.h"
#include "core/text.h"

#define BEGIN_LINE "-----BEGIN AGE ENCRYPTED FILE-----"
#define END_LINE "-----END AGE ENCRYPTED FILE-----"
#define WHITE_SPACE " \t\r\n"
#define RECOGNISE_MAX_BYTES 4096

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

static int decode(const char *text, size_t length, struct buffer *file, struct error *err)
{
	for (size_t i = 0; i < length; i++)
		if (!text[i] || text[i] & 0x80)
			return age_error_altered(err, "its armor holds bytes that are not text");
	const char *begin = skip_space(text), *end = strstr(begin, END_LINE);
	if (!end)
		return age_error_truncated(err, "its armor has no END line");
	if (!text_starts_with(begin, BEGIN_LINE) || end < begin + strlen(BEGIN_LINE) ||
	    *skip_space(end + strlen(END_LINE)))
		return age_error_altered(err, "there is other text around its armor");

	begin += strlen(BEGIN_LINE);
	size_t count;
	if (sodium_base642bin(file->data, file->length, begin, (size_t)(end - begin), WHITE_SPACE,
			      &count, NULL, sodium_base64_VARIANT_ORIGINAL) < 0)
		return age_error_altered(err, "its armor is not valid base64");
	buffer_truncate(file, count);
	return 0;
}

int age_armor_remove(struct buffer *file, struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	encoding_append_utf8(&text, file->data, file->length);
	if (buffer_check(&text, err) < 0)
		return -1;
	return decode(buffer_text(&text), text.length, file, err);
}

/*
 * age's ASCII armor: the base64 text form of an encrypted file. People paste it and save it with
 * editors, so the reader accepts any white space, a byte order mark and UTF-16. This is safe
 * because age authenticates the decoded bytes.
 */
#ifndef JDIAG_ARTIFACT_AGE_ARMOR_H
#define JDIAG_ARTIFACT_AGE_ARMOR_H

#include "core/encoding.h"
#include "core/source.h"

#define AGE_ARMOR_LINE_BYTES 48

/* A sink that writes ASCII armor. Borrows `out`. */
struct age_armor {
	struct sink sink;
	struct sink *out;
	bool has_written_begin_line;
	size_t buffered;
	uint8_t bytes[AGE_ARMOR_LINE_BYTES];
};

struct age_armor age_armor_to(struct sink *out);
int age_armor_finish(struct age_armor *armor, struct error *err);

bool age_armor_recognise(const void *bytes, size_t count);

/* A source of the binary file that `in` has as ASCII armor. Borrows `in`. */
struct age_armor_reader {
	struct source source;
	struct source *in;
	struct encoding_state encoding;
	unsigned lines_begun;  /* 1 from the start of the BEGIN line, and 2 from that of END */
	const char *line_rest; /* what has yet to come of that line */
	struct buffer digits;  /* base64 that has not been decoded */
	struct buffer decoded;
	struct cursor unread; /* of `decoded` */
	bool has_ended;
};

void age_armor_reader_init(struct age_armor_reader *reader, struct source *in);
void age_armor_reader_deinit(struct age_armor_reader *reader);

#endif

/*
 * age's ASCII armor: the base64 text form of an encrypted file. People paste it and save it with
 * editors, so the reader accepts any white space, a byte order mark and UTF-16. This is safe
 * because age authenticates the decoded bytes.
 */
#ifndef JDIAG_ARTIFACT_AGE_ARMOR_H
#define JDIAG_ARTIFACT_AGE_ARMOR_H

#include "core/sink.h"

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

/* Replaces the armored text with the binary file. */
int age_armor_remove(struct buffer *file, struct error *err);

#endif

/*
 * Access by name to the fields of a JFR event or constant. A field that is absent or has an
 * unexpected type reads as zero or empty, so the same code reads recordings from every writer.
 */
#ifndef JDIAG_FORMATS_JFR_RECORD_H
#define JDIAG_FORMATS_JFR_RECORD_H

#include "formats/jfr/chunk.h"

#define RECORD_MAX_FIELDS 32 /* later ones are stepped over */

/* Borrows the chunk. */
struct record {
	const struct jfr_chunk *chunk;
	const struct jfr_type *type; /* NULL for one that has no fields */
	const uint8_t *starts[RECORD_MAX_FIELDS];
};

/* Takes one value from the cursor. If the cursor fails, the record has no fields. */
void record_take(struct record *record, const struct jfr_chunk *chunk, const struct jfr_type *type,
		 struct cursor *in);

/* `constant` may be NULL. */
void record_open(struct record *record, const struct jfr_chunk *chunk,
		 const struct jfr_constant *constant);

/* Returns the field, or NULL, and points `at` to its value. */
const struct jfr_field *record_find(const struct record *record, const char *name,
				    struct cursor *at);

int64_t record_number(const struct record *record, const char *name);

/* A float or an integer field. The result is always finite and never negative. */
double record_amount(const struct record *record, const char *name);

struct jfr_constant *record_constant(const struct record *record, const char *name);

/* Opens a field that is a struct. */
void record_part(const struct record *record, const char *name, struct record *part);

/* A string, or a constant that has only a string, such as a symbol. It may be in `scratch`. */
struct span record_text(const struct record *record, const char *name, struct buffer *scratch);

/* The same for such a constant, which may be NULL. */
struct span constant_text(const struct jfr_chunk *chunk, const struct jfr_constant *constant,
			  struct buffer *scratch);

#endif

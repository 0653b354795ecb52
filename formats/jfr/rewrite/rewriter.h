/*
 * What the files of the JFR rewriter share. A chunk is gone through twice, in the same order: first
 * to gather the text of all that is kept, and after the gate to write it.
 */
#ifndef JDIAG_FORMATS_JFR_REWRITE_REWRITER_H
#define JDIAG_FORMATS_JFR_REWRITE_REWRITER_H

#include "core/model/capture.h"
#include "formats/jfr/allowlist.h"
#include "formats/jfr/chunk.h"

/* In a type's note. */
#define TYPE_DROPPED 1U
#define TYPE_DESCRIBED 2U /* by the JDK, so that its labels are not the application's text */
#define TYPE_VERBATIM 4U  /* nothing in a value of it is changed */
#define TYPE_SYMBOL 8U	  /* it is a string, whose kind depends on who refers to it */

/* In a field's note, beside the kind of its text. */
#define FIELD_KIND 0xffU
#define FIELD_KEEPS_NUMBERS 0x100U

#define RECENT_COUNT 8192

/* Pooled strings are written in place, so their sum is held to the size of the chunk. */
#define REWRITE_MAX_EXPANSION 32

/* A reference that has been gathered. */
struct recent_reference {
	uint64_t key;
	const struct jfr_field *field;
};

struct rewriter {
	struct jfr_chunk *chunk;
	struct buffer scratch;
	struct buffer swapped;

	struct raw_capture raw;
	struct table texts; /* string_id of `raw`, in the order in which they were met */
	struct table kept;  /* struct kept_constant: the constants that are referred to */
	struct recent_reference recent[RECENT_COUNT];
	uint64_t text_bytes;

	const struct capture *capture; /* NULL while gathering */
	uint32_t next_text;
	struct buffer *out;
};

struct kept_constant {
	uint32_t constant;
	uint32_t type;
	uint32_t kind; /* of a symbol */
	uint32_t first_text;
};

/* texts.c */

/* Gathers the text and returns NULL; the second time, returns what may be written of it. */
const char *visit_string(struct rewriter *rewriter, uint32_t kind, struct span text);

/* After gathering: adds a frame for each method, by which the gate knows whose its name is. */
void add_method_frames(struct rewriter *rewriter);
void texts_init(struct rewriter *rewriter);

/* values.c: these gather, or append to `out`. */
void visit_value(struct rewriter *rewriter, const struct jfr_type *type, struct cursor *in);
void visit_constant(struct rewriter *rewriter, struct kept_constant kept);
bool strings_exceed_limit(const struct rewriter *rewriter);

/* types.c */

/* Sets the notes of the chunk's types and fields. */
void classify_types(struct jfr_schema *schema);

/* Gathers with NULL for `tree`, and otherwise fills it. */
void visit_types(struct rewriter *rewriter, struct jfr_tree *tree);

#endif

/*
 * One chunk of a JFR recording. A chunk is self-contained: it has its own types, constant pools and
 * events. jfr_chunk_init checks the framing and indexes the constants, but does not parse the
 * events.
 */
#ifndef JDIAG_FORMATS_JFR_CHUNK_H
#define JDIAG_FORMATS_JFR_CHUNK_H

#include "formats/jfr/schema.h"

#define JFR_MAX_CONSTANTS (8U << 20)

struct jfr_constant {
	uint64_t key;
	uint32_t type;	 /* its index */
	uint32_t offset; /* of its value, in the chunk */
	uint32_t size;
	uint32_t user_data; /* starts as 0; free for the caller's use */
};

/* Borrows its bytes. */
struct jfr_chunk {
	struct cursor bytes;
	struct jfr_header header;
	struct jfr_schema schema;
	struct table constants; /* by key and type */
};

/*
 * `count` is the size that the header states. jfr_chunk_deinit accepts a zeroed chunk, and one
 * whose init failed.
 */
int jfr_chunk_init(struct jfr_chunk *chunk, const uint8_t *bytes, size_t count, struct error *err);
void jfr_chunk_deinit(struct jfr_chunk *chunk);

/* A cursor from an offset to the end of the chunk. */
struct cursor jfr_chunk_from(const struct jfr_chunk *chunk, size_t offset);

/*
 * Advances `rest` past the next event whose type is declared, and returns that type, or NULL at the
 * end. `rest` starts at JFR_HEADER_BYTES.
 */
struct jfr_type *jfr_chunk_next(const struct jfr_chunk *chunk, struct cursor *rest,
				struct cursor *body);

/* Returns NULL if there is none. That is how a recording represents a null reference. */
static inline struct jfr_constant *jfr_chunk_constant(const struct jfr_chunk *chunk,
						      const struct jfr_type *type, uint64_t key)
{
	const struct jfr_constant wanted = {.key = key, .type = type->index};
	return table_row(&chunk->constants, table_find(&chunk->constants, &wanted));
}

/* Takes a string, and looks it up if it is pooled. */
struct jfr_text jfr_chunk_take_text(const struct jfr_chunk *chunk, struct cursor *in);

#endif

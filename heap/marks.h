/* The mark bitmap of a heap walk. It has memory only for the ranges in which something is marked.
 */
#ifndef JDIAG_HEAP_MARKS_H
#define JDIAG_HEAP_MARKS_H

#include <stdbool.h>

#include "core/table.h"

#define MARKS_CHUNK_SHIFT 18
#define MARKS_CHUNK_WORDS (1U << (MARKS_CHUNK_SHIFT - 6))
#define MARKS_RECENT 4096

struct marks_chunk {
	uint64_t number;
	uint64_t *words;
};

struct marks {
	struct table chunks;
	struct marks_chunk recent[MARKS_RECENT]; /* a direct-mapped cache of `chunks` */
};

void marks_init(struct marks *marks, uint64_t max_bytes);
void marks_deinit(struct marks *marks);

/* NULL if the chunk does not exist and, with `creates`, if there is no room for it. */
uint64_t *marks_find_chunk(struct marks *marks, uint64_t number, bool creates);

static inline uint64_t *marks_word(struct marks *marks, uint64_t index, bool creates)
{
	uint64_t number = index >> MARKS_CHUNK_SHIFT;
	const struct marks_chunk *recent = &marks->recent[number % MARKS_RECENT];
	uint64_t *words = recent->number == number && recent->words
				  ? recent->words
				  : marks_find_chunk(marks, number, creates);
	return words ? words + index / 64 % MARKS_CHUNK_WORDS : NULL;
}

static inline bool marks_has(struct marks *marks, uint64_t index)
{
	const uint64_t *word = marks_word(marks, index, false);
	return word && *word >> index % 64 & 1;
}

/* Fails for lack of room. */
static inline bool marks_set(struct marks *marks, uint64_t index)
{
	uint64_t *word = marks_word(marks, index, true);
	if (word)
		*word |= UINT64_C(1) << index % 64;
	return word;
}

#endif

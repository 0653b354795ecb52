#include "heap/marks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void marks_init(struct marks *marks, uint64_t max_bytes)
{
	uint64_t chunks = max_bytes / (MARKS_CHUNK_WORDS * sizeof(uint64_t));
	marks->chunks = table_of(sizeof(struct marks_chunk), sizeof(uint64_t),
				 (uint32_t)MIN(chunks, INT32_MAX));
	memset(marks->recent, 0, sizeof marks->recent);
}

void marks_deinit(struct marks *marks)
{
	const struct marks_chunk *chunk;
	for (uint32_t i = 0; (chunk = table_row(&marks->chunks, i)); i++)
		free(chunk->words);
	table_deinit(&marks->chunks);
	memset(marks->recent, 0, sizeof marks->recent);
}

uint64_t *marks_find_chunk(struct marks *marks, uint64_t number, bool creates)
{
	struct marks_chunk *chunk = table_row(
		&marks->chunks,
		creates ? table_intern(&marks->chunks, &(struct marks_chunk){number, NULL})
			: table_find(&marks->chunks, &number));
	if (!chunk)
		return NULL;
	if (!chunk->words && creates)
		chunk->words = calloc(MARKS_CHUNK_WORDS, sizeof *chunk->words);
	marks->recent[number % MARKS_RECENT] = *chunk;
	return chunk->words;
}

#include "core/cursor.h"

#include <string.h>

bool cursor_copy(struct cursor *cursor, void *out, size_t count)
{
	const uint8_t *bytes = cursor_bytes(cursor, count);
	if (bytes)
		memcpy(out, bytes, count);
	else
		memset(out, 0, count);
	return bytes != NULL;
}

uint64_t cursor_le(struct cursor *cursor, size_t width)
{
	const uint8_t *bytes = cursor_bytes(cursor, width);
	uint64_t value = 0;
	for (size_t i = width; bytes && i-- > 0;)
		value = value << 8 | bytes[i];
	return value;
}

uint64_t cursor_be(struct cursor *cursor, size_t width)
{
	const uint8_t *bytes = cursor_bytes(cursor, width);
	uint64_t value = 0;
	for (size_t i = 0; bytes && i < width; i++)
		value = value << 8 | bytes[i];
	return value;
}

uint64_t cursor_long_varint(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint8_t *byte = cursor_bytes(cursor, 1);
		if (!byte)
			return 0;
		value |= (uint64_t)(*byte & 0x7f) << shift;
		if (*byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

#include "helper/attach_wire.h"

#include <string.h>

#include "core/cleanup.h"

#define ATTACH_PROTOCOL_VERSION "1"

/* Five strings, each with its terminating NUL. */
void attach_wire_encode(struct buffer *out, const char *command, const char *first,
			const char *second, const char *third)
{
	const char *parts[] = {ATTACH_PROTOCOL_VERSION, command, first, second, third};
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		buffer_append(out, parts[i], strlen(parts[i]) + 1);
}

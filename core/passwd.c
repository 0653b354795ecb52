#include "core/passwd.h"

#include "core/span.h"

void passwd_append_name(int fd, uid_t uid, struct buffer *out)
{
	AUTO_BUFFER struct buffer file = {0};
	if (fd >= 0)
		buffer_read_all(&file, fd, PASSWD_MAX_BYTES, &(struct error){0});

	for (struct span rest = span_over(buffer_text(&file), file.length); !span_is_empty(rest);) {
		struct span line = span_take_until(&rest, '\n');
		struct span name = span_take_until(&line, ':');
		span_take_until(&line, ':'); /* the password */
		uint64_t number;
		if (!span_is_empty(name) && span_take_number(&line, 10, &number) &&
		    span_starts_with(line, ":") && number == uid) {
			buffer_append(out, name.at, span_length(name));
			return;
		}
	}
}

#include "core/source.h"

#include <string.h>
#include <sys/param.h>

#define COPY_BYTES ((size_t)64 * 1024)

static ssize_t read_from_fd(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct fd_source *from = (struct fd_source *)source;
	if (from->head.left || from->fd < 0) {
		count = MIN(count, from->head.left);
		cursor_copy(&from->head, bytes, count);
		return (ssize_t)count;
	}
	ssize_t got = TEMP_FAILURE_RETRY(read(from->fd, bytes, count));
	return got < 0 ? error_from_errno(err, NULL, "cannot read") : got;
}

struct fd_source source_of(const void *head, size_t count, int fd)
{
	return (struct fd_source){{read_from_fd}, cursor_over(head, count), fd};
}

static ssize_t read_limited(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct limited_source *limited = (struct limited_source *)source;
	count = MIN(count, limited->left);
	ssize_t got = count ? limited->in->read(limited->in, bytes, count, err) : 0;
	if (got > 0)
		limited->left -= (size_t)got;
	return got;
}

struct limited_source source_limit(struct source *in, uint64_t count)
{
	return (struct limited_source){{read_limited}, in, count};
}

static ssize_t read_peeked(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct peeked_source *peeked = (struct peeked_source *)source;
	if (peeked->used == peeked->head_bytes)
		return peeked->in->read(peeked->in, bytes, count, err);
	count = MIN(count, peeked->head_bytes - peeked->used);
	memcpy(bytes, peeked->head + peeked->used, count);
	peeked->used += count;
	return (ssize_t)count;
}

int source_peek(struct peeked_source *peeked, struct source *in, size_t count, struct error *err)
{
	*peeked = (struct peeked_source){.source = {read_peeked}, .in = in};
	ssize_t got = source_fill(in, peeked->head, MIN(count, sizeof peeked->head), err);
	if (got < 0)
		return -1;
	peeked->head_bytes = (size_t)got;
	return 0;
}

ssize_t source_fill(struct source *source, void *bytes, size_t count, struct error *err)
{
	size_t filled = 0;
	for (ssize_t got = 1; got && filled < count; filled += (size_t)got)
		if ((got = source->read(source, (uint8_t *)bytes + filled, count - filled, err)) <
		    0)
			return -1;
	return (ssize_t)filled;
}

ssize_t source_append(struct source *source, struct buffer *out, size_t count, struct error *err)
{
	size_t total = 0;
	while (total < count) {
		size_t before = out->length, step = MIN(count - total, COPY_BYTES);
		uint8_t *space = buffer_extend(out, step);
		if (!space)
			return buffer_check(out, err);
		ssize_t got = source_fill(source, space, step, err);
		buffer_truncate(out, before + (size_t)MAX(got, 0));
		if (got < 0)
			return -1;
		total += (size_t)got;
		if ((size_t)got < step)
			break;
	}
	return (ssize_t)total;
}

int source_discard(struct source *source, struct error *err)
{
	return source_copy(source, NULL, err);
}

int source_copy(struct source *source, struct sink *out, struct error *err)
{
	uint8_t block[COPY_BYTES];
	ssize_t count;
	while ((count = source->read(source, block, sizeof block, err)) > 0)
		if (out && (count = sink_write(out, block, (size_t)count, err)) < 0)
			break;
	explicit_bzero(block, sizeof block);
	return (int)count;
}

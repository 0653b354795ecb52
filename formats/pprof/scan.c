#include "formats/pprof/scan.h"

#include "core/gzip.h"
#include "formats/pprof/pprof.h"

#define FIELD_PREFIX_MAX_BYTES 20 /* a tag and a length */
#define DETECTION_FIELDS 8
#define LAST_FIELD 15 /* of profile.proto's Profile */
#define PIECE_BYTES ((size_t)64 * 1024)

struct scanner {
	struct sink sink;
	struct buffer pending;
	pprof_visit *visit;
	void *context;
};

int pprof_malformed(struct error *err, const char *reason)
{
	return error_set(err, ERROR_MALFORMED, "get another copy of the file",
			 "the pprof data is damaged: %s", reason);
}

/* Visits the fields that have arrived whole, and keeps the rest for the next call. */
static int scan_piece(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct scanner *scanner = (struct scanner *)sink;
	struct buffer *pending = &scanner->pending;
	buffer_append(pending, bytes, count);
	if (buffer_check(pending, err) < 0)
		return -1;

	struct cursor cursor = cursor_over(pending->data, pending->length);
	size_t left = cursor.left;
	for (struct pb_field field; pb_next(&cursor, &field); left = cursor.left)
		if (scanner->visit(scanner->context, &field, err) < 0)
			return -1;
	if (left > PPROF_MAX_FIELD_BYTES + FIELD_PREFIX_MAX_BYTES)
		return pprof_malformed(err, "a field is malformed, or larger than the limit");
	buffer_consume(pending, pending->length - left);
	return 0;
}

static int scan_plain(const uint8_t *bytes, size_t count, struct sink *sink, struct error *err)
{
	for (size_t at = 0; at < count; at += PIECE_BYTES) {
		size_t left = count - at;
		if (sink_write(sink, bytes + at, left < PIECE_BYTES ? left : PIECE_BYTES, err) < 0)
			return -1;
	}
	return 0;
}

int pprof_scan(const void *bytes, size_t count, pprof_visit *visit, void *context,
	       struct error *err)
{
	struct scanner scanner = {.sink.write = scan_piece, .visit = visit, .context = context};
	int result = gzip_recognise(bytes, count)
			     ? gzip_inflate(bytes, count, PPROF_MAX_BYTES, &scanner.sink, err)
			     : scan_plain(bytes, count, &scanner.sink, err);
	if (result == 0 && scanner.pending.length)
		result = pprof_malformed(err, "a field is malformed or cut off");
	buffer_deinit(&scanner.pending);
	return result;
}

bool pprof_recognise(const void *bytes, size_t count)
{
	struct cursor cursor = cursor_over(bytes, count);
	unsigned fields = 0;
	for (struct pb_field field; fields < DETECTION_FIELDS && pb_next(&cursor, &field); fields++)
		if (!field.number || field.number > LAST_FIELD ||
		    (field.number <= PB_PROFILE_STRING && !field.has_bytes))
			return false;
	/*
	 * Text can parse as a few fields, but it lacks the small byte values that fill a profile.
	 */
	const uint8_t *at = bytes;
	for (size_t i = 0; fields > 1 && i < count - cursor.left; i++)
		if (at[i] && at[i] < '\t')
			return true;
	return false;
}

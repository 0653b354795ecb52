/* Building JSON. Any step can run out of memory; the writer remembers, so it is checked once. */
#ifndef JDIAG_REPORT_JSON_WRITER_H
#define JDIAG_REPORT_JSON_WRITER_H

#include <jansson.h>

#include "report/json.h"

struct writer {
	const struct view *view; /* these two are of the report that is being filled */
	const struct model *model;
	bool failed;
};

/* Both take over `value`, and return it so that it can be filled; NULL after a failure. */
static inline json_t *put(struct writer *writer, json_t *object, const char *key, json_t *value)
{
	writer->failed |= json_object_set_new(object, key, value) < 0;
	return writer->failed ? NULL : value;
}

static inline json_t *push(struct writer *writer, json_t *array, json_t *value)
{
	writer->failed |= json_array_append_new(array, value) < 0;
	return writer->failed ? NULL : value;
}

json_t *writer_rounded(double number); /* to three places */
json_t *writer_date(int64_t unix_ns);

/* Indented, in ASCII, and with a newline. */
int writer_append(const struct writer *writer, const json_t *root, struct buffer *out,
		  struct error *err);

/* On one line, and with no "<", so that nothing in it can end a script element. */
int writer_append_for_page(const struct writer *writer, const json_t *root, struct buffer *out,
			   struct error *err);

/* capture.c */
void writer_fill_report(struct writer *writer, json_t *root, const struct verdict *verdict,
			const struct json_extras *extras);
void writer_fill_finding(struct writer *writer, json_t *object, const struct finding *finding);

/* fleet.c */
void writer_fill_fleet(struct writer *writer, json_t *object, const struct fleet *fleet);

#endif

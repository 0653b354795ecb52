/* The parsed JSON of one policy file. It tracks its position, so that errors can name the line. */
#ifndef JDIAG_POLICY_DOCUMENT_H
#define JDIAG_POLICY_DOCUMENT_H

#include "policy/settings.h"

#define DOCUMENT_MAX_NESTING 4 /* the depth of a word in a vocabulary list */

#define AUTO_DOCUMENT __attribute__((cleanup(document_deinit)))

struct document {
	const char *name; /* a path, the name of a built-in policy, or NULL */
	bool is_file;
	struct buffer text;
	json_t *root;

	/* The current value: the index of the member or element at each level. */
	size_t indices[DOCUMENT_MAX_NESTING];
	size_t depth;
};

/* Parses the bytes. The caller has set `name` and `is_file`. */
int document_parse(struct document *document, const void *bytes, size_t count, struct error *err);
void document_deinit(struct document *document);

/* Makes a top-level key the current value, and returns it; or returns NULL. */
const json_t *document_find_key(struct document *document, const char *key);

/* Appends "policy FILE, line 7" for the current value. */
void document_append_location(const struct document *document, struct buffer *out);

/* Puts that location before the message, and returns -1. */
int document_prefix_error(const struct document *document, struct error *err);

/* Appends a path from the document, resolved against the document's own directory. */
void document_append_path(const struct document *document, const char *path, struct buffer *out);

/* In apply.c. An unknown key or a wrong value is an error. */
int document_apply(struct document *document, struct policy *policy, struct error *err);

#endif

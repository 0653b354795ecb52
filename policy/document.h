/* One policy's JSON, and how it changes a struct policy. Every error names its line. */
#ifndef JDIAG_POLICY_DOCUMENT_H
#define JDIAG_POLICY_DOCUMENT_H

#include "policy/settings.h"

#define DOCUMENT_MAX_NESTING 4 /* a word of a vocabulary's list is that deep */

#define AUTO_DOCUMENT __attribute__((cleanup(document_deinit)))

struct document {
	const char *name; /* its file, or the name of a shipped one; NULL for neither */
	bool is_file;
	struct buffer text;
	json_t *root;

	/* What is being read: the how-manieth member or element, at each level. */
	size_t indices[DOCUMENT_MAX_NESTING];
	size_t depth;
};

/* Parses the bytes. `name` and `is_file` are set already. */
int document_parse(struct document *document, const void *bytes, size_t count, struct error *err);
void document_deinit(struct document *document);

/* Goes to a key of the root, and returns its value; or NULL. */
const json_t *document_find_key(struct document *document, const char *key);

/* Appends "policy FILE, line 7", of what is being read. */
void document_append_location(const struct document *document, struct buffer *out);

/* Puts that before the message, and returns -1. */
int document_prefix_error(const struct document *document, struct error *err);

/* Appends the name of a file that the document names, which is relative to its own folder. */
void document_append_path(const struct document *document, const char *path, struct buffer *out);

/* apply.c: an unknown key or a wrong value is an error. */
int document_apply(struct document *document, struct policy *policy, struct error *err);

#endif

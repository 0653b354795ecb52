/* What a file seems to be, from its first bytes. */
#ifndef JDIAG_ARTIFACT_FILE_TYPE_H
#define JDIAG_ARTIFACT_FILE_TYPE_H

#include "core/buffer.h"

enum file_format {
	FILE_ARTIFACT,	   /* an age file or a tar */
	FILE_UNDETERMINED, /* only reading all of it can tell whether it has a dump or a profile */
	FILE_UNSUPPORTED,  /* certainly nothing that jdiag reads */
	/* These can be of any size, and are never held whole. */
	FILE_JFR,
	FILE_HEAP_DUMP,
	FILE_ENCRYPTED_HEAP_DUMP,
};

struct file_type {
	enum file_format format;
	const char *name; /* what follows "it seems to be" */
	const char *next; /* a next step for this kind of file, or NULL */
};

/* `head` is not gzipped, and not empty. */
struct file_type file_type_detect(const struct buffer *head);

#endif

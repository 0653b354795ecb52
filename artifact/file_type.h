/* Detects the type of an input file from its first bytes. */
#ifndef JDIAG_ARTIFACT_FILE_TYPE_H
#define JDIAG_ARTIFACT_FILE_TYPE_H

#include "core/buffer.h"

enum file_format {
	FILE_ARTIFACT,	   /* an age file or a tar */
	FILE_UNDETERMINED, /* may contain a thread dump or a profile; read it to know */
	FILE_UNSUPPORTED,  /* certainly nothing that jdiag reads */
	FILE_JFR,
	FILE_HEAP_DUMP,
	FILE_ENCRYPTED_HEAP_DUMP,
};

/* Such a file can have any size, and is never read into memory whole. */
static inline bool file_format_is_streamed(enum file_format format)
{
	return format != FILE_UNDETERMINED && format != FILE_UNSUPPORTED;
}

/* Such a file has a retention label, unless jdiag did not write it. */
static inline bool file_format_is_retained(enum file_format format)
{
	return format == FILE_ARTIFACT || format == FILE_ENCRYPTED_HEAP_DUMP;
}

struct file_type {
	enum file_format format;
	const char *name; /* what follows "it seems to be" */
	const char *next; /* a next step for this kind of file, or NULL */
};

/* `head` is the start of the file, after removing any gzip. It must not be empty. */
struct file_type file_type_detect(const struct buffer *head);

#endif

/*
 * The string table, which holds all text of a capture. Every string has a kind, which selects its
 * redaction rule. Stored text is valid UTF-8 without NUL, and keeps its address until the table is
 * destroyed. It may contain control characters, so print it with text_append_printable.
 */
#ifndef JDIAG_CORE_MODEL_STRINGS_H
#define JDIAG_CORE_MODEL_STRINGS_H

#include "core/table.h"

#define STRING_MAX_BYTES 4096 /* a longer string is cut */
#define STRING_KERNEL_NAME_BYTES 15
#define STRINGS_MAX_ROWS (1U << 20)
#define STRINGS_MAX_TOTAL_BYTES ((size_t)64 << 20)

/* A pseudonym is this prefix and this number of letters. */
#define PSEUDONYM_PREFIX "anon_"
#define PSEUDONYM_LETTERS 8

/* Id 0 is the empty string, and also what a full table returns. */
typedef uint32_t string_id;

enum string_kind {
	STRING_TRUSTED,	     /* jdiag's own text; never text from a JVM or a file */
	STRING_OPERATOR,     /* typed by the user for the record: reason, incident, labels */
	STRING_THREAD_NAME,  /* whole, as Java or HotSpot gives it */
	STRING_KERNEL_NAME,  /* a thread's name as the kernel has it, cut to 15 bytes */
	STRING_CLASS,	     /* "pkg.Outer$Inner", "byte[]" */
	STRING_METHOD,	     /* "toString", "<init>" */
	STRING_SOURCE_FILE,  /* "Outer.java"; for a script it can be a path */
	STRING_MODULE,	     /* "java.base@21.0.10" */
	STRING_SYMBOL,	     /* a native function or a JVM stub */
	STRING_PATH,	     /* of any file */
	STRING_HOST,	     /* a host or pod name */
	STRING_USER,	     /* a login name */
	STRING_JVM_ARGUMENT, /* one option, such as "-Xmx2g" or "-Dkey=value" */
	STRING_MAIN,	     /* the main class, the main module, or the path of the jar */
	STRING_VERSION,	     /* how a JVM or a kernel describes its build */
	STRING_DUMP_PHRASE,  /* HotSpot's fixed wording in a thread dump */
	STRING_MESSAGE,	     /* free text from a JVM */
	STRING_EVENT_TEXT,   /* a field of a JFR event whose meaning is not known */
	STRING_WORKLOAD,     /* the name of a Kubernetes namespace or container */
	STRING_REVISION,     /* an image's digest, or the hash of a pod's template */
	STRING_KIND_COUNT,
};

struct string {
	uint64_t hash;
	uint32_t length;
	uint32_t kind; /* enum string_kind */
	const char *text;
};

struct strings {
	struct table rows; /* row i is id i + 1 */
	struct string_block *blocks;
	size_t total_bytes;
	/*
	 * If set, thread names leave an eighth of the table to the names of code, and those leave a
	 * little to jdiag's own text, which has to say that the table is full.
	 */
	bool keeps_reserves;
};

void strings_init(struct strings *strings);
void strings_deinit(struct strings *strings);

/* Returns the id of this text with this kind, adding it if it is new. */
string_id strings_intern(struct strings *strings, enum string_kind kind, const char *text,
			 size_t length);

/* Ids are below this. */
uint32_t strings_count(const struct strings *strings);

/* Never NULL: an unknown id gives the empty string. */
const struct string *strings_get(const struct strings *strings, string_id id);

/*
 * For redaction: replaces the text of `id` and wipes the old text. Two ids can then have equal
 * text. If there is no space for the new text, the string becomes empty.
 */
void strings_replace(struct strings *strings, string_id id, const char *text, size_t length);

/* The kind as policies and manifests spell it, such as "thread_name". */
const char *string_kind_name(enum string_kind kind);

#endif

/* The field numbers of pprof's profile.proto, and the Protocol Buffers wire encoding. */
#ifndef JDIAG_FORMATS_PPROF_WIRE_H
#define JDIAG_FORMATS_PPROF_WIRE_H

#include "core/buffer.h"
#include "core/cursor.h"
#include "core/model/stacks.h"

enum {
	PB_PROFILE_SAMPLE_TYPE = 1,
	PB_PROFILE_SAMPLE = 2,
	PB_PROFILE_MAPPING = 3,
	PB_PROFILE_LOCATION = 4,
	PB_PROFILE_FUNCTION = 5,
	PB_PROFILE_STRING = 6,
	PB_PROFILE_TIME = 9,
	PB_PROFILE_DURATION = 10,
	PB_PROFILE_PERIOD_TYPE = 11,
	PB_PROFILE_PERIOD = 12,

	PB_VALUE_TYPE_NAME = 1,
	PB_VALUE_TYPE_UNIT = 2,

	PB_SAMPLE_LOCATION = 1,
	PB_SAMPLE_VALUE = 2,
	PB_SAMPLE_LABEL = 3,

	PB_LABEL_KEY = 1,
	PB_LABEL_TEXT = 2,
	PB_LABEL_NUMBER = 3,
	PB_LABEL_UNIT = 4,

	PB_ID = 1, /* of a mapping, a location or a function */

	PB_MAPPING_FILE = 5,
	PB_MAPPING_HAS_FUNCTIONS = 7,
	PB_MAPPING_HAS_FILES = 8,
	PB_MAPPING_HAS_LINES = 9,

	PB_LOCATION_MAPPING = 2,
	PB_LOCATION_LINE = 4,

	PB_LINE_FUNCTION = 1,
	PB_LINE_NUMBER = 2,

	PB_FUNCTION_NAME = 2,
	PB_FUNCTION_SYSTEM_NAME = 3,
	PB_FUNCTION_FILE = 4,
};

enum pprof_label {
	PPROF_LABEL_TIME,
	PPROF_LABEL_SPAN,
	PPROF_LABEL_THREAD,
	PPROF_LABEL_THREAD_KIND,
	PPROF_LABEL_TID,
	PPROF_LABEL_STATE,
	PPROF_LABEL_CLASS,
	PPROF_LABEL_WAKES,
	PPROF_LABEL_WAITER,
	PPROF_LABEL_WAITS,
	PPROF_LABEL_MORE_WAITS,
	PPROF_LABEL_LONGEST,
	PPROF_LABEL_READY,
	PPROF_LABEL_BEFORE,
	PPROF_LABEL_COUNT,
};

#define PPROF_FRAME_KIND_COUNT (FRAME_MARKER + 1)

/* For each kind of frame: its tag in a function's system name, and the kinds of its strings. */
struct pprof_frame_form {
	const char *tag;
	enum string_kind name;
	enum string_kind file;
	enum string_kind module;
};

const char *pprof_label_key(enum pprof_label label);
const struct pprof_frame_form *pprof_frame_form(enum frame_kind kind);

struct pb_field {
	uint64_t number;
	uint64_t value;	     /* of a number, or the length of `bytes` */
	struct cursor bytes; /* of a string, a message or packed numbers */
	bool has_bytes;
};

/* Zero is the default and is left out. */
void pb_append_number(struct buffer *out, unsigned field, uint64_t value);
void pb_append_bytes(struct buffer *out, unsigned field, const void *bytes, size_t count);

/* Moves the whole of `message`, and any failure of it, into a field of `out`. */
void pb_append_message(struct buffer *out, unsigned field, struct buffer *message);

/* False at the end of the message, or with message->failed set. */
bool pb_next(struct cursor *message, struct pb_field *field);

/* Sets values[N] to the number in field N, or 0, for each N below `count`. False if malformed. */
bool pb_read_numbers(struct cursor message, uint64_t *values, size_t count);

#endif

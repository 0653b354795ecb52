/*
 * Parses a heap dump in HotSpot's binary format (HPROF) as a stream, and tells a visitor what it
 * finds. It can also copy the records that it knows, with their primitive values set to zero.
 */
#ifndef JDIAG_FORMATS_HPROF_READER_H
#define JDIAG_FORMATS_HPROF_READER_H

#include "core/table.h"
#include "formats/hprof/stream.h"

#define HPROF_MAX_CLASSES 400000
#define HPROF_MAX_FIELDS (8U << 20)
#define HPROF_MAX_ANCESTORS 1000

#define HPROF_VERSION_BYTES 19 /* with a NUL; the size of an id and a time follow */
#define HPROF_HEADER_BYTES (HPROF_VERSION_BYTES + 4 + 8)

/* The types of a value. The primitives are boolean, char, float, double, byte, short, int, long. */
#define HPROF_TYPE_OBJECT 2
#define HPROF_FIRST_PRIMITIVE 4
#define HPROF_PRIMITIVES 8

enum hprof_tag {
	HPROF_TAG_SYMBOL = 0x01,
	HPROF_TAG_LOAD_CLASS = 0x02,
	HPROF_TAG_FRAME = 0x04,
	HPROF_TAG_TRACE = 0x05,
	HPROF_TAG_HEAP = 0x0c,
	HPROF_TAG_SEGMENT = 0x1c,
	HPROF_TAG_HEAP_END = 0x2c,
};

enum hprof_name_use {
	HPROF_NAME_CLASS,
	HPROF_NAME_MEMBER,
	HPROF_NAME_DESCRIPTOR,
	HPROF_NAME_SOURCE_FILE,
};

enum hprof_root {
	HPROF_ROOT_THREAD,
	HPROF_ROOT_JNI,
	HPROF_ROOT_STACK,
	HPROF_ROOT_OTHER,
	HPROF_ROOT_COUNT,
};

struct hprof_class {
	uint64_t id;
	uint64_t super;
	uint32_t first_field; /* in `field_types` */
	uint32_t field_count;
};

/* The objects that a class refers to, apart from its superclass and its static fields. */
struct hprof_class_links {
	uint64_t loader, signers, protection_domain;
};

/* An array of objects has a class; one of primitives has only a type. */
struct hprof_array {
	uint64_t id, class_id;
	uint32_t length;
	uint8_t type;
};

struct hprof_reader;

/* Any of these can be NULL. To end the reading, one makes the reader's stream fail. */
struct hprof_visitor {
	void (*symbol)(struct hprof_reader *reader, uint64_t id, const char *text, size_t length);
	void (*name_use)(struct hprof_reader *reader, uint64_t symbol, enum hprof_name_use use);
	void (*class_name)(struct hprof_reader *reader, uint64_t class_id, uint64_t symbol);
	void (*root)(struct hprof_reader *reader, uint64_t id, enum hprof_root kind);

	/*
	 * Once for each row of `classes`, after its fields. The calls for instance fields are in
	 * the order of `field_types`.
	 */
	void (*static_field)(struct hprof_reader *reader, uint64_t symbol, uint8_t type,
			     uint64_t value);
	void (*instance_field)(struct hprof_reader *reader, uint64_t symbol);
	void (*class)(struct hprof_reader *reader, uint64_t id,
		      const struct hprof_class_links *links);

	/* The stream is still at the start of the record. `fields` can be changed. */
	void (*instance)(struct hprof_reader *reader, uint64_t id, uint64_t class_id,
			 uint8_t *fields, size_t count);

	/* The ids in an array of objects come in pieces, before the call for the array. */
	void (*elements)(struct hprof_reader *reader, const struct hprof_array *array,
			 const uint8_t *ids, size_t count);
	void (*array)(struct hprof_reader *reader, const struct hprof_array *array);
};

/* A user has this as its first member. */
struct hprof_reader {
	const struct hprof_visitor *visitor;

	/* For a copy. The visitor must remove the values in instances. */
	struct sink *metadata; /* the header, symbols, loaded classes and stack traces */
	struct sink *heap;

	struct hprof_stream stream; /* only while it reads */
	uint32_t id_bytes;
	uint64_t time_unix_ms;
	uint64_t bytes, objects; /* read so far */
	uint64_t segment_end;	 /* the offset at which the current heap record ends */
	struct table classes;	 /* struct hprof_class, by id */
	struct buffer field_types;
	bool has_heap;
	bool needs_end; /* segments were read, but not yet their end record */
};

bool hprof_recognise(const void *bytes, size_t count);

/* Borrows the visitor. hprof_reader_deinit also accepts a zeroed struct. */
void hprof_reader_init(struct hprof_reader *reader, const struct hprof_visitor *visitor);
void hprof_reader_deinit(struct hprof_reader *reader);

/* Reads a whole dump. After a failure, nothing that was written to the sinks may be used. */
int hprof_reader_read(struct hprof_reader *reader, struct source *in, struct error *err);

/* Reads records that have no header before them, after the last `segment_bytes` of a segment. */
int hprof_reader_read_part(struct hprof_reader *reader, struct source *in, uint64_t segment_bytes,
			   struct error *err);

/* Whether a class name is spelled as in Java source, as the HPROF agent of JDK 8 writes it. */
bool hprof_is_source_name(const char *text, size_t length);

/* Returns 0 for an invalid type. */
static inline size_t hprof_type_bytes(const struct hprof_reader *reader, uint64_t type)
{
	if (type - HPROF_FIRST_PRIMITIVE < HPROF_PRIMITIVES)
		return (size_t)1 << type % 4;
	return type == HPROF_TYPE_OBJECT ? reader->id_bytes : 0;
}

struct hprof_field {
	uint32_t class; /* that declares it: a row of `classes` */
	uint32_t index; /* in `field_types` */
	uint32_t offset, bytes;
	uint8_t type;
};

enum hprof_match {
	HPROF_MATCHES,
	HPROF_CLASS_MISSING, /* the class or an ancestor has not been read yet */
	HPROF_WRONG_SIZE,
};

/* Calls `visit` for the fields in an instance of `count` bytes, as far as they match its class. */
static inline enum hprof_match
hprof_for_each_field(const struct hprof_reader *reader, uint64_t class_id, size_t count,
		     void (*visit)(void *context, const struct hprof_field *field), void *context)
{
	struct hprof_field field = {0};
	for (int depth = 0; class_id && field.offset < count && depth < HPROF_MAX_ANCESTORS;
	     depth++) {
		field.class = table_find(&reader->classes, &class_id);
		const struct hprof_class *class = table_row(&reader->classes, field.class);
		if (!class)
			return HPROF_CLASS_MISSING;
		for (uint32_t i = 0; i < class->field_count; i++, field.offset += field.bytes) {
			field.index = class->first_field + i;
			field.type = reader->field_types.data[field.index];
			field.bytes = (uint32_t)hprof_type_bytes(reader, field.type);
			if (field.bytes > count - field.offset)
				return HPROF_WRONG_SIZE;
			visit(context, &field);
		}
		class_id = class->super;
	}
	return field.offset == count ? HPROF_MATCHES : HPROF_WRONG_SIZE;
}

#endif

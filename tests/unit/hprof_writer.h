/* Writes heap dumps for tests. Each record of the heap has its own segment. */
#ifndef JDIAG_TESTS_UNIT_HPROF_WRITER_H
#define JDIAG_TESTS_UNIT_HPROF_WRITER_H

#include "formats/hprof/reader.h"

#define AUTO_HPROF_WRITER __attribute__((cleanup(writer_deinit)))

enum {
	TYPE_OBJECT = HPROF_TYPE_OBJECT,
	TYPE_BYTE = 8,
	TYPE_INT = 10,
	TYPE_LONG = 11
};
enum {
	ROOT_JNI = 0x01,
	ROOT_FRAME = 0x03,
	ROOT_MONITOR = 0x07,
	ROOT_THREAD = 0x08
};

struct hprof_writer {
	size_t id_bytes;
	uint64_t symbols;
	struct buffer metadata, heap, record;
};

struct written_field {
	const char *name;
	uint8_t type;
	uint64_t value;
};

struct written_class {
	uint64_t id, super, loader;
	const char *name;
	const struct written_field *statics, *fields;
	size_t static_count, field_count;
};

static inline void writer_deinit(struct hprof_writer *writer)
{
	buffer_deinit(&writer->metadata);
	buffer_deinit(&writer->heap);
	buffer_deinit(&writer->record);
}

static inline size_t writer_type_bytes(const struct hprof_writer *writer, uint8_t type)
{
	return type == TYPE_OBJECT ? writer->id_bytes : (size_t)1 << type % 4;
}

static inline void writer_put(struct hprof_writer *writer, uint64_t value, size_t width)
{
	buffer_append_be(&writer->record, value, width);
}

static inline void writer_put_id(struct hprof_writer *writer, uint64_t id)
{
	writer_put(writer, id, writer->id_bytes);
}

static inline void writer_begin_record(struct buffer *out, uint8_t tag, size_t length)
{
	buffer_append_byte(out, tag);
	buffer_append_be(out, length, 8);
}

static inline void writer_end_segment(struct hprof_writer *writer)
{
	writer_begin_record(&writer->heap, HPROF_TAG_SEGMENT, writer->record.length);
	buffer_append(&writer->heap, writer->record.data, writer->record.length);
	buffer_truncate(&writer->record, 0);
}

static inline uint64_t writer_symbol(struct hprof_writer *writer, const char *text)
{
	writer_begin_record(&writer->metadata, HPROF_TAG_SYMBOL, writer->id_bytes + strlen(text));
	buffer_append_be(&writer->metadata, ++writer->symbols, writer->id_bytes);
	buffer_append_text(&writer->metadata, text);
	return writer->symbols;
}

static inline void writer_begin_object(struct hprof_writer *writer, uint8_t tag, uint64_t id)
{
	writer_put(writer, tag, 1);
	writer_put_id(writer, id);
	writer_put(writer, 0, 4);
}

static inline void writer_class(struct hprof_writer *writer, const struct written_class *class)
{
	writer_begin_object(writer, 0x20, class->id);
	const uint64_t ids[6] = {class->super, class->loader};
	for (size_t i = 0; i < COUNT_OF(ids); i++)
		writer_put_id(writer, ids[i]);
	writer_put(writer, 0, 4 + 2);
	writer_put(writer, class->static_count, 2);
	for (size_t i = 0; i < class->static_count; i++) {
		const struct written_field *field = &class->statics[i];
		writer_put_id(writer, writer_symbol(writer, field->name));
		writer_put(writer, field->type, 1);
		writer_put(writer, field->value, writer_type_bytes(writer, field->type));
	}
	writer_put(writer, class->field_count, 2);
	for (size_t i = 0; i < class->field_count; i++) {
		writer_put_id(writer, writer_symbol(writer, class->fields[i].name));
		writer_put(writer, class->fields[i].type, 1);
	}
	writer_end_segment(writer);

	const uint64_t loaded[] = {1, class->id, 0, writer_symbol(writer, class->name)};
	writer_begin_record(&writer->metadata, HPROF_TAG_LOAD_CLASS, 8 + 2 * writer->id_bytes);
	for (size_t i = 0; i < COUNT_OF(loaded); i++)
		buffer_append_be(&writer->metadata, loaded[i], i % 2 ? writer->id_bytes : 4);
}

/* `fields` has those of the class, and then those of its ancestors. */
static inline void writer_instance(struct hprof_writer *writer, uint64_t id, uint64_t class_id,
				   const struct written_field *fields, size_t count)
{
	size_t bytes = 0;
	for (size_t i = 0; i < count; i++)
		bytes += writer_type_bytes(writer, fields[i].type);
	writer_begin_object(writer, 0x21, id);
	writer_put_id(writer, class_id);
	writer_put(writer, bytes, 4);
	for (size_t i = 0; i < count; i++)
		writer_put(writer, fields[i].value, writer_type_bytes(writer, fields[i].type));
	writer_end_segment(writer);
}

static inline void writer_object_array(struct hprof_writer *writer, uint64_t id, uint64_t class_id,
				       const uint64_t *elements, size_t length)
{
	writer_begin_object(writer, 0x22, id);
	writer_put(writer, length, 4);
	writer_put_id(writer, class_id);
	for (size_t i = 0; i < length; i++)
		writer_put_id(writer, elements[i]);
	writer_end_segment(writer);
}

static inline void writer_primitive_array(struct hprof_writer *writer, uint64_t id, uint8_t type,
					  size_t length)
{
	writer_begin_object(writer, 0x23, id);
	writer_put(writer, length, 4);
	writer_put(writer, type, 1);
	for (size_t i = 0; i < length; i++)
		writer_put(writer, 1, writer_type_bytes(writer, type));
	writer_end_segment(writer);
}

static inline void writer_root(struct hprof_writer *writer, uint8_t tag, uint64_t id)
{
	writer_put(writer, tag, 1);
	writer_put_id(writer, id);
	if (tag != ROOT_MONITOR)
		writer_put(writer, 0, tag == ROOT_JNI ? writer->id_bytes : 8);
	writer_end_segment(writer);
}

static inline void writer_finish(const struct hprof_writer *writer, struct buffer *out)
{
	buffer_append(out, "JAVA PROFILE 1.0.2", HPROF_VERSION_BYTES);
	buffer_append_be(out, writer->id_bytes, 4);
	buffer_append_be(out, 1700000000000, 8);
	buffer_append(out, writer->metadata.data, writer->metadata.length);
	buffer_append(out, writer->heap.data, writer->heap.length);
	writer_begin_record(out, HPROF_TAG_HEAP_END, 0);
}

#endif

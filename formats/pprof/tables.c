#include "formats/pprof/tables.h"

#include <string.h>

#include "core/model/retention_path.h"
#include "core/text.h"
#include "formats/pprof/pprof.h"
#include "formats/profile/imported.h"

/* A field that the first pass stored, as a range of `stored`. */
struct stored_field {
	uint64_t id; /* the key, where the message has one */
	uint32_t offset;
	uint32_t length;
	uint32_t first_frame; /* of a location that has been resolved, in `frames` */
	uint32_t frame_count;
};

void pprof_tables_deinit(struct pprof_tables *tables)
{
	buffer_deinit(&tables->stored);
	table_deinit(&tables->types);
	table_deinit(&tables->strings);
	table_deinit(&tables->mappings);
	table_deinit(&tables->functions);
	table_deinit(&tables->locations);
	table_deinit(&tables->frames);
}

void pprof_require(struct pprof_tables *tables, bool is_valid, const char *reason)
{
	if (!is_valid && !tables->bad_reason)
		tables->bad_reason = reason;
}

int pprof_tables_check(const struct pprof_tables *tables, struct error *err)
{
	return tables->bad_reason ? pprof_malformed(err, tables->bad_reason) : 0;
}

void pprof_read_numbers(struct pprof_tables *tables, struct cursor message, uint64_t *values,
			size_t count)
{
	pprof_require(tables, pb_read_numbers(message, values, count), "a message is malformed");
}

static struct table *table_for(struct pprof_tables *tables, uint64_t field)
{
	switch (field) {
	case PB_PROFILE_SAMPLE_TYPE:
		return &tables->types;
	case PB_PROFILE_STRING:
		return &tables->strings;
	case PB_PROFILE_MAPPING:
		return &tables->mappings;
	case PB_PROFILE_FUNCTION:
		return &tables->functions;
	case PB_PROFILE_LOCATION:
		return &tables->locations;
	default:
		return NULL;
	}
}

static int store_field(void *context, const struct pb_field *field, struct error *err)
{
	struct pprof_tables *tables = context;
	if (!field->has_bytes && field->number < COUNT_OF(tables->numbers))
		tables->numbers[field->number] = field->value;
	if (field->number == PB_PROFILE_PERIOD_TYPE)
		pprof_read_numbers(tables, field->bytes, tables->period_type,
				   COUNT_OF(tables->period_type));
	struct table *table = table_for(tables, field->number);
	if (!table)
		return 0;

	struct stored_field row = {.offset = (uint32_t)tables->stored.length,
				   .length = (uint32_t)field->bytes.left};
	buffer_append(&tables->stored, field->bytes.at, field->bytes.left);
	buffer_append_byte(&tables->stored, 0);
	if (table->key_bytes) {
		uint64_t values[PB_ID + 1];
		pprof_read_numbers(tables, field->bytes, values, COUNT_OF(values));
		row.id = values[PB_ID];
		pprof_require(tables, row.id && table_find(table, &row) == TABLE_NONE,
			      "an id is zero or repeated");
	}
	uint32_t index = table->key_bytes ? table_intern(table, &row) : table_append(table, &row);
	if (index == TABLE_NONE || tables->stored.length > PPROF_MAX_TABLE_BYTES)
		return error_set(err, ERROR_LIMIT, NULL,
				 "the profile has more names or frames than the limit");
	return buffer_check(&tables->stored, err) < 0 ? -1 : pprof_tables_check(tables, err);
}

static struct cursor bytes_of(struct pprof_tables *tables, const struct stored_field *row)
{
	pprof_require(tables, row, "it refers to an entry that is not in the file");
	return row ? cursor_over(tables->stored.data + row->offset, row->length)
		   : cursor_over(NULL, 0);
}

static struct stored_field *with_id(const struct table *table, uint64_t id)
{
	/* Most writers count their ids from 1. */
	struct stored_field *row = table_row(table, (uint32_t)id - 1);
	return row && row->id == id ? row : table_row(table, table_find(table, &id));
}

const char *pprof_text(struct pprof_tables *tables, uint64_t index)
{
	uint32_t row = index < TABLE_NONE ? (uint32_t)index : TABLE_NONE;
	return (const char *)bytes_of(tables, table_row(&tables->strings, row)).at;
}

int64_t pprof_number(const struct pprof_tables *tables, unsigned field)
{
	return tables->numbers[field] <= INT64_MAX ? (int64_t)tables->numbers[field] : 0;
}

static struct pprof_type type_of(struct pprof_tables *tables, const uint64_t *values)
{
	return (struct pprof_type){pprof_text(tables, values[PB_VALUE_TYPE_NAME]),
				   pprof_text(tables, values[PB_VALUE_TYPE_UNIT])};
}

void pprof_list_types(struct pprof_tables *tables, struct pprof_types *types)
{
	types->count = tables->types.count;
	types->period_type = type_of(tables, tables->period_type);
	types->period = pprof_number(tables, PB_PROFILE_PERIOD);
	for (uint32_t i = 0; i < types->count; i++) {
		uint64_t values[PB_VALUE_TYPE_UNIT + 1];
		pprof_read_numbers(tables, bytes_of(tables, table_row(&tables->types, i)), values,
				   COUNT_OF(values));
		types->of_samples[i] = type_of(tables, values);
	}
}

/* Takes apart a system name such as "java:16:java.lang.String.trim". */
static bool parse_system_name(const char *text, enum frame_kind *kind, struct span *class_name,
			      const char **name)
{
	for (*kind = 0; *kind < PPROF_FRAME_KIND_COUNT; (*kind)++) {
		const char *tag = pprof_frame_form(*kind)->tag;
		if (!text_starts_with(text, tag))
			continue;
		const char *at = text + strlen(tag);
		uint64_t length;
		if (!text_take_number(&at, 10, &length) || *at++ != ':' ||
		    (length && (length >= strlen(at) || at[length] != '.')))
			return false;
		*class_name = span_over(at, length);
		*name = length ? at + length + 1 : at;
		return true;
	}
	return false;
}

static bool read_own_frame(struct pprof_tables *tables, const char *system_name,
			   struct frame *frame)
{
	enum frame_kind kind;
	struct span class_name;
	const char *name;
	if (!parse_system_name(system_name, &kind, &class_name, &name))
		return false;
	frame->kind = kind;
	frame->class_name = model_intern_span(tables->model, STRING_CLASS, class_name);
	if (kind == FRAME_BROKEN && !tables->trusted)
		frame->name = imported_broken_reason(tables->model, span_of(name));
	else if (kind == FRAME_MARKER && retention_is_marker(name))
		frame->name = model_intern(tables->model, STRING_TRUSTED, name);
	else
		frame->name = model_intern(tables->model, pprof_frame_form(kind)->name, name);
	return true;
}

static enum frame_hint hint_of_file(const char *file)
{
	static const char *const of_java[] = {".java", ".kt", ".scala", ".groovy", ".clj"};
	for (size_t i = 0; i < COUNT_OF(of_java); i++)
		if (text_ends_with(file, of_java[i]))
			return HINT_JAVA;
	return strchr(file, '.') ? HINT_NOT_JAVA : HINT_NONE;
}

static void add_frame(struct pprof_tables *tables, struct cursor message, const char *module)
{
	struct model *model = tables->model;
	uint64_t line[PB_LINE_NUMBER + 1], function[PB_FUNCTION_FILE + 1] = {0};
	pprof_read_numbers(tables, message, line, COUNT_OF(line));
	if (line[PB_LINE_FUNCTION])
		pprof_read_numbers(
			tables,
			bytes_of(tables, with_id(&tables->functions, line[PB_LINE_FUNCTION])),
			function, COUNT_OF(function));

	const char *system_name = pprof_text(tables, function[PB_FUNCTION_SYSTEM_NAME]);
	const char *file = pprof_text(tables, function[PB_FUNCTION_FILE]);
	struct frame frame = {0};
	if (!read_own_frame(tables, system_name, &frame)) {
		const char *name = pprof_text(tables, function[PB_FUNCTION_NAME]);
		frame = imported_frame(model, span_of(*name ? name : system_name),
				       hint_of_file(file));
		if (frame.kind == FRAME_JAVA || frame.module) /* a mapping is not a Java module */
			module = "";
	}
	const struct pprof_frame_form *form = pprof_frame_form(frame.kind);
	frame.line = line[PB_LINE_NUMBER] ? (int32_t)line[PB_LINE_NUMBER] : frame.line;
	frame.file = *file ? model_intern(model, form->file, file) : frame.file;
	frame.module = *module ? model_intern(model, form->module, module) : frame.module;
	frame_id id = model_intern_frame(model, &frame);
	pprof_require(tables, table_append(&tables->frames, &id) != TABLE_NONE,
		      "it has too many frames");
}

static void resolve_location(struct pprof_tables *tables, struct stored_field *row)
{
	struct cursor message = bytes_of(tables, row);
	uint64_t location[PB_LOCATION_MAPPING + 1], mapping[PB_MAPPING_FILE + 1] = {0};
	pprof_read_numbers(tables, message, location, COUNT_OF(location));
	if (location[PB_LOCATION_MAPPING])
		pprof_read_numbers(
			tables,
			bytes_of(tables, with_id(&tables->mappings, location[PB_LOCATION_MAPPING])),
			mapping, COUNT_OF(mapping));
	const char *module = pprof_text(tables, mapping[PB_MAPPING_FILE]);

	row->first_frame = tables->frames.count;
	for (struct pb_field field; pb_next(&message, &field);)
		if (field.number == PB_LOCATION_LINE)
			add_frame(tables, field.bytes, module);
	if (tables->frames.count == row->first_frame)
		add_frame(tables, cursor_over(NULL, 0), module);
	row->frame_count = tables->frames.count - row->first_frame;
}

uint32_t pprof_location(struct pprof_tables *tables, uint64_t id, const frame_id **frames)
{
	struct stored_field *row = with_id(&tables->locations, id);
	pprof_require(tables, row, "a sample refers to a location that is not in the file");
	if (tables->bad_reason)
		return 0;
	if (!row->frame_count)
		resolve_location(tables, row);
	*frames = table_row(&tables->frames, row->first_frame);
	return row->frame_count;
}

static bool has_own_frames(struct pprof_tables *tables)
{
	enum frame_kind kind;
	struct span class_name;
	const char *name;
	for (uint32_t i = 0; i < tables->strings.count; i++)
		if (parse_system_name(pprof_text(tables, i), &kind, &class_name, &name))
			return true;
	return false;
}

int pprof_tables_init(struct pprof_tables *tables, const void *bytes, size_t count, bool trusted,
		      struct model *model, struct error *err)
{
	const struct table by_id =
		table_of(sizeof(struct stored_field), sizeof(uint64_t), PPROF_MAX_TABLE_ROWS);
	*tables = (struct pprof_tables){
		.model = model,
		.trusted = trusted,
		.types = table_of(sizeof(struct stored_field), 0, PPROF_MAX_TYPES),
		.strings = table_of(sizeof(struct stored_field), 0, PPROF_MAX_TABLE_ROWS),
		.mappings = by_id,
		.functions = by_id,
		.locations = by_id,
		.frames = table_of(sizeof(frame_id), 0, PPROF_MAX_TABLE_ROWS),
	};
	if (pprof_scan(bytes, count, store_field, tables, err) < 0)
		return -1;
	tables->by_jdiag = trusted || has_own_frames(tables);
	return 0;
}

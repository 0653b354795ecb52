/*
 * Redacts a JFR recording. Each chunk is rewritten as its metadata, one checkpoint, and the events
 * that the allow-list keeps.
 *
 * A chunk is visited twice, in the same order. The first pass collects every string that is kept.
 * The gate then redacts the strings, and the second pass writes the chunk.
 */
#include <ctype.h>

#include "core/model/capture.h"
#include "core/model/java_names.h"
#include "core/text.h"
#include "formats/import_limits.h"
#include "formats/jfr/allowlist.h"
#include "formats/jfr/chunk.h"
#include "formats/jfr/native_names.h"
#include "formats/jfr/record.h"
#include "formats/jfr/stream.h"

/* Bits of a type's `user_data`. */
#define TYPE_DROPPED 1U
#define TYPE_DESCRIBED 2U /* by the JDK, so its labels are not application text */
#define TYPE_VERBATIM 4U  /* nothing in a value of it is changed */
#define TYPE_SYMBOL 8U	  /* a string whose kind depends on the field that refers to it */

/* Bits of a field's `user_data`: the kind of its text, and a flag. */
#define FIELD_KIND 0xffU
#define FIELD_KEEPS_NUMBERS 0x100U

#define RECENT_COUNT 8192

/*
 * Pooled strings are written inline, so their total size is limited relative to the chunk's size.
 */
#define REWRITE_MAX_EXPANSION 32

/* A cache entry for a reference that has already been collected. */
struct recent_reference {
	uint64_t key;
	const struct jfr_field *field;
};

struct rewriter {
	struct jfr_chunk *chunk;
	struct buffer scratch;
	struct buffer swapped;

	struct raw_capture raw;
	struct table texts; /* string_id of `raw`, in the order in which they were met */
	struct table kept;  /* struct kept_constant: the constants that are referred to */
	struct recent_reference recent[RECENT_COUNT];
	uint64_t text_bytes;

	const struct capture *capture; /* NULL during the first pass */
	uint32_t next_text;
	struct buffer *out;
};

struct kept_constant {
	uint32_t constant;
	uint32_t type;
	uint32_t kind; /* of a symbol */
	uint32_t first_text;
};

/* ---- Strings ---- */

#define MAX_TEXTS (64U << 20)

static const char *swap_separators(struct rewriter *rewriter, struct span text)
{
	buffer_truncate(&rewriter->swapped, 0);
	java_swap_separators(&rewriter->swapped, text.at, span_length(text));
	return buffer_text(&rewriter->swapped);
}

/*
 * Class names are normally "pkg/Name". But HotSpot writes some hidden classes with dots, as Datadog
 * does for exceptions, and the gate needs dots. A dot before a digit only starts a hidden class's
 * address.
 */
static bool has_slashes(uint32_t kind, struct span name)
{
	struct span package = span_take_until(&name, '.');
	return kind == TEXT_DESCRIPTOR || span_find(package, '/') || span_is_empty(name) ||
	       isdigit((unsigned char)*name.at);
}

static string_id intern_string(struct rewriter *rewriter, uint32_t kind, struct span text)
{
	if (kind == STRING_MESSAGE) /* dropped under every policy */
		return 0;
	bool needs_swap = has_slashes(kind, text);
	const char *builder = kind == TEXT_BANNER ? span_search(text, ", built on") : NULL;
	text.end = builder ? builder : text.end;
	if (kind == TEXT_BANNER)
		kind = STRING_VERSION;
	else if (kind == TEXT_SETTING)
		kind = jfr_allowlist_has_setting(text) ? STRING_SYMBOL : STRING_EVENT_TEXT;
	else if ((kind == STRING_CLASS || kind == STRING_METHOD) && jfr_name_is_file_path(text))
		kind = STRING_PATH;
	else if (kind == TEXT_DESCRIPTOR)
		kind = STRING_CLASS;
	if (kind == STRING_CLASS && needs_swap)
		text = span_over(swap_separators(rewriter, text), span_length(text));
	return strings_intern(&rewriter->raw.model.strings, kind, text.at, span_length(text));
}

/* The first pass collects the string and returns NULL. The second returns its redacted text. */
static const char *visit_string(struct rewriter *rewriter, uint32_t kind, struct span text)
{
	if (!rewriter->capture) {
		string_id id = intern_string(rewriter, kind, text);
		table_append(&rewriter->texts, &id);
		return NULL;
	}
	const string_id *id = table_row(&rewriter->texts, rewriter->next_text++);
	const struct string *redacted =
		strings_get(&capture_model(rewriter->capture)->strings, id ? *id : 0);

	/* JFR readers fail on an invalid descriptor. */
	if (kind == TEXT_DESCRIPTOR && !span_is_empty(text) && !strchr(redacted->text, ')'))
		return "()V";
	return redacted->kind == STRING_CLASS && has_slashes(kind, text)
		       ? swap_separators(rewriter, span_of(redacted->text))
		       : redacted->text;
}

/* Adds a frame for each method, so that the gate knows which class a method name belongs to. */
static void add_method_frames(struct rewriter *rewriter)
{
	const struct jfr_chunk *chunk = rewriter->chunk;
	const struct jfr_type *methods = jfr_schema_named(&chunk->schema, "jdk.types.Method");
	const struct kept_constant *kept;
	for (uint32_t i = 0; methods && (kept = table_row(&rewriter->kept, i)); i++) {
		if (kept->type != methods->index)
			continue;
		struct record method, class;
		record_open(&method, chunk, table_row(&chunk->constants, kept->constant));
		record_open(&class, chunk, record_constant(&method, "type"));
		struct frame frame = {.kind = FRAME_JAVA};
		frame.class_name = intern_string(rewriter, STRING_CLASS,
						 record_text(&class, "name", &rewriter->scratch));
		frame.name = intern_string(rewriter, STRING_METHOD,
					   record_text(&method, "name", &rewriter->scratch));
		if (strings_get(&rewriter->raw.model.strings, frame.class_name)->kind ==
		    STRING_PATH)
			frame = (struct frame){FRAME_NATIVE, .name = frame.name,
					       .module = frame.class_name};
		model_intern_frame(&rewriter->raw.model, &frame);
	}
}

/* ---- Types and metadata ---- */

/*
 * The annotations and units that are kept on an application's field. Labels are free text, and are
 * dropped.
 */
static const char *const measures[] = {"jdk.jfr.Timespan", "jdk.jfr.DataAmount",
				       "jdk.jfr.Percentage"};
static const char *const other_annotations[] = {"jdk.jfr.Timestamp", "jdk.jfr.Unsigned"};
static const char *const units[] = {"",
				    "BITS",
				    "BYTES",
				    "MICROSECONDS",
				    "MILLISECONDS",
				    "MILLISECONDS_SINCE_EPOCH",
				    "NANOSECONDS",
				    "SECONDS",
				    "TICKS"};
static const char *const super_types[] = {"jdk.jfr.Event", "java.lang.annotation.Annotation",
					  "jdk.jfr.SettingControl"};
static const char *const common_fields[] = {"startTime", "duration", "eventThread", "stackTrace"};

static bool is_one_of(const char *text, const char *const *texts, size_t count)
{
	return span_is_one_of(span_of(text), texts, count);
}

/* The name of the annotation's type, or "" if the element is not an annotation. */
static const char *annotation_at(const struct jfr_schema *schema, uint32_t element)
{
	const struct jfr_type *type = jfr_tree_is(&schema->tree, element, "annotation")
					      ? jfr_schema_referred(schema, element, "class")
					      : NULL;
	return type ? type->name : "";
}

/*
 * Whether `at` is a descendant of `element`. The element before `at` must be one, or be `element`.
 */
static bool is_within(const struct jfr_tree *tree, uint32_t element, uint32_t at)
{
	const struct jfr_element *row = table_row(&tree->elements, at);
	return row && row->parent != TABLE_NONE && row->parent >= element;
}

static bool is_a_measure(const struct jfr_schema *schema, const struct jfr_field *field)
{
	for (uint32_t at = field->element + 1; is_within(&schema->tree, field->element, at); at++)
		if (is_one_of(annotation_at(schema, at), measures, COUNT_OF(measures)))
			return true;
	return strcmp(field->name, "startTime") == 0;
}

static bool is_symbol(const struct jfr_type *type)
{
	if (strcmp(type->name, "jdk.types.Symbol") != 0 || type->field_count != 1)
		return type->form == JFR_FORM_TEXT;
	const struct jfr_field *only = type->fields;
	return only->type->form == JFR_FORM_TEXT && !only->is_pooled && !only->is_array;
}

static void classify_type(const struct jfr_schema *schema, struct jfr_type *type)
{
	struct jfr_allowlist_entry entry = jfr_allowlist_find(type->name);
	if (entry.action == JFR_TYPE_DROPPED)
		type->user_data |= TYPE_DROPPED;
	if (entry.action != JFR_TYPE_UNLISTED || type->form ||
	    text_starts_with(type->name, "jdk.jfr.") ||
	    text_starts_with(type->name, "jdk.settings.") ||
	    text_starts_with(type->name, "jdk.types."))
		type->user_data |= TYPE_DESCRIBED;
	if (is_symbol(type))
		type->user_data |= TYPE_SYMBOL;
	for (uint32_t i = 0; i < type->field_count; i++) {
		struct jfr_field *field = &type->fields[i];
		field->user_data = jfr_allowlist_text_kind(&entry, field->name);
		if (!field->is_array && (jfr_allowlist_keeps_number(&entry, field->name) ||
					 is_a_measure(schema, field)))
			field->user_data |= FIELD_KEEPS_NUMBERS;
	}
}

static bool is_verbatim(const struct jfr_field *field)
{
	if (field->type->user_data & TYPE_SYMBOL)
		return false;
	return field->is_pooled || (field->type->form ? field->user_data & FIELD_KEEPS_NUMBERS
						      : field->type->user_data & TYPE_VERBATIM);
}

/* Sets `user_data` of each type and field. */
static void classify_types(struct jfr_schema *schema)
{
	struct jfr_type *type;
	for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++)
		classify_type(schema, type);
	for (uint32_t nesting = 2; nesting <= JFR_MAX_NESTING + 1; nesting++) {
		for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++) {
			bool all = type->nesting == nesting;
			for (uint32_t k = 0; all && k < type->field_count; k++)
				all = is_verbatim(&type->fields[k]);
			type->user_data |= all ? TYPE_VERBATIM : 0;
		}
	}
}

/* Sets the name of the newest element. If redaction drops the name, a placeholder is used. */
static void visit_name(struct rewriter *rewriter, struct jfr_tree *tree, enum string_kind kind,
		       const char *name, uint32_t number)
{
	AUTO_BUFFER struct buffer spelled = {0};
	java_swap_separators(&spelled, name, strlen(name));
	const char *redacted = visit_string(rewriter, kind, span_of(buffer_text(&spelled)));
	if (!tree)
		return;
	buffer_truncate(&spelled, 0);
	java_swap_separators(&spelled, redacted, strlen(redacted));
	if (!spelled.length)
		buffer_printf(&spelled, "unnamed%u", number);
	jfr_tree_set(tree, "name", buffer_text(&spelled));
}

static void add_annotations(const struct jfr_schema *schema, const struct jfr_field *field,
			    struct jfr_tree *tree, uint32_t parent)
{
	for (uint32_t at = field->element + 1; is_within(&schema->tree, field->element, at); at++) {
		const char *annotation = annotation_at(schema, at),
			   *unit = jfr_tree_get(&schema->tree, at, "value");
		if (!is_one_of(unit, units, COUNT_OF(units)) ||
		    !(is_one_of(annotation, measures, COUNT_OF(measures)) ||
		      is_one_of(annotation, other_annotations, COUNT_OF(other_annotations))))
			continue;
		jfr_tree_add(tree, parent, "annotation");
		jfr_tree_set_number(tree, "class", jfr_schema_referred(schema, at, "class")->id);
		jfr_tree_set(tree, "value", unit);
	}
}

static void visit_unknown_field(struct rewriter *rewriter, const struct jfr_field *field,
				struct jfr_tree *tree, uint32_t parent)
{
	uint32_t element = tree ? jfr_tree_add(tree, parent, "field") : 0;
	if (!is_one_of(field->name, common_fields, COUNT_OF(common_fields)))
		visit_name(rewriter, tree, STRING_METHOD, field->name, field->element);
	else if (tree)
		jfr_tree_set(tree, "name", field->name);
	if (!tree)
		return;
	jfr_tree_set_number(tree, "class", field->type->id);
	jfr_tree_set(tree, "constantPool", field->is_pooled ? "true" : "");
	jfr_tree_set(tree, "dimension", field->is_array ? "1" : "");
	add_annotations(&rewriter->chunk->schema, field, tree, element);
}

static void visit_unknown_type(struct rewriter *rewriter, const struct jfr_type *type,
			       struct jfr_tree *tree, uint32_t parent)
{
	const struct jfr_tree *from = &rewriter->chunk->schema.tree;
	uint32_t element = tree ? jfr_tree_add(tree, parent, "class") : 0;
	visit_name(rewriter, tree, STRING_CLASS, type->name, type->element);
	if (tree) {
		const char *super = jfr_tree_get(from, type->element, "superType");
		jfr_tree_set_number(tree, "id", type->id);
		jfr_tree_set(tree, "superType",
			     is_one_of(super, super_types, COUNT_OF(super_types)) ? super : "");
		jfr_tree_set(tree, "simpleType",
			     *jfr_tree_get(from, type->element, "simpleType") == 't' ? "true" : "");
	}
	for (uint32_t i = 0; i < type->field_count; i++)
		visit_unknown_field(rewriter, &type->fields[i], tree, element);
}

static void copy_type(const struct jfr_schema *schema, const struct jfr_type *type,
		      struct jfr_tree *tree, uint32_t parent)
{
	uint32_t copy = jfr_tree_copy(tree, parent, &schema->tree, type->element);
	for (uint32_t at = type->element + 1; is_within(&schema->tree, type->element, at); at++) {
		const struct jfr_element *row = table_row(&schema->tree.elements, at);
		jfr_tree_copy(tree, row->parent - type->element + copy, &schema->tree, at);
	}
}

/* Keeps only the offset from UTC of the JVM's region, which readers need to show times. */
static void add_region(const struct jfr_tree *from, struct jfr_tree *tree, uint32_t root)
{
	long offset_ms = 0;
	for (uint32_t at = 0; at < from->elements.count; at++)
		if (jfr_tree_is(from, at, "region"))
			offset_ms = strtol(jfr_tree_get(from, at, "gmtOffset"), NULL, 10);
	jfr_tree_add(tree, root, "region");
	jfr_tree_set_number(tree, "gmtOffset", (uint64_t)offset_ms);
}

/* The first pass has NULL for `tree`, and collects names. The second fills the tree. */
static void visit_types(struct rewriter *rewriter, struct jfr_tree *tree)
{
	const struct jfr_schema *schema = &rewriter->chunk->schema;
	uint32_t root = tree ? jfr_tree_add(tree, TABLE_NONE, "root") : 0;
	uint32_t metadata = tree ? jfr_tree_add(tree, root, "metadata") : 0;
	const struct jfr_type *type;
	for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++) {
		if (!(type->user_data & TYPE_DESCRIBED))
			visit_unknown_type(rewriter, type, tree, metadata);
		else if (tree)
			copy_type(schema, type, tree, metadata);
	}
	if (tree)
		add_region(&schema->tree, tree, root);
}

/* ---- Events and constants, field by field ---- */

/* In an unknown event, a number this large could be an account number or an amount of money. */
#define SMALL_NUMBERS 1000

#define KIND_BITS 5
_Static_assert(TEXT_KIND_COUNT <= 1 << KIND_BITS, "a constant's user_data has a bit for each kind");

/*
 * One symbol can be both a class name and a module path, and is then written as two constants. JFR
 * readers reuse constants between chunks by key, so a new key may depend only on the old key and
 * the kind.
 */
static uint64_t key_for(const struct jfr_constant *constant, uint32_t kind)
{
	return kind ? constant->key << KIND_BITS | kind : constant->key;
}

static void visit_reference(struct rewriter *rewriter, const struct jfr_field *field, uint64_t key)
{
	uint32_t kind = field->type->user_data & TYPE_SYMBOL ? field->user_data & FIELD_KIND : 0;
	if (rewriter->capture && !kind) {
		jfr_append_varint(rewriter->out, key);
		return;
	}
	struct jfr_constant *constant = jfr_chunk_constant(rewriter->chunk, field->type, key);
	if (rewriter->capture) {
		jfr_append_varint(rewriter->out, constant ? key_for(constant, kind) : 0);
	} else if (constant && !(constant->user_data & 1U << kind)) {
		constant->user_data |= 1U << kind;
		uint32_t index = (uint32_t)(constant -
					    (struct jfr_constant *)rewriter->chunk->constants.rows);
		table_append(&rewriter->kept,
			     &(struct kept_constant){index, field->type->index, kind, 0});
	}
}

static bool strings_exceed_limit(const struct rewriter *rewriter)
{
	return rewriter->text_bytes > (uint64_t)REWRITE_MAX_EXPANSION * rewriter->chunk->bytes.left;
}

/* A pooled string is written inline, because its redaction depends on the field. */
static void visit_text(struct rewriter *rewriter, uint32_t kind, struct cursor *in)
{
	if (strings_exceed_limit(rewriter)) {
		cursor_fail(in);
		return;
	}
	struct jfr_text text = jfr_chunk_take_text(rewriter->chunk, in);
	rewriter->text_bytes += rewriter->capture ? 0 : text.bytes.left;
	const char *redacted =
		visit_string(rewriter, kind, jfr_text_decode(text, &rewriter->scratch));
	if (redacted && text.encoding == JFR_TEXT_NULL)
		buffer_append_byte(rewriter->out, JFR_TEXT_NULL);
	else if (redacted)
		jfr_append_text(rewriter->out, redacted);
}

/* An array of numbers, or a char field, could be used to hold text. */
static bool is_harmless(const struct jfr_field *field, struct cursor value)
{
	enum jfr_form form = field->type->form;
	return !field->is_array &&
	       (form == JFR_FORM_BYTE ||
		(form == JFR_FORM_VARINT && jfr_take_varint(&value) < SMALL_NUMBERS));
}

static void visit_number(struct rewriter *rewriter, const struct jfr_field *field,
			 struct cursor *in)
{
	static const uint8_t zeros[sizeof(double)];
	struct cursor value = *in;
	jfr_skip_value(field->type, in);
	if (!rewriter->capture)
		return;
	size_t count = value.left - in->left;
	if (field->user_data & FIELD_KEEPS_NUMBERS || is_harmless(field, value) ||
	    !capture_redaction(rewriter->capture)->applied)
		buffer_append(rewriter->out, value.at, count);
	else
		buffer_append(rewriter->out, zeros, field->type->varint_count ? 1 : count);
}

/* Nearly all of a recording is arrays of frames, which refer to the same few constants. */
static void collect_references(struct rewriter *rewriter, const struct jfr_type *type, size_t count,
			       struct cursor *in)
{
	const struct jfr_field *end = type->fields + type->field_count;
	for (; count && !in->failed; count--) {
		for (const struct jfr_field *field = type->fields; field < end; field++) {
			uint64_t key = jfr_take_varint(in);
			if (!field->is_pooled)
				continue;
			struct recent_reference *recent =
				&rewriter->recent[((key + (uintptr_t)field) * 0x9e3779b97f4a7c15U >>
						   40) %
						  RECENT_COUNT];
			if (recent->key != key || recent->field != field)
				visit_reference(rewriter, field, key);
			*recent = (struct recent_reference){key, field};
		}
	}
}

static void visit_value(struct rewriter *rewriter, const struct jfr_type *type, struct cursor *in);

/* This and visit_value call each other JFR_MAX_NESTING deep at most. */
// NOLINTNEXTLINE(misc-no-recursion)
static void visit_field(struct rewriter *rewriter, const struct jfr_field *field, struct cursor *in)
{
	size_t count = field->is_array ? jfr_take_count(in) : 1;
	if (field->is_array && rewriter->capture)
		jfr_append_varint(rewriter->out, count);
	const struct jfr_type *type = field->type;
	if (!rewriter->capture && !field->is_pooled && type->field_count &&
	    type->varint_count == type->field_count && type->nesting == 2) {
		collect_references(rewriter, type, count, in);
		return;
	}
	for (; count && !in->failed; count--) {
		if (field->is_pooled)
			visit_reference(rewriter, field, jfr_take_varint(in));
		else if (field->type->form == JFR_FORM_STRUCT)
			visit_value(rewriter, field->type, in);
		else if (field->type->form == JFR_FORM_TEXT)
			visit_text(rewriter, field->user_data & FIELD_KIND, in);
		else
			visit_number(rewriter, field, in);
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
static void visit_value(struct rewriter *rewriter, const struct jfr_type *type, struct cursor *in)
{
	if (rewriter->capture && type->user_data & TYPE_VERBATIM) {
		struct cursor value = *in;
		jfr_skip_value(type, in);
		buffer_append(rewriter->out, value.at, value.left - in->left);
		return;
	}
	for (uint32_t i = 0; i < type->field_count && !in->failed; i++)
		visit_field(rewriter, &type->fields[i], in);
}

static void visit_constant(struct rewriter *rewriter, struct kept_constant kept)
{
	const struct jfr_chunk *chunk = rewriter->chunk;
	const struct jfr_constant *constant = table_row(&chunk->constants, kept.constant);
	struct jfr_type *type = table_row(&chunk->schema.types, kept.type);
	if (!constant || !type)
		return;
	struct cursor in = jfr_chunk_from(chunk, constant->offset);
	if (rewriter->capture)
		jfr_append_varint(rewriter->out, key_for(constant, kept.kind));
	if (kept.kind)
		visit_text(rewriter, kept.kind, &in);
	else if (rewriter->capture && type->user_data & TYPE_VERBATIM)
		buffer_append(rewriter->out, in.at, constant->size);
	else
		visit_field(rewriter,
			    &(struct jfr_field){.type = type, .user_data = STRING_EVENT_TEXT}, &in);
}

/* ---- Chunks ---- */

struct job {
	struct redact_hook *gate;
	struct sink *out;
	struct jfr_stats *stats;

	/* These keep their memory from chunk to chunk. */
	struct buffer pools;
	struct buffer events;
};

static int error_too_many_strings(struct error *err)
{
	return error_set(err, ERROR_LIMIT, "record without the events that have long strings",
			 "a chunk of the JFR recording repeats its strings so often that they "
			 "exceed the limit of %d times its size",
			 REWRITE_MAX_EXPANSION);
}

/* Appends to `events`, unless that is NULL. */
static int visit_events(struct rewriter *rewriter, struct buffer *events, struct error *err)
{
	AUTO_BUFFER struct buffer event = {0};
	rewriter->out = &event;
	const struct jfr_type *type;
	struct cursor rest = jfr_chunk_from(rewriter->chunk, JFR_HEADER_BYTES), body = rest;
	while (!body.failed && (type = jfr_chunk_next(rewriter->chunk, &rest, &body))) {
		if (type->user_data & TYPE_DROPPED)
			continue;
		if (events)
			jfr_append_varint(&event, type->id);
		visit_value(rewriter, type, &body);
		/*
		 * Unread bytes mean that the event may be of another type. Its text could then be
		 * copied as numbers or names.
		 */
		if (body.left)
			cursor_fail(&body);
		if (events)
			jfr_append_event(events, &event);
	}
	rewriter->out = NULL;
	if (strings_exceed_limit(rewriter))
		return error_too_many_strings(err);
	return body.failed ? jfr_error_damaged(err, "an event") : 0;
}

static int collect_strings(struct rewriter *rewriter, struct error *err)
{
	visit_types(rewriter, NULL);
	if (visit_events(rewriter, NULL, err) < 0)
		return -1;

	/* Visiting a constant can add more constants to the list. */
	struct kept_constant *kept;
	for (uint32_t i = 0; (kept = table_row(&rewriter->kept, i)); i++) {
		kept->first_text = rewriter->texts.count;
		visit_constant(rewriter, *kept);
	}
	if (strings_exceed_limit(rewriter))
		return error_too_many_strings(err);
	if (rewriter->kept.overflow)
		return jfr_error_too_many(err, "constants", rewriter->kept.max_rows);
	if (rewriter->texts.overflow)
		return jfr_error_too_many(err, "strings", rewriter->texts.max_rows);
	if (buffer_check(&rewriter->scratch, err) < 0 || buffer_check(&rewriter->swapped, err) < 0)
		return -1;
	return import_check_overflow(&rewriter->raw.model, err);
}

static int by_type(const void *left, const void *right)
{
	const struct kept_constant *a = left, *b = right;
	if (a->type != b->type)
		return a->type < b->type ? -1 : 1;
	return (a->constant > b->constant) - (a->constant < b->constant);
}

static void write_pools(struct rewriter *rewriter, struct buffer *body)
{
	const struct jfr_chunk *chunk = rewriter->chunk;
	struct kept_constant *kept = rewriter->kept.rows;
	uint32_t count = rewriter->kept.count, pools = 0;
	if (count)
		qsort(kept, count, sizeof *kept, by_type);
	for (uint32_t i = 0; i < count; i++)
		pools += !i || kept[i].type != kept[i - 1].type;
	jfr_begin_checkpoint(body, chunk->header.start_ticks, pools);

	rewriter->out = body;
	for (uint32_t i = 0, end = 0; i < count; i++) {
		if (i == end) {
			while (end < count && kept[end].type == kept[i].type)
				end++;
			const struct jfr_type *type = table_row(&chunk->schema.types, kept[i].type);
			jfr_append_varint(body, type->id);
			jfr_append_varint(body, end - i);
		}
		rewriter->next_text = kept[i].first_text;
		visit_constant(rewriter, kept[i]);
	}
}

static int write_chunk(struct rewriter *rewriter, struct job *job, struct error *err)
{
	struct jfr_header header = rewriter->chunk->header;
	AUTO_JFR_TREE struct jfr_tree tree;
	jfr_tree_init(&tree);
	visit_types(rewriter, &tree);
	if (visit_events(rewriter, &job->events, err) < 0)
		return -1;
	write_pools(rewriter, &job->pools);

	/* A unique metadata id stops readers from reusing another chunk's types or constants. */
	AUTO_BUFFER struct buffer preamble = {0};
	jfr_tree_append(&tree, header.start_ticks,
			(header.start_unix_ns + job->stats->chunks) & INT64_MAX, &preamble);
	header.metadata_offset = JFR_HEADER_BYTES;
	header.checkpoint_offset = JFR_HEADER_BYTES + preamble.length;
	jfr_append_event_size(&preamble, job->pools.length);
	header.size = JFR_HEADER_BYTES + preamble.length + job->pools.length + job->events.length;

	AUTO_BUFFER struct buffer start = {0};
	jfr_append_header(&start, &header);
	struct buffer *const parts[] = {&start, &preamble, &job->pools, &job->events};
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (buffer_check(parts[i], err) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (sink_drain(job->out, parts[i], err) < 0)
			return -1;
	return 0;
}

static void update_stats(const struct jfr_chunk *chunk, const struct redaction *redaction,
			 struct jfr_stats *stats)
{
	const struct jfr_type *type;
	for (uint32_t i = 0; (type = table_row(&chunk->schema.types, i)); i++)
		*(type->user_data & TYPE_DROPPED ? &stats->dropped_events : &stats->kept_events) +=
			type->event_count;
	struct redaction sum = *redaction;
	for (size_t kind = 0; kind < STRING_KIND_COUNT; kind++)
		sum.changed[kind] += stats->redaction.changed[kind];
	stats->redaction = sum;
}

static void rewriter_deinit(struct rewriter *rewriter)
{
	buffer_deinit(&rewriter->scratch);
	buffer_deinit(&rewriter->swapped);
	raw_capture_deinit(&rewriter->raw);
	table_deinit(&rewriter->texts);
	table_deinit(&rewriter->kept);
}

static int rewrite_chunk(struct jfr_chunk *chunk, void *context, struct error *err)
{
	struct job *job = context;
	__attribute__((cleanup(rewriter_deinit))) struct rewriter rewriter = {
		.chunk = chunk,
		.texts = table_of(sizeof(string_id), 0, MAX_TEXTS),
		.kept = table_of(sizeof(struct kept_constant), 0, JFR_MAX_CONSTANTS),
	};
	raw_capture_init(&rewriter.raw);
	classify_types(&chunk->schema);

	AUTO_CAPTURE struct capture *capture = NULL;
	if (collect_strings(&rewriter, err) < 0)
		return -1;
	if (job->gate->needs_frames)
		add_method_frames(&rewriter);
	if (job->gate->redact(job->gate, &rewriter.raw, &capture, err) < 0)
		return -1;
	rewriter.capture = capture;
	update_stats(chunk, capture_redaction(capture), job->stats);
	return write_chunk(&rewriter, job, err);
}

int jfr_rewrite(struct source *in, struct redact_hook *gate, struct sink *out,
		struct jfr_stats *stats, struct error *err)
{
	struct job job = {gate, out, stats, {0}, {0}};
	int result = jfr_stream(in, stats, rewrite_chunk, &job, err);
	buffer_deinit(&job.pools);
	buffer_deinit(&job.events);
	return result;
}

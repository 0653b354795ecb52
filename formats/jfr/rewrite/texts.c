/* A recording's text on its way to the gate and back. */
#include <ctype.h>

#include "core/model/java_names.h"
#include "formats/jfr/native_names.h"
#include "formats/jfr/record.h"
#include "formats/jfr/rewrite/rewriter.h"

#define MAX_TEXTS (64U << 20)

void texts_init(struct rewriter *rewriter)
{
	rewriter->texts = table_of(sizeof(string_id), 0, MAX_TEXTS);
}

static const char *swap_separators(struct rewriter *rewriter, struct span text)
{
	buffer_truncate(&rewriter->swapped, 0);
	java_swap_separators(&rewriter->swapped, text.at, span_length(text));
	return buffer_text(&rewriter->swapped);
}

/*
 * Classes are spelt "pkg/Name", but HotSpot writes some hidden ones, and Datadog its exceptions,
 * with dots as the gate wants them. A dot before a digit only leads to a hidden class's address.
 */
static bool has_slashes(uint32_t kind, struct span name)
{
	struct span package = span_take_until(&name, '.');
	return kind == TEXT_DESCRIPTOR || span_find(package, '/') || span_is_empty(name) ||
	       isdigit((unsigned char)*name.at);
}

static string_id intern_string(struct rewriter *rewriter, uint32_t kind, struct span text)
{
	if (kind == STRING_MESSAGE) /* whatever the policy */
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

const char *visit_string(struct rewriter *rewriter, uint32_t kind, struct span text)
{
	if (!rewriter->capture) {
		string_id id = intern_string(rewriter, kind, text);
		table_append(&rewriter->texts, &id);
		return NULL;
	}
	const string_id *id = table_row(&rewriter->texts, rewriter->next_text++);
	const struct string *redacted =
		strings_get(&capture_model(rewriter->capture)->strings, id ? *id : 0);

	/* Readers fail on a descriptor that is none. */
	if (kind == TEXT_DESCRIPTOR && !span_is_empty(text) && !strchr(redacted->text, ')'))
		return "()V";
	return redacted->kind == STRING_CLASS && has_slashes(kind, text)
		       ? swap_separators(rewriter, span_of(redacted->text))
		       : redacted->text;
}

void add_method_frames(struct rewriter *rewriter)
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

#include "policy/document.h"

#include "core/encoding.h"
#include "core/text.h"

static bool ends_a_line(const char *at)
{
	return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

static unsigned line_at(const struct document *document, const char *location)
{
	unsigned line = 1;
	for (const char *at = buffer_text(&document->text); at < location && *at; at++)
		line += ends_a_line(at);
	return line;
}

static void append_location(const struct document *document, unsigned line, struct buffer *out)
{
	buffer_append_text(out, document->name ? "policy " : "the policy");
	text_append_printable(out, document->name ? document->name : "");
	buffer_printf(out, ", line %u", line);
}

static const char *syntax_hint(const json_error_t *problem, struct span before)
{
	if (json_error_code(problem) == json_error_invalid_utf8)
		return "save the file as UTF-8";
	if (span_take_last(&before, "/") || span_take_last(&before, "#"))
		return "JSON has no comments; use the key \"description\"";
	if (span_take_last(&before, "}") || span_take_last(&before, "]"))
		return "JSON allows no comma before a closing bracket";
	if (strstr(problem->text, "escape"))
		return "in JSON, write each backslash twice";
	return "a policy is one JSON object; " SETTINGS_NEXT_STEP;
}

static int refuse_syntax(const struct document *document, json_error_t *problem, struct error *err)
{
	if (json_error_code(problem) == json_error_out_of_memory)
		return error_no_memory(err);
	/* The rest of jansson's message quotes the file, which may be a key given by mistake. */
	char *quotation = strstr(problem->text, " near ");
	if (quotation)
		*quotation = 0;
	struct span before = span_over(buffer_text(&document->text), (size_t)problem->position);
	AUTO_BUFFER struct buffer message = {0};
	append_location(document, line_at(document, before.end), &message);
	buffer_append_text(&message, ": ");
	text_append_printable(&message, problem->text);
	return error_set(err, ERROR_MALFORMED, syntax_hint(problem, before), "%s",
			 buffer_text(&message));
}

int document_parse(struct document *document, const void *bytes, size_t count, struct error *err)
{
	struct buffer *text = &document->text;
	encoding_append_utf8(text, bytes, count);
	if (buffer_check(text, err) < 0)
		return -1;
	json_error_t problem = {0};
	document->root =
		json_loadb(buffer_text(text), text->length, JSON_REJECT_DUPLICATES, &problem);
	if (!document->root)
		return refuse_syntax(document, &problem, err);
	if (json_is_object(document->root))
		return 0;
	error_set(err, ERROR_MALFORMED, SETTINGS_NEXT_STEP, "a policy must be a JSON object");
	return document_prefix_error(document, err);
}

void document_deinit(struct document *document)
{
	json_decref(document->root);
	buffer_deinit(&document->text);
}

const json_t *document_find_key(struct document *document, const char *key)
{
	const char *name;
	json_t *value;
	document->depth = 1;
	document->indices[0] = 0;
	json_object_foreach(document->root, name, value)
	{
		if (strcmp(name, key) == 0)
			return value;
		document->indices[0]++;
	}
	return NULL;
}

/* Returns the string's closing quote. */
static const char *skip_string(const char *at)
{
	for (at++; *at != '"'; at++)
		at += *at == '\\';
	return at;
}

/*
 * Finds the current value in the text. jansson records no positions, but it keeps the order of
 * members, and it has checked that the text is valid JSON.
 */
static const char *locate(const struct document *document)
{
	const char *at = buffer_text(&document->text);
	for (size_t level = 0; level < document->depth; level++) {
		for (; *at && *at != '{' && *at != '['; at++)
			if (*at == '"')
				at = skip_string(at);
		at += *at != 0;
		for (size_t commas = 0, nesting = 0; *at && commas < document->indices[level];
		     at++) {
			if (*at == '"')
				at = skip_string(at);
			nesting += *at == '{' || *at == '[';
			nesting -= *at == '}' || *at == ']';
			commas += *at == ',' && !nesting;
		}
	}
	return at + strspn(at, " \t\r\n");
}

void document_append_location(const struct document *document, struct buffer *out)
{
	append_location(document, line_at(document, locate(document)), out);
}

int document_prefix_error(const struct document *document, struct error *err)
{
	AUTO_BUFFER struct buffer location = {0};
	document_append_location(document, &location);
	return error_prefix(err, "%s", buffer_text(&location));
}

void document_append_path(const struct document *document, const char *path, struct buffer *out)
{
	const char *slash = document->is_file && *path != '/' ? strrchr(document->name, '/') : NULL;
	if (slash)
		buffer_append(out, document->name, (size_t)(slash + 1 - document->name));
	buffer_append_text(out, path);
}

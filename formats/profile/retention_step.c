/*
 * The steps of an imported retention path. Redaction keeps the names of classes and fields, so a
 * text gets those kinds only if it has their syntax.
 */
#include <ctype.h>
#include <stdio.h>

#include "core/model/retention_path.h"
#include "formats/profile/imported.h"

#define OWN_NAME_BYTES 32 /* more than any marker or resource has */

struct own_name {
	char text[OWN_NAME_BYTES];
};

/* Empty if the text is too long. */
static struct own_name own_name_of(struct span text)
{
	struct own_name name = {""};
	if (span_length(text) < sizeof name.text && !span_find(text, 0))
		snprintf(name.text, sizeof name.text, "%.*s", (int)span_length(text), text.at);
	return name;
}

bool imported_is_marker(struct span text)
{
	return span_take(&text, "[") && span_take_last(&text, "]") &&
	       retention_is_marker(own_name_of(text).text);
}

string_id imported_subject(struct model *model, enum profile_kind kind, struct span text)
{
	if (!profile_is_of_resources(kind))
		return model_intern_span(model, STRING_CLASS, text);
	bool is_known = resource_named(own_name_of(text).text) != RESOURCE_KIND_COUNT;
	return model_intern_span(model, is_known ? STRING_TRUSTED : STRING_DUMP_PHRASE, text);
}

/* Only a hidden class has a slash, before its address. */
static bool is_class(struct span name)
{
	while (span_take_last(&name, "[]"))
		;
	struct span address = name, outer = span_take_until(&address, '/');
	return !span_is_empty(outer) && !isdigit((unsigned char)*outer.at) &&
	       span_is_alnum_or(outer, "._$+") &&
	       (span_is_empty(address) ||
		(isdigit((unsigned char)*address.at) && span_is_alnum_or(address, "")));
}

/* In "pkg.Class" the word before the last dot is a package, and in "pkg.Class.field" it is not. */
static bool ends_with_a_class(struct span name)
{
	const char *dot = span_find_last(name, '.');
	const char *simple = dot ? dot + 1 : name.at;
	return simple < name.end && (isupper((unsigned char)*simple) || span_find(name, '$'));
}

struct frame imported_retention_step(struct model *model, struct span text)
{
	struct span name = text;
	if (imported_is_marker(text))
		return (struct frame){
			.kind = FRAME_MARKER,
			.name = model_intern_span(model, STRING_TRUSTED,
						  (struct span){text.at + 1, text.end - 1})};
	enum frame_kind kind = span_take(&name, "static ") ? FRAME_STATIC_FIELD
			       : span_take(&name, "and ")  ? FRAME_OTHER_FIELD
							   : FRAME_FIELD;
	const char *dot = span_find_last(name, '.');
	struct span owner = {name.at, dot ? dot : name.at},
		    field = {dot ? dot + 1 : name.end, name.end};
	if (is_class(owner) && !span_is_empty(field) && span_is_alnum_or(field, "_$<>") &&
	    (kind != FRAME_FIELD || ends_with_a_class(owner)))
		return (struct frame){kind, model_intern_span(model, STRING_CLASS, owner),
				      .name = model_intern_span(model, STRING_METHOD, field)};
	if (is_class(text))
		return (struct frame){FRAME_ELEMENT,
				      .class_name = model_intern_span(model, STRING_CLASS, text)};
	return (struct frame){.kind = FRAME_MARKER,
			      .name = model_intern_span(model, STRING_EVENT_TEXT, text)};
}

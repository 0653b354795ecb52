/*
 * The allow-list for redacting JFR: the known types, and the kind of text in each of their fields.
 */
#ifndef JDIAG_FORMATS_JFR_ALLOWLIST_H
#define JDIAG_FORMATS_JFR_ALLOWLIST_H

#include "core/model/strings.h"
#include "core/span.h"

enum type_action {
	JFR_TYPE_UNLISTED, /* kept, but text becomes pseudonyms and large numbers zero */
	JFR_TYPE_LISTED,
	JFR_TYPE_DROPPED,
};

/* Kinds of text that must be inspected before they get a string_kind. */
enum {
	TEXT_DESCRIPTOR = STRING_KIND_COUNT, /* of a method */
	TEXT_SETTING,
	TEXT_BANNER, /* a JVM's version, followed by who built it */
	TEXT_KIND_COUNT,
};

struct jfr_allowlist_entry {
	enum type_action action;
	bool keeps_numbers;
	const char *fields;
};

struct jfr_allowlist_entry jfr_allowlist_find(const char *name);

/* A string_kind or one of those above; STRING_EVENT_TEXT for a field that is not listed. */
uint32_t jfr_allowlist_text_kind(const struct jfr_allowlist_entry *type, const char *field);

bool jfr_allowlist_keeps_number(const struct jfr_allowlist_entry *type, const char *field);

/* Whether a setting's name or value is a known word, or a round number with an optional unit. */
bool jfr_allowlist_has_setting(struct span text);

#endif

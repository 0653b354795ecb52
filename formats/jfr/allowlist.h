/* The allow-list: which types are known, and what kind of text each of their fields holds. */
#ifndef JDIAG_FORMATS_JFR_ALLOWLIST_H
#define JDIAG_FORMATS_JFR_ALLOWLIST_H

#include "core/model/strings.h"
#include "core/span.h"

enum type_action {
	JFR_TYPE_UNLISTED, /* kept, with pseudonyms for its text and without its large numbers */
	JFR_TYPE_LISTED,
	JFR_TYPE_DROPPED,
};

/* Kinds of text that need a look before they are given a string_kind. */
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

/* Whether a setting's name or value is a fixed word, or a round amount. */
bool jfr_allowlist_has_setting(struct span text);

#endif

/*
 * The types that a chunk's metadata declares. All parsing follows these types, and no layout is
 * built in. A schema that was read successfully has no type that contains itself, and every value
 * is at least one byte long.
 */
#ifndef JDIAG_FORMATS_JFR_SCHEMA_H
#define JDIAG_FORMATS_JFR_SCHEMA_H

#include "formats/jfr/metadata_tree.h"

#define JFR_MAX_TYPES 65535
#define JFR_MAX_NESTING 8 /* of values within values; references to constants do not count */

#define JFR_TYPE_CACHE_SLOTS 512

enum jfr_form {
	JFR_FORM_STRUCT,
	JFR_FORM_BYTE, /* a boolean too */
	JFR_FORM_VARINT,
	JFR_FORM_CHAR,
	JFR_FORM_FLOAT,
	JFR_FORM_DOUBLE,
	JFR_FORM_TEXT,
};

/* Each `user_data` starts as 0, and is free for the caller's use. */
struct jfr_field {
	const char *name;
	struct jfr_type *type;
	bool is_pooled; /* it holds the key of a constant */
	bool is_array;
	uint32_t element; /* in the tree */
	uint32_t user_data;
};

struct jfr_type {
	uint64_t id;
	const char *name;
	enum jfr_form form;
	uint32_t index; /* among the types */
	uint32_t element;
	struct jfr_field *fields;
	uint32_t field_count;
	uint32_t varint_count; /* if a value consists only of varints, how many; else 0 */
	uint32_t nesting;
	uint64_t event_count;
	uint32_t user_data;
};

struct jfr_schema {
	struct jfr_tree tree;
	struct table types; /* by id */
	struct table fields;
	struct jfr_type *cache[JFR_TYPE_CACHE_SLOTS]; /* indexed by the low bits of the id */
	struct jfr_type *string;		      /* NULL if there is none */
};

/*
 * Reads the body of a metadata event. jfr_schema_deinit accepts a zeroed schema, and one whose init
 * failed.
 */
int jfr_schema_init(struct jfr_schema *schema, struct cursor body, struct error *err);
void jfr_schema_deinit(struct jfr_schema *schema);

/* These return NULL if there is none. */
struct jfr_type *jfr_schema_find(const struct jfr_schema *schema, uint64_t id);
struct jfr_type *jfr_schema_named(const struct jfr_schema *schema, const char *name);

/* The type whose id is in this attribute of an element. */
struct jfr_type *jfr_schema_referred(const struct jfr_schema *schema, uint32_t element,
				     const char *key);

void jfr_skip_value(const struct jfr_type *type, struct cursor *in);
void jfr_skip_field(const struct jfr_field *field, struct cursor *in);

/* These fill `err` and return -1. `what` is like "its metadata". */
int jfr_error_damaged(struct error *err, const char *what);
int jfr_error_too_many(struct error *err, const char *things, uint32_t limit);

#endif

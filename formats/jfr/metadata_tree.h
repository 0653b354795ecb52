/*
 * A chunk's metadata as it is stored: a tree of named elements with attributes, like XML without
 * text. Elements are in document order, so each comes after its parent. See schema.h for what they
 * mean.
 */
#ifndef JDIAG_FORMATS_JFR_METADATA_TREE_H
#define JDIAG_FORMATS_JFR_METADATA_TREE_H

#include "core/model/strings.h"
#include "formats/jfr/wire.h"

#define JFR_MAX_ELEMENTS (1U << 20) /* also of attributes, and of their strings */

#define AUTO_JFR_TREE __attribute__((cleanup(jfr_tree_deinit)))

struct jfr_element {
	string_id name;
	uint32_t parent; /* TABLE_NONE for the root */
	uint32_t child_count;
	uint32_t first_attribute;
	uint32_t attribute_count;
};

struct jfr_attribute {
	string_id key;
	string_id value;
};

struct jfr_tree {
	struct strings texts;
	struct table elements;
	struct table attributes;
};

void jfr_tree_init(struct jfr_tree *tree);
void jfr_tree_deinit(struct jfr_tree *tree);

/* Reads the body of a metadata event into an empty tree. Fails the cursor if it cannot. */
void jfr_tree_take(struct jfr_tree *tree, struct cursor *in);

/* Whether something did not fit. */
bool jfr_tree_has_overflowed(const struct jfr_tree *tree);

bool jfr_tree_is(const struct jfr_tree *tree, uint32_t element, const char *name);

/* "" if the element has no such attribute. */
const char *jfr_tree_get(const struct jfr_tree *tree, uint32_t element, const char *key);

/* Adds an element, in document order, and returns it. */
uint32_t jfr_tree_add(struct jfr_tree *tree, uint32_t parent, const char *name);

/* These add an attribute to the newest element. An empty value adds nothing. */
void jfr_tree_set(struct jfr_tree *tree, const char *key, const char *value);
void jfr_tree_set_number(struct jfr_tree *tree, const char *key, uint64_t value);

/* Adds an element of another tree, with its attributes and without its children. */
uint32_t jfr_tree_copy(struct jfr_tree *tree, uint32_t parent, const struct jfr_tree *from,
		       uint32_t element);

/*
 * Appends the metadata event. JFR readers assume that chunks with the same `id` have the same
 * metadata.
 */
void jfr_tree_append(const struct jfr_tree *tree, uint64_t ticks, uint64_t id, struct buffer *out);

#endif

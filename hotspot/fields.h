/* Reads the list of the fields that one class declares, from its InstanceKlass. */
#ifndef JDIAG_HOTSPOT_FIELDS_H
#define JDIAG_HOTSPOT_FIELDS_H

#include "hotspot/metadata.h"

#define AUTO_FIELD_LIST __attribute__((cleanup(field_list_deinit)))

struct field_list {
	const struct hotspot *vm;
	uint64_t pool;
	uint8_t *bytes;
	struct cursor rest;
	uint64_t index, declared,
		count; /* the fields that HotSpot injects follow the declared ones */

	/* The current field. A static field's offset is in the class's mirror. */
	uint64_t offset;
	bool is_static;
	bool is_flat; /* a value object's fields are stored in its place */
	uint64_t name_index, signature_index;
};

/* A class that cannot be read has no fields. */
void field_list_init(struct field_list *list, const struct hotspot *vm, uint64_t class);
void field_list_deinit(struct field_list *list);

/* Moves to the first or next field. Returns false at the end. */
bool field_list_next(struct field_list *list);

/* The current field's name, or its type such as "I" or "Ljava/lang/String;". 0 on failure. */
size_t field_list_name(const struct field_list *list, char text[SYMBOL_MAX_BYTES]);
size_t field_list_signature(const struct field_list *list, char text[SYMBOL_MAX_BYTES]);

#endif

/* A growing list of strings, such as the values of a repeatable option. It borrows the strings. */
#ifndef JDIAG_CORE_TEXT_LIST_H
#define JDIAG_CORE_TEXT_LIST_H

#include <stddef.h>

#include "core/error.h"

/* A zeroed one is empty. */
struct text_list {
	const char **words;
	size_t count;
};

int text_list_append(struct text_list *list, const char *word, struct error *err);
void text_list_deinit(struct text_list *list);

#endif

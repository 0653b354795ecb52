#include "core/text_list.h"

int text_list_append(struct text_list *list, const char *word, struct error *err)
{
	const char **words = reallocarray(list->words, list->count + 1, sizeof *words);
	if (!words)
		return error_no_memory(err);
	words[list->count++] = word;
	list->words = words;
	return 0;
}

void text_list_deinit(struct text_list *list)
{
	free(list->words);
	*list = (struct text_list){0};
}

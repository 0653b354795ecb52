#include "analysis/diff/stable_names.h"

#include <ctype.h>
#include <string.h>

#include "core/generated_names.h"
#include "core/model/strings.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"

/* Synthetic methods, which the compiler numbers in source order. */
static const char *const numbered[] = {"lambda", "$anonfun$", "access$", "CGLIB$"};

static size_t unnumbered_length(const char *method)
{
	size_t length = strlen(method), end = length;
	while (end && isdigit((unsigned char)method[end - 1]))
		end--;
	if (end == length || !end || !strchr("$-", method[end - 1]))
		return length;
	for (size_t i = 0; i < COUNT_OF(numbered); i++)
		if (strstr(method, numbered[i]))
			return end - 1;
	return length;
}

static void append_unnumbered(struct buffer *out, const char *name)
{
	const char *method = strrchr(name, '.');
	method = method ? method : name;
	generated_names_append_class(out, span_over(name, (size_t)(method - name)));
	buffer_append(out, method, unnumbered_length(method));
}

/* Each capture has its own pseudonym key, so pseudonyms cannot be compared and are removed. */
void stable_name_append(struct buffer *out, const char *name)
{
	AUTO_BUFFER struct buffer plain = {0};
	for (const char *at; (at = strstr(name, PSEUDONYM_PREFIX));) {
		at += strlen(PSEUDONYM_PREFIX);
		buffer_append(&plain, name, (size_t)(at - name));
		name = at + (strspn(at, LOWER) >= PSEUDONYM_LETTERS ? PSEUDONYM_LETTERS : 0);
	}
	buffer_append_text(&plain, name);
	append_unnumbered(out, buffer_text(&plain));
}

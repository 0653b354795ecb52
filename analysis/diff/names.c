#include "analysis/diff/names.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "core/model/strings.h"
#include "core/text.h"

#define PSEUDONYM_LETTERS 8

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define WORD DIGITS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* What generators put in a class's name, and the characters of the serial number that follows. */
static const struct {
	const char *mark;
	const char *serial;
} generators[] = {
	{"$Proxy", DIGITS},	    {"jdk.proxy", DIGITS},
	{"MethodAccessor", DIGITS}, {"ConstructorAccessor", DIGITS},
	{"CGLIB$$", HEX},	    {"Guice$$", HEX},
	{"$HibernateProxy$", WORD}, {"$ByteBuddy$", WORD},
	{"$MockitoMock$", WORD},    {"$auxiliary$", WORD},
	{"_$$_jvst", HEX "_"},	    {"$$Lambda", DIGITS "$"},
};

/* Methods that a compiler numbers in the order of the source. */
static const char *const numbered[] = {"lambda", "$anonfun$", "access$", "CGLIB$"};

/* The address of a hidden class: "/0x00007f...", or "/123456" up to JDK 14. */
static size_t address_length(const char *at)
{
	if (*at && strchr("/.+", *at) && text_starts_with(at + 1, "0x"))
		return 3 + strspn(at + 3, HEX);
	return *at == '/' && isdigit((unsigned char)at[1]) ? 1 + strspn(at + 1, DIGITS) : 0;
}

static void append_class(struct buffer *out, const char *at, const char *end)
{
	while (at < end) {
		size_t skipped = address_length(at), kept = !skipped;
		for (size_t i = 0; i < COUNT_OF(generators); i++) {
			if (*at != *generators[i].mark || !text_starts_with(at, generators[i].mark))
				continue;
			kept = MIN(strlen(generators[i].mark), (size_t)(end - at));
			skipped = strspn(at + kept, generators[i].serial);
		}
		buffer_append(out, at, kept);
		at += kept + skipped;
	}
}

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
	append_class(out, name, method);
	buffer_append(out, method, unnumbered_length(method));
}

/* Each capture has a key of its own, so its pseudonyms say nothing about another's. */
void names_append_stable(struct buffer *out, const char *name)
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

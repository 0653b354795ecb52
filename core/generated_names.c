#include "core/generated_names.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "core/text.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define WORD DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The text that each generator puts in a class name, and the characters of the serial after it. */
static const struct {
	const char *marker;
	const char *serial;
} generators[] = {
	{"$Proxy", DIGITS},	    {"jdk.proxy", DIGITS},
	{"MethodAccessor", DIGITS}, {"ConstructorAccessor", DIGITS},
	{"CGLIB$$", HEX},	    {"Guice$$", HEX},
	{"$HibernateProxy$", WORD}, {"$ByteBuddy$", WORD},
	{"$MockitoMock$", WORD},    {"$auxiliary$", WORD},
	{"_$$_jvst", HEX "_"},	    {"$$Lambda", DIGITS "$"},
};

/* The address of a hidden class: "/0x00007f...", or "/123456" up to JDK 14. */
static size_t address_length(const char *at)
{
	if (*at && strchr("/.+", *at) && text_starts_with(at + 1, "0x"))
		return 3 + strspn(at + 3, HEX);
	return *at == '/' && isdigit((unsigned char)at[1]) ? 1 + strspn(at + 1, DIGITS) : 0;
}

void generated_names_append_class(struct buffer *out, struct span name)
{
	for (const char *at = name.at, *end = name.end; at < end;) {
		size_t skipped = address_length(at), kept = !skipped;
		for (size_t i = 0; i < COUNT_OF(generators); i++) {
			if (*at != *generators[i].marker ||
			    !text_starts_with(at, generators[i].marker))
				continue;
			kept = MIN(strlen(generators[i].marker), (size_t)(end - at));
			skipped = strspn(at + kept, generators[i].serial);
		}
		buffer_append(out, at, kept);
		at += kept + skipped;
	}
}

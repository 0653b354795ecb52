#include "hotspot/java_version.h"

#include <stdio.h>

#include "core/text.h"

/* Consumes `separator` and a number. Returns 0 if the text does not continue with them. */
static int take_part(const char **at, char separator)
{
	uint64_t number;
	const char *digits = *at + (separator != 0);
	if ((separator && **at != separator) || !text_take_number(&digits, 10, &number) ||
	    number > 9999)
		return 0;
	*at = digits;
	return (int)number;
}

struct java_version java_version_parse(const char *vm_version)
{
	const char *at = vm_version;
	int first = take_part(&at, 0);
	bool has_second = *at == '.';
	int second = take_part(&at, '.');

	/* Up to Java 8, HotSpot had its own two-part version numbers. HotSpot 25 is Java 8. */
	if (has_second && second && *at != '.')
		return first == 25 ? (struct java_version){8, second} : (struct java_version){7, 0};
	return (struct java_version){first, first ? take_part(&at, '.') : 0};
}

char *java_version_format(struct java_version version, char text[JAVA_VERSION_TEXT_BYTES])
{
	if (version.major <= 8)
		snprintf(text, JAVA_VERSION_TEXT_BYTES, "1.%d.0_%d", version.major, version.update);
	else if (version.update)
		snprintf(text, JAVA_VERSION_TEXT_BYTES, "%d.0.%d", version.major, version.update);
	else
		snprintf(text, JAVA_VERSION_TEXT_BYTES, "%d", version.major);
	return text;
}

static bool is_before(struct java_version a, struct java_version b)
{
	return a.major < b.major || (a.major == b.major && a.update < b.update);
}

bool java_version_is_within(struct java_version version, struct java_version first,
			    struct java_version last)
{
	return !is_before(version, first) && !is_before(last, version);
}

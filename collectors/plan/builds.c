#include "collectors/plan/builds.h"

#include <limits.h>
#include <stdio.h>

#include "core/text.h"

#define ANY INT_MAX
#define FALSE_TIMEOUT "a signal can make accept() time out (JDK-8237858)"
#define ZOMBIE "it can abort the JVM on a method that is being discarded"

/* Each row covers `first` to `last`. Where the fix's release is not certain, the row is wider. */
static const struct {
	enum defect defect;
	struct java_version first, last;
	const char *reason;
} defects[] = {
	{DEFECT_AGCT, {0, 0}, {0, ANY}, "the JVM's version is not known"},
	{DEFECT_AGCT, {1, 0}, {8, 351}, ZOMBIE " (JDK-8283849)"},
	{DEFECT_AGCT, {9, 0}, {11, 16}, ZOMBIE " (JDK-8283849)"},
	{DEFECT_AGCT, {11, 17}, {11, ANY}, ZOMBIE " (JDK-8352649)"},
	{DEFECT_AGCT, {12, 0}, {17, 4}, ZOMBIE " (JDK-8283849)"},
	{DEFECT_AGCT, {17, 5}, {17, 8}, "it can crash on an interpreted frame (JDK-8313796)"},
	{DEFECT_AGCT, {17, 9}, {17, 15}, ZOMBIE " (JDK-8352649)"},
	{DEFECT_AGCT, {18, 0}, {21, 0}, "it can crash on an interpreted frame (JDK-8313796)"},
	{DEFECT_AGCT,
	 {JAVA_NEWEST_TESTED + 1, 0},
	 {ANY, ANY},
	 "it has not been tested on this JDK"},

	{DEFECT_SOCKETS, {0, 0}, {0, ANY}, "the JVM's version is not known"},
	{DEFECT_SOCKETS, {10, 0}, {11, 29}, FALSE_TIMEOUT},
	{DEFECT_SOCKETS, {12, 0}, {14, ANY}, FALSE_TIMEOUT},
};

/* 0 if the text does not go on with `separator` and a number. */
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

	/* Up to Java 8, HotSpot had versions of its own, of two numbers: 25 went with Java 8. */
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

const char *builds_defect(struct java_version version, enum defect defect)
{
	for (size_t i = 0; i < COUNT_OF(defects); i++)
		if (defects[i].defect == defect && !is_before(version, defects[i].first) &&
		    !is_before(defects[i].last, version))
			return defects[i].reason;
	return NULL;
}

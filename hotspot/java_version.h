/* Parses, formats and compares Java versions, including the update number. */
#ifndef JDIAG_HOTSPOT_JAVA_VERSION_H
#define JDIAG_HOTSPOT_JAVA_VERSION_H

#include <stdbool.h>

#define JAVA_VERSION_ANY 99999 /* as the upper end of a range */
#define JAVA_VERSION_TEXT_BYTES 32

/* 17.0.15 is {17, 15}, and 8u472 is {8, 472}. `major` is 0 if the version is not known. */
struct java_version {
	int major;
	int update;
};

/* From java.vm.version: "21.0.10+7-LTS", or "25.472-b08" for 8u472. */
struct java_version java_version_parse(const char *vm_version);

/* "21.0.10" or "1.8.0_472". */
char *java_version_format(struct java_version version, char text[JAVA_VERSION_TEXT_BYTES]);

bool java_version_is_within(struct java_version version, struct java_version first,
			    struct java_version last);

#endif

/* The table of JVM builds: what a version of HotSpot can do, and what it gets wrong. */
#ifndef JDIAG_COLLECTORS_PLAN_BUILDS_H
#define JDIAG_COLLECTORS_PLAN_BUILDS_H

#include <stdbool.h>

#define JAVA_OLDEST_SUPPORTED 8
#define JAVA_NEWEST_TESTED 25
#define JAVA_VERSION_TEXT_BYTES 32

/* 17.0.15 is {17, 15}, and 8u472 is {8, 472}. A `major` of 0 is not known. */
struct java_version {
	int major;
	int update;
};

enum defect {
	DEFECT_AGCT,	/* AsyncGetCallTrace can bring the JVM down */
	DEFECT_SOCKETS, /* a signal can make a socket call time out wrongly */
};

/* From java.vm.version: "21.0.10+7-LTS", or "25.472-b08" for 8u472. */
struct java_version java_version_parse(const char *vm_version);

/* "21.0.10" or "1.8.0_472". */
char *java_version_format(struct java_version version, char text[JAVA_VERSION_TEXT_BYTES]);

/* Why this build cannot be trusted in that respect, or NULL if it can. */
const char *builds_defect(struct java_version version, enum defect defect);

#endif

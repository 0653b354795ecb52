/*
 * Parses the banner: the lines before a dump's threads, which give the time and the JVM's version.
 * Lines must be trimmed.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_BANNER_H
#define JDIAG_FORMATS_THREADDUMP_BANNER_H

#include "core/buffer.h"
#include "core/span.h"

/* Times are in seconds since 1970, and are read as UTC whatever their zone. */

/* "2027-01-14 09:30:00" */
bool banner_parse_stamp(struct span line, int64_t *seconds);

/* "2027-01-14T09:30:00.439828Z" */
bool banner_parse_instant(struct span text, int64_t *seconds);

/* A time in the line before a dump that has no time stamp, such as the output of date(1). */
bool banner_parse_announcement(struct span line, int64_t *seconds);

/*
 * Finds a banner, which can follow other text in its line, and returns its description of the JVM.
 * Sets `seconds` only if the banner contains a time.
 */
bool banner_find(struct span line, struct span *description, int64_t *seconds);

/* Whether a dump of any dialect may begin with this line. */
bool banner_begins_dump(struct span line);

/* Appends "1.8.0_202" or "21.0.10" for a banner's description, or nothing if it has no version. */
void banner_append_java_version(struct span description, struct buffer *out);

#endif

/* Reads the clocks, and parses and formats times and durations. Every value is in nanoseconds. */
#ifndef JDIAG_CORE_CLOCK_H
#define JDIAG_CORE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_DAY (86400 * NS_PER_SECOND)

#define CLOCK_TEXT_BYTES 32

int64_t clock_monotonic_ns(void);
int64_t clock_unix_ns(void);
int64_t clock_own_cpu_ns(void);

/* A pseudo-random duration in [0, bound_ns), derived from a clock reading. */
int64_t clock_jitter_ns(int64_t now_ns, int64_t bound_ns);

/* Writes "2027-01-14T09:30:00Z" and returns `text`. */
char *clock_format_utc(int64_t unix_ns, char text[CLOCK_TEXT_BYTES]);

/* Accepts exactly that form, for the years 1970 to 2261. */
bool clock_parse_utc(const char *text, int64_t *unix_ns);

/*
 * Accepts "500ms", "1.5s", "1h30m", "7d", "250us", or a bare number of seconds; 100 years at most.
 */
bool clock_parse_duration(const char *text, int64_t *duration_ns);

/* Writes a duration that clock_parse_duration accepts, and returns `text`. */
char *clock_format_duration(int64_t duration_ns, char text[CLOCK_TEXT_BYTES]);

#endif

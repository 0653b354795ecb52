/* Formats numbers for people. Each result is returned by value: use format_count(n).text. */
#ifndef JDIAG_CORE_FORMAT_H
#define JDIAG_CORE_FORMAT_H

#include <stdint.h>

struct formatted {
	char text[64];
};

struct formatted format_count(uint64_t count);			  /* "48,000" */
struct formatted format_plural(uint64_t count, const char *noun); /* "1 thread", "2 threads" */
struct formatted format_time(double ns);		    /* "250 us", "12.5 ms", "30.0 s" */
struct formatted format_age(int64_t ns);		    /* "42s", "5m07s", "3h20m", "12d04h" */
struct formatted format_bytes(double bytes);		    /* "512 B", "2.10 MB": powers of 1000 */
struct formatted format_percent(double part, double whole); /* "94.2%", "<0.1%", "0%" */

#endif

#include "core/size.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char units[] = "kmg";

bool size_parse(const char *text, int64_t *bytes)
{
	if (!isdigit((unsigned char)*text))
		return false;
	char *rest;
	*bytes = strtoll(text, &rest, 10);
	const char *unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
	if (unit) {
		int64_t factor = INT64_C(1024) << (10 * (unit - units));
		if (__builtin_mul_overflow(*bytes, factor, bytes))
			*bytes = INT64_MAX;
		rest++;
	}
	return !*rest || strcasecmp(rest, "b") == 0 || (unit && strcasecmp(rest, "ib") == 0);
}

char *size_format(int64_t bytes, char text[CLOCK_TEXT_BYTES])
{
	size_t unit = 0;
	for (; unit < strlen(units) && bytes % 1024 == 0; unit++)
		bytes /= 1024;
	snprintf(text, CLOCK_TEXT_BYTES, "%" PRId64 "%.1s", bytes, unit ? &units[unit - 1] : "");
	return text;
}

#include "core/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/cleanup.h"
#include "core/table.h"

#define DURATION_MAX_NS (36525 * NS_PER_DAY)

static const struct {
	const char *name;
	int64_t ns;
} units[] = {
	{"d", NS_PER_DAY},
	{"h", 3600 * NS_PER_SECOND},
	{"m", 60 * NS_PER_SECOND},
	{"s", NS_PER_SECOND},
	{"ms", NS_PER_MS},
	{"us", NS_PER_US},
	{"ns", 1},
};

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_unix_ns(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t clock_own_cpu_ns(void)
{
	return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t clock_jitter_ns(int64_t now_ns, int64_t bound_ns)
{
	return (int64_t)(table_hash(&now_ns, sizeof now_ns) % (uint64_t)bound_ns);
}

char *clock_format_utc(int64_t unix_ns, char text[CLOCK_TEXT_BYTES])
{
	time_t seconds = unix_ns / NS_PER_SECOND;
	struct tm fields;
	strftime(text, CLOCK_TEXT_BYTES, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &fields));
	return text;
}

bool clock_parse_utc(const char *text, int64_t *unix_ns)
{
	struct tm fields = {0};
	if (!strptime(text, "%Y-%m-%dT%H:%M:%SZ", &fields) || fields.tm_year < 70 ||
	    fields.tm_year > 361)
		return false;
	*unix_ns = timegm(&fields) * NS_PER_SECOND;

	/* strptime also accepts extra spaces, short fields and 31 February. */
	char canonical[CLOCK_TEXT_BYTES];
	return strcmp(clock_format_utc(*unix_ns, canonical), text) == 0;
}

static int64_t unit_named(const char *name, size_t length)
{
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (strlen(units[i].name) == length && memcmp(units[i].name, name, length) == 0)
			return units[i].ns;
	return 0;
}

bool clock_parse_duration(const char *text, int64_t *duration_ns)
{
	long double total = 0;
	int64_t previous_unit = INT64_MAX;
	const char *at = text;
	do {
		char number[24] = "", *end;
		size_t digits = strspn(at, "0123456789.");
		if (!digits || digits >= sizeof number)
			return false;
		long double amount = strtold(memcpy(number, at, digits), &end);
		size_t letters = strcspn(at + digits, "0123456789.");
		bool bare = at == text && !at[digits];
		int64_t unit = bare ? NS_PER_SECOND : unit_named(at + digits, letters);
		if (*end || !unit || unit >= previous_unit)
			return false;
		total += amount * (long double)unit;
		previous_unit = unit;
		at += digits + letters;
	} while (*at);

	if (total > (long double)DURATION_MAX_NS)
		return false;
	*duration_ns = (int64_t)(total + 0.5L);
	return true;
}

char *clock_format_duration(int64_t duration_ns, char text[CLOCK_TEXT_BYTES])
{
	size_t i = 0;
	while (duration_ns ? duration_ns % units[i].ns : units[i].ns != NS_PER_SECOND)
		i++;
	snprintf(text, CLOCK_TEXT_BYTES, "%" PRId64 "%s", duration_ns / units[i].ns, units[i].name);
	return text;
}

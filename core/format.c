#include "core/format.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/cleanup.h"
#include "core/clock.h"

struct formatted format_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
	struct formatted result = {0};
	for (int i = 0, used = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			result.text[used++] = ',';
		result.text[used++] = digits[i];
	}
	return result;
}

struct formatted format_plural(uint64_t count, const char *noun)
{
	struct formatted result;
	snprintf(result.text, sizeof result.text, "%.26s %s%s", format_count(count).text, noun,
		 count == 1 ? "" : "s");
	return result;
}

/* Three significant digits, in the largest unit that leaves a whole part. */
static struct formatted scaled(double amount, const char *const *units, size_t unit_count)
{
	size_t unit = 0;
	for (; amount >= 999.5 && unit + 1 < unit_count; unit++)
		amount /= 1000;
	int decimals = unit ? (amount < 99.95) + (amount < 9.995) : 0;
	struct formatted result;
	snprintf(result.text, sizeof result.text, "%.*f %s", decimals, amount, units[unit]);
	return result;
}

struct formatted format_time(double ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	return scaled(ns, units, COUNT_OF(units));
}

struct formatted format_age(int64_t ns)
{
	int seconds = ns > 0 ? (int)(ns / NS_PER_SECOND % INT32_MAX) : 0;
	int minutes = seconds / 60, hours = minutes / 60;
	struct formatted result;
	if (hours >= 24)
		snprintf(result.text, sizeof result.text, "%dd%02dh", hours / 24, hours % 24);
	else if (hours)
		snprintf(result.text, sizeof result.text, "%dh%02dm", hours, minutes % 60);
	else if (minutes)
		snprintf(result.text, sizeof result.text, "%dm%02ds", minutes, seconds % 60);
	else
		snprintf(result.text, sizeof result.text, "%ds", seconds);
	return result;
}

struct formatted format_bytes(double bytes)
{
	static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
	return scaled(bytes, units, COUNT_OF(units));
}

struct formatted format_percent(double part, double whole)
{
	if (part <= 0 || whole <= 0)
		return (struct formatted){"0%"};
	double percent = 100 * part / whole;
	if (percent < 0.05)
		return (struct formatted){"<0.1%"};
	struct formatted result;
	snprintf(result.text, sizeof result.text, "%.1f%%", percent);
	return result;
}

#include "analysis/finding.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

const char *finding_intern(struct strings *texts, const char *text)
{
	return strings_get(texts, strings_intern(texts, STRING_MESSAGE, text, strlen(text)))->text;
}

const char *finding_vformat(struct strings *texts, const char *format, va_list arguments)
{
	char text[STRING_MAX_BYTES];
	vsnprintf(text, sizeof text, format, arguments);
	return finding_intern(texts, text);
}

const char *finding_format(struct strings *texts, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = finding_vformat(texts, format, arguments);
	va_end(arguments);
	return text;
}

struct finding finding_copy(const struct finding *finding, struct strings *texts)
{
	struct finding copy = *finding;
	copy.title = finding_intern(texts, copy.title);
	copy.next = finding_intern(texts, copy.next);
	for (size_t i = 0; i < copy.cause_count; i++)
		copy.causes[i] = finding_intern(texts, copy.causes[i]);
	for (size_t i = 0; i < copy.evidence_count; i++)
		copy.evidence[i] = finding_intern(texts, copy.evidence[i]);
	return copy;
}

void finding_prepend_evidence(struct finding *finding, const char *evidence)
{
	finding->evidence_count += finding->evidence_count < FINDING_MAX_EVIDENCE;
	for (size_t i = finding->evidence_count; --i > 0;)
		finding->evidence[i] = finding->evidence[i - 1];
	finding->evidence[0] = evidence;
}

void finding_append_evidence(struct finding *finding, const char *evidence)
{
	if (finding->evidence_count < FINDING_MAX_EVIDENCE)
		finding->evidence[finding->evidence_count++] = evidence;
}

void finding_add_site(struct finding *finding, method_id site)
{
	for (size_t i = 0; i < finding->site_count; i++)
		if (finding->sites[i] == site)
			return;
	if (site && finding->site_count < FINDING_MAX_SITES)
		finding->sites[finding->site_count++] = site;
}

/* The wider side of the Wilson score interval, which is also valid near 0 and 1. */
double finding_margin(double share, uint64_t observations)
{
	double n = (double)MAX(observations, 1), z2 = Z_95 * Z_95;
	double centre = (share + z2 / (2 * n)) / (1 + z2 / n);
	double half = Z_95 * sqrt(share * (1 - share) / n + z2 / (4 * n * n)) / (1 + z2 / n);
	return half + fabs(centre - share);
}

/*
 * jdiag, with an analysis that goes wrong. VERDICT_FAULT and PAGE_FAULT can each be "error",
 * "crash", "hang" or "slow". The linker sends the calls here.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "report/page/page.h"

int real_verdict(struct verdict *verdict, const struct view *view, const struct roles *roles,
		 struct error *err) __asm__("__real_verdict_init");
int faulty_verdict(struct verdict *verdict, const struct view *view, const struct roles *roles,
		   struct error *err) __asm__("__wrap_verdict_init");
int real_page(const struct verdict *verdict, const struct page_style *style, struct buffer *out,
	      struct error *err) __asm__("__real_report_append_page");
int faulty_page(const struct verdict *verdict, const struct page_style *style, struct buffer *out,
		struct error *err) __asm__("__wrap_report_append_page");

#define SLOW_SECONDS 6

static bool fails(const char *variable)
{
	const char *fault = getenv(variable);
	if (fault && strcmp(fault, "slow") == 0)
		return sleep(SLOW_SECONDS);
	if (fault && strcmp(fault, "crash") == 0)
		raise(SIGSEGV);
	if (fault && strcmp(fault, "hang") == 0) {
		fputs("hanging\n", stderr);
		for (;;)
			pause();
	}
	return fault;
}

int faulty_verdict(struct verdict *verdict, const struct view *view, const struct roles *roles,
		   struct error *err)
{
	return fails("VERDICT_FAULT") ? error_no_memory(err)
				      : real_verdict(verdict, view, roles, err);
}

int faulty_page(const struct verdict *verdict, const struct page_style *style, struct buffer *out,
		struct error *err)
{
	return fails("PAGE_FAULT") ? error_no_memory(err) : real_page(verdict, style, out, err);
}

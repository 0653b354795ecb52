#include "report/text/waits_text.h"

#include <stdio.h>

#include "report/text/paragraph.h"

#define ROWS_ALONE 10
#define ROWS_AMONG_OTHERS 5
#define ROW_LEAD "  %9s %8s %8s %8s %7s  "

static struct formatted with_sign(const char *sign, struct formatted number)
{
	struct formatted result;
	snprintf(result.text, sizeof result.text, "%s%.32s", sign, number.text);
	return result;
}

struct wait_cells waits_text_cells(const struct wait_times *waits)
{
	const struct formatted unknown = {"-"};
	bool is_bound = wait_times_are_bound(waits);
	double longest_ns = wait_times_longest_ns(waits), before_ns = (double)waits->before_ns;
	return (struct wait_cells){
		.count = with_sign(is_bound ? ">" : "", format_count(waits->count)),
		.mean = with_sign(is_bound ? "<" : "", format_time(wait_times_mean_ns(waits))),
		.longest = longest_ns > 0 ? with_sign(">", format_time(longest_ns)) : unknown,
		.ready = waits->ready_ns > 0 ? format_time(waits->ready_ns / (double)waits->count)
					     : unknown,
		.before = before_ns >= 60 * NS_PER_SECOND ? format_age(waits->before_ns)
			  : before_ns > 0		  ? format_time(before_ns)
							  : unknown};
}

void waits_text_append_site(const struct thread_analysis *analysis, const struct wait_site *site,
			    struct buffer *out)
{
	int line = model_frame(analysis->model, site->frame)->line;
	buffer_append_text(out, wait_site_method(analysis, site)->short_name);
	if (line > 0)
		buffer_printf(out, ":%d", line);
	buffer_printf(out, " (%s%s)", wait_site_kind_name(site),
		      site->is_idle && site->kind != ACTIVITY_IDLE ? ", idle" : "");
}

void waits_text_append_ready(const struct thread_analysis *analysis, const char *lead,
			     struct buffer *out)
{
	if (analysis->ready >= IDLE_MAX_THREADS)
		buffer_printf(out, "%sReady to run, but without a core: %.1f threads on average.\n",
			      lead, analysis->ready);
}

void waits_text_append(const struct thread_analysis *analysis, bool with_idle, bool alone,
		       struct buffer *out)
{
	struct ranked_wait_sites sites = ranking_wait_sites(analysis, with_idle);
	if (sites.count)
		buffer_printf(out, ROW_LEAD "top wait sites\n", "waits", "mean", "longest",
			      "no core", "before");
	for (uint32_t i = 0; i < sites.count && i < (alone ? ROWS_ALONE : ROWS_AMONG_OTHERS); i++) {
		struct wait_cells cells = waits_text_cells(&sites.rows[i]->waits);
		AUTO_BUFFER struct buffer site = {0};
		waits_text_append_site(analysis, sites.rows[i], &site);
		struct paragraph row =
			paragraph_begin(out, ROW_LEAD, cells.count.text, cells.mean.text,
					cells.longest.text, cells.ready.text, cells.before.text);
		paragraph_add_words(&row, buffer_text(&site));
		paragraph_end(&row);
		buffer_propagate_failure(out, &site);
	}
	waits_text_append_ready(analysis, "  ", out);
}

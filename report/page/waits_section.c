#include "report/page/waits_section.h"

#include "report/page/html.h"
#include "report/text/waits_text.h"

#define LISTED_SITES 20

static void append_row(const struct thread_analysis *analysis, const struct wait_site *site,
		       struct buffer *out)
{
	AUTO_BUFFER struct buffer name = {0};
	waits_text_append_site(analysis, site, &name);
	buffer_propagate_failure(out, &name);
	buffer_append_text(out, "<tr>");
	html_append_element(out, "td", buffer_text(&name));
	buffer_printf(out, "<td>%.1f", site->threads);
	struct wait_cells cells = waits_text_cells(&site->waits);
	const char *const texts[] = {cells.count.text, cells.mean.text, cells.longest.text,
				     cells.ready.text, cells.before.text};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		html_append_element(out, "td", texts[i]);
}

void waits_section_append(const struct thread_analysis *analysis, struct buffer *out)
{
	struct ranked_wait_sites sites = ranking_wait_sites(analysis, false);
	if (!sites.count)
		return;
	buffer_printf(out,
		      "<section id=\"wait-sites\"><details><summary><h2>Waits</h2> "
		      "<span class=\"quiet\">%s</span></summary>\n<div><table><tr><th>Site"
		      "<th>Threads<th>Waits<th>Mean<th>Longest<th>Without a core, of each"
		      "<th>Before the capture\n",
		      format_plural(sites.count < LISTED_SITES ? sites.count : LISTED_SITES, "site")
			      .text);
	for (uint32_t i = 0; i < sites.count && i < LISTED_SITES; i++)
		append_row(analysis, sites.rows[i], out);
	buffer_append_text(out, "</table></div>\n");
	AUTO_BUFFER struct buffer lines = {0};
	waits_text_append_ready(analysis, "", &lines);
	html_append_lines(out, "p class=\"quiet\"", &lines);
	buffer_append_text(out, "</details></section>\n");
}

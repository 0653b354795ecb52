#include "report/text/dump_list_text.h"

#include "core/clock.h"
#include "core/format.h"
#include "report/text/paragraph.h"

#define MAX_DUMPS 10 /* if there are more, only the first ones and the last are shown */

static void append_dump(const struct view *view, const struct dump *dump, struct buffer *out)
{
	struct dump_thread_counts counts = view_count_dump_threads(view, dump);
	struct paragraph line =
		paragraph_begin(out, "  at %5.1f s  ", (double)dump->time_ns / NS_PER_SECOND);
	uint32_t left = counts.threads - counts.states[STATE_UNKNOWN];
	paragraph_add(&line, "%s%s", format_plural(counts.threads, "thread").text, left ? ":" : "");
	for (enum thread_state state = STATE_UNKNOWN + 1; state < STATE_COUNT; state++) {
		left -= counts.states[state];
		if (counts.states[state])
			paragraph_add(&line, "%s %s%s", format_count(counts.states[state]).text,
				      thread_state_name(state), left ? "," : "");
	}
	if (dump->deadlock_count)
		paragraph_add(&line, "(%s)", format_plural(dump->deadlock_count, "deadlock").text);
	if (dump->withheld_lines)
		paragraph_add(&line, "(%s left out)",
			      format_plural(dump->withheld_lines, "unrecognised line").text);
	paragraph_end(&line);
}

void dump_list_text_append(const struct view *view, struct buffer *out)
{
	const struct model *model = &view->model;
	const struct dump *last = NULL;
	uint32_t count = 0;
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		const struct dump *dump = model_dump(model, i);
		if (!view_has_dump(view, dump))
			continue;
		if (!count)
			buffer_append_text(out, "\nTHREAD DUMPS\n");
		if (++count < MAX_DUMPS)
			append_dump(view, dump, out);
		last = dump;
	}

	if (count > MAX_DUMPS)
		buffer_printf(out, "  (%s)\n",
			      format_plural(count - MAX_DUMPS, "more thread dump").text);
	if (count >= MAX_DUMPS)
		append_dump(view, last, out);
}

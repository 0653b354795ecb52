#include "report/text/histogram.h"

#include <inttypes.h>

#include "core/format.h"
#include "core/text.h"

void histogram_append_text(const struct capture *capture, const struct histogram *histogram,
			   uint32_t max_rows, struct buffer *out)
{
	const struct model *model = capture_model(capture);
	struct class_count total = histogram_total(histogram);
	buffer_printf(out, "JVM %" PRId64 ": %s in %s of %s classes\n",
		      model_fact_number(model, FACT_PID, 0), format_bytes((double)total.bytes).text,
		      format_plural(total.instances, "object").text,
		      format_count(histogram->rows.count).text);
	buffer_printf(out, "%s. It took %s.\n\n",
		      histogram->is_from_walk ? "Reachable objects, read from outside with no pause"
		      : histogram->is_live
			      ? "Live objects, after a full garbage collection"
			      : "Garbage included, because no garbage collection was run",
		      format_time((double)histogram->took_ns).text);
	buffer_printf(out, "%15s %6s %13s  %s\n", "bytes", "share", "instances", "class");
	const struct class_count *row;
	for (uint32_t i = 0; i < max_rows && (row = table_row(&histogram->rows, i)); i++) {
		buffer_printf(out, "%15s %6s %13s  ", format_count(row->bytes).text,
			      format_percent((double)row->bytes, (double)total.bytes).text,
			      format_count(row->instances).text);
		text_append_printable(out, model_text(model, row->name));
		buffer_append_byte(out, '\n');
	}
	if (histogram->rows.count > max_rows)
		buffer_printf(out,
			      "and %s more; redirect the output to a file or a pipe to see all\n",
			      format_count(histogram->rows.count - max_rows).text);
}

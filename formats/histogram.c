#include "formats/histogram.h"

#include "core/model/java_names.h"

static bool take_column(struct span *line, uint64_t *number)
{
	*line = span_trimmed(*line);
	return span_take_number(line, 10, number);
}

/* "   7:     1234     56789  java.lang.String (java.base@21.0.10)" */
static bool read_row(struct span line, struct model *model, struct class_count *row)
{
	uint64_t rank;
	if (!take_column(&line, &rank) || !span_take(&line, ":") ||
	    !take_column(&line, &row->instances) || !take_column(&line, &row->bytes))
		return false;
	line = span_trimmed(line);
	struct span name = span_take_until(&line, ' ');
	AUTO_BUFFER struct buffer internal = {0};
	java_swap_separators(&internal, name.at, span_length(name));
	row->name = java_class_name(model, buffer_text(&internal), internal.length);
	return true;
}

int histogram_parse(struct span text, struct raw_capture *raw, struct table *rows,
		    struct error *err)
{
	*rows = table_of(sizeof(struct class_count), 0, HISTOGRAM_MAX_ROWS);
	while (!span_is_empty(text)) {
		struct class_count row;
		if (read_row(span_take_until(&text, '\n'), &raw->model, &row))
			table_append(rows, &row);
	}
	if (rows->overflow || model_overflow(&raw->model))
		return error_set(err, ERROR_LIMIT, NULL,
				 "the heap has more classes than the limit of %u",
				 HISTOGRAM_MAX_ROWS);
	return rows->count ? 0
			   : error_set(err, ERROR_MALFORMED, "try again",
				       "the JVM's reply is not a class histogram");
}

/* A class histogram of a heap. The class names are strings of a model; the rows are kept here. */
#ifndef JDIAG_CORE_MODEL_HISTOGRAM_H
#define JDIAG_CORE_MODEL_HISTOGRAM_H

#include <stdbool.h>

#include "core/model/strings.h"

#define HISTOGRAM_MAX_ROWS STRINGS_MAX_ROWS

struct class_count {
	string_id name;
	uint64_t instances;
	uint64_t bytes;
};

struct histogram {
	struct table rows; /* struct class_count, largest first */
	bool is_live;	   /* garbage was collected first */
	bool is_from_walk; /* it has the objects that a heap walk reached from outside */
	int64_t took_ns;
};

static inline struct class_count histogram_total(const struct histogram *histogram)
{
	struct class_count total = {0};
	const struct class_count *row;
	for (uint32_t i = 0; (row = table_row(&histogram->rows, i)); i++) {
		total.instances += row->instances;
		total.bytes += row->bytes;
	}
	return total;
}

#endif

#include "formats/import_limits.h"

int import_error_too_large(struct error *err)
{
	return error_set(
		err, ERROR_LIMIT,
		"keep only the part that you need, for example with: tail -c 100M FILE >PART",
		"larger than the limit of %zu MiB", IMPORT_MAX_BYTES >> 20);
}

int import_error_too_deep(struct error *err)
{
	return error_set(err, ERROR_LIMIT, "remove that stack from the file",
			 "a stack is deeper than the limit of %u frames", IMPORT_MAX_DEPTH);
}

int import_check_overflow(const struct model *model, struct error *err)
{
	if (!model_overflow(model))
		return 0;
	const struct {
		const struct table *table;
		const char *rows;
	} tables[] = {
		{&model->dumps.dumps, "thread dumps"}, {&model->dumps.threads, "threads"},
		{&model->threads, "threads"},	       {&model->dumps.locks, "locks"},
		{&model->samples, "samples"},	       {&model->frames, "distinct frames"},
		{&model->stacks, "distinct calls"},    {&model->strings.rows, "names"},
	};
	const char *next = "give fewer or smaller files at a time";
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		const struct table *table = tables[i].table;
		if (table->overflow && table->count == table->max_rows)
			return error_set(err, ERROR_LIMIT, next,
					 "there are more %s than the limit of %u", tables[i].rows,
					 table->max_rows);
	}
	if (model->dumps.locks.overflow)
		return error_set(err, ERROR_LIMIT, "remove that thread from the file",
				 "a thread has more locks than the limit of %u",
				 DUMP_THREAD_MAX_LOCKS);
	if (model->strings.total_bytes >= STRINGS_MAX_TOTAL_BYTES)
		return error_set(err, ERROR_LIMIT, next,
				 "the total size of the names is larger than the limit of %zu MiB",
				 STRINGS_MAX_TOTAL_BYTES >> 20);
	return error_no_memory(err);
}

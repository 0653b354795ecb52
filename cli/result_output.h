/* Where a result that is no artifact goes: a file, or standard output. */
#ifndef JDIAG_CLI_RESULT_OUTPUT_H
#define JDIAG_CLI_RESULT_OUTPUT_H

#include "artifact/output.h"
#include "cli/console.h"

#define AUTO_RESULT __attribute__((cleanup(result_deinit)))

/* A zeroed one may be deinitialised. Not to be moved. */
struct result {
	struct output output;
	struct sink *sink; /* usable after result_begin */
};

/* Finds out now whether writing will work. `path` is what `option` gave, or NULL. */
int result_prepare(struct result *result, const char *option, const char *path,
		   struct console *console, struct error *err);
void result_deinit(struct result *result);

bool result_is_stdout(const struct result *result);

/* ERROR_USAGE if a page would go to a terminal. */
int result_check_for_page(const struct result *result, struct error *err);

int result_begin(struct result *result, struct error *err);
int result_commit(struct result *result, struct error *err);

/* Begins, writes and commits. */
int result_write(struct result *result, const struct buffer *whole, struct error *err);

#endif

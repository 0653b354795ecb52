/* The destination of a result that is not an artifact: a file, or standard output. */
#ifndef JDIAG_CLI_RESULT_OUTPUT_H
#define JDIAG_CLI_RESULT_OUTPUT_H

#include "artifact/output.h"
#include "cli/console.h"

#define AUTO_RESULT_OUTPUT __attribute__((cleanup(result_output_deinit)))

/* A zeroed one may be deinitialised. It must not be moved. */
struct result_output {
	struct output output;
	struct sink *sink; /* usable after result_output_begin */
};

/* Checks early that writing will work. `path` is the value of `option`, or NULL. */
int result_output_prepare(struct result_output *result, const char *option, const char *path,
			  struct console *console, struct error *err);
void result_output_deinit(struct result_output *result);

bool result_output_is_stdout(const struct result_output *result);

/* ERROR_USAGE if an HTML report would go to a terminal. */
int result_output_check_html(const struct result_output *result, struct error *err);

int result_output_begin(struct result_output *result, struct error *err);
int result_output_commit(struct result_output *result, struct error *err);

/* Begins, writes and commits. */
int result_output_write(struct result_output *result, const struct buffer *content,
			struct error *err);

#endif

#include "cli/result_output.h"

int result_output_prepare(struct result_output *result, const char *option, const char *path,
			  struct console *console, struct error *err)
{
	if (path && output_prepare(&result->output, path, err) < 0)
		return -1;
	if (result->output.kind == OUTPUT_DIRECTORY) {
		error_set(err, ERROR_USAGE, NULL, "%s is a directory", path);
		return error_set_next(err, "give %s the name of a file", option);
	}
	result->sink = result_output_is_stdout(result) ? &console->out : &result->output.sink.sink;
	return 0;
}

void result_output_deinit(struct result_output *result)
{
	output_deinit(&result->output);
}

bool result_output_is_stdout(const struct result_output *result)
{
	return result->output.kind == OUTPUT_NONE || result->output.kind == OUTPUT_STDOUT;
}

int result_output_check_html(const struct result_output *result, struct error *err)
{
	if (!result_output_is_stdout(result) || !isatty(STDOUT_FILENO))
		return 0;
	return error_set(err, ERROR_USAGE, "add -o report.html, and open that in a browser",
			 "an HTML report cannot be shown in a terminal");
}

int result_output_begin(struct result_output *result, struct error *err)
{
	return result_output_is_stdout(result) ? 0 : output_begin(&result->output, NULL, err);
}

int result_output_commit(struct result_output *result, struct error *err)
{
	return result_output_is_stdout(result) ? 0 : output_commit(&result->output, err);
}

int result_output_write(struct result_output *result, const struct buffer *content,
			struct error *err)
{
	if (buffer_check(content, err) < 0 || result_output_begin(result, err) < 0 ||
	    sink_write(result->sink, content->data, content->length, err) < 0)
		return -1;
	return result_output_commit(result, err);
}

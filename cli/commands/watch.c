/* jdiag watch: turns the options into a watch_config, and prints a line for each artifact. */
#include "watch/watch.h"
#include "analysis/knowledge_file.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "cli/save.h"
#include "cli/select_jvm.h"
#include "cli/signals.h"

static int select_pid(void *context, int *pid, struct error *err)
{
	struct invocation *invocation = context;
	return select_jvm(invocation->options, &invocation->policy, invocation->console, pid, err);
}

static int prepare_seal(void *context, struct seal *seal, struct error *err)
{
	return save_prepare(seal, context, SAVE_CAPTURE, err);
}

/* Standard output may be a container's log, so the line contains no findings. */
static void print_written(void *context, const struct seal *seal, const char *trigger)
{
	struct invocation *invocation = context;
	AUTO_BUFFER struct buffer line = {0};
	char now[CLOCK_TEXT_BYTES];
	buffer_printf(&line, "%s %s: ", clock_format_utc(clock_unix_ns(), now), trigger);
	seal_append_wrote(seal, &line);
	console_print(invocation->console, &line, &(struct error){0});
	invocation->console->reader_gone = false; /* a closed pipe does not end a watch */
}

static struct pipeline_config make_pipeline_config(struct invocation *invocation,
						   const struct roles *roles,
						   const struct push_config *push)
{
	const struct options *options = invocation->options;
	const struct diagnostics *diag = &invocation->console->diag;
	return (struct pipeline_config){
		.policy = &invocation->policy,
		.audit = &invocation->audit,
		.diag = diag,
		.directory = options->output ? options->output : ".",
		.max_bytes = options->max_size,
		.retention_ns = invocation_retention_ns(invocation),
		.exec_command = options->exec,
		.push = options->url ? push : NULL,
		.writer = {roles, diag, signals_exit_is_urgent, prepare_seal, invocation},
		.on_written = print_written,
		.context = invocation,
	};
}

int watch_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	AUTO_ROLES struct roles roles = {0};
	const struct push_config push = {options->url, "--push", options->tenant,
					 .service = options->service};
	const struct watch_config config = {
		.request = request_from_options(options, &invocation->policy, NULL),
		.duration_ns = options_have(options, "duration") ? options->duration_ns : 0,
		.history_ns = options->window_ns,
		.tail_ns = options->tail_ns,
		.target = {options->operands.count ? options->operands.words[0] : NULL, select_pid,
			   invocation},
		.triggers = {.conditions = options->triggers,
			     .use_defaults = !options->period_ns,
			     .cooldown_ns = options->cooldown_ns,
			     .max_per_hour = (size_t)options->max_per_hour},
		.schedule = {options->period_ns, options->sample_for_ns},
		.pipeline = make_pipeline_config(invocation, &roles, &push),
		.diag = &invocation->console->diag,
	};
	AUTO_WATCH struct watch *watch = NULL;
	int stop_fd;
	bool is_complete;
	if (knowledge_load(&options->knowledge, &roles, err) < 0 ||
	    watch_create(&config, &watch, err) < 0 || signals_catch(&stop_fd, err) < 0 ||
	    watch_loop(watch, stop_fd, &is_complete, err) < 0)
		return -1;
	return is_complete ? STATUS_DONE : STATUS_PARTIAL;
}

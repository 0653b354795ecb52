#include "watch/exec_hook.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "core/clock.h"
#include "core/format.h"
#include "core/spawn.h"

#define COMMAND_TIMEOUT_NS (300 * NS_PER_SECOND)
#define MIN_BACKOFF_NS NS_PER_SECOND
#define MAX_BACKOFF_NS (60 * NS_PER_SECOND)
#define FINISH_POLL_US 20000

void exec_hook_init(struct exec_hook *hook, const struct exec_hook_config *config)
{
	*hook = (struct exec_hook){.config = *config};
}

void exec_hook_notify(struct exec_hook *hook)
{
	hook->is_idle = false;
}

static void back_off(struct exec_hook *hook, const struct error *cause, int64_t now_ns)
{
	hook->backoff_ns = MIN(MAX(2 * hook->backoff_ns, MIN_BACKOFF_NS), MAX_BACKOFF_NS);
	hook->backoff_until_ns = now_ns + hook->backoff_ns;
	diagnostics_warn(hook->config.diag, NULL,
			 "--exec failed for %s: %s; the file is kept and will be retried",
			 hook->name, cause->message);
}

static void start_next(struct exec_hook *hook, int64_t now_ns)
{
	hook->is_idle = !artifact_dir_next_unsent(hook->config.dir, hook->name);
	if (hook->is_idle)
		return;
	AUTO_BUFFER struct buffer variable = {0};
	buffer_printf(&variable, "JDIAG_ARTIFACT=%s/%s", hook->config.dir->path, hook->name);
	const char *argv[] = {"/bin/sh", "-c", hook->config.command, NULL};
	const struct spawn_config config = {
		.argv = argv,
		.extra_variable = buffer_text(&variable),
		.fds = {-1, STDERR_FILENO, STDERR_FILENO, -1},
		.new_process_group = true,
	};
	struct error err;
	hook->started_ns = now_ns;
	if (buffer_check(&variable, &err) < 0 || spawn_program(&config, &hook->child, &err) < 0)
		back_off(hook, &err, now_ns);
}

static int check_status(int status, bool has_timed_out, struct error *err)
{
	if (status == 0)
		return 0;
	if (WIFEXITED(status))
		return error_set(err, ERROR_SYSTEM, NULL, "the command exited with status %d",
				 WEXITSTATUS(status));
	return error_set(err, ERROR_SYSTEM, NULL, "the command %s",
			 has_timed_out ? "timed out" : "was killed by a signal");
}

static void reap(struct exec_hook *hook, bool has_timed_out, int64_t now_ns)
{
	if (has_timed_out)
		kill(-hook->child, SIGKILL);
	int status = -1;
	if (TEMP_FAILURE_RETRY(waitpid(hook->child, &status, has_timed_out ? 0 : WNOHANG)) == 0)
		return;
	hook->child = 0;
	struct error err;
	if (check_status(status, has_timed_out, &err) < 0 ||
	    artifact_dir_mark_sent(hook->config.dir, hook->name, &err) < 0)
		back_off(hook, &err, now_ns);
	else
		hook->backoff_ns = 0;
}

void exec_hook_poll(struct exec_hook *hook, int64_t now_ns)
{
	if (hook->child)
		reap(hook, now_ns - hook->started_ns > COMMAND_TIMEOUT_NS, now_ns);
	if (hook->config.command && !hook->child && !hook->is_idle &&
	    now_ns >= hook->backoff_until_ns)
		start_next(hook, now_ns);
}

bool exec_hook_finish(struct exec_hook *hook, int64_t deadline_ns)
{
	if (!hook->config.command)
		return true;
	hook->backoff_until_ns = 0;
	exec_hook_poll(hook, clock_monotonic_ns());
	while (hook->child && clock_monotonic_ns() < deadline_ns) {
		usleep(FINISH_POLL_US);
		exec_hook_poll(hook, clock_monotonic_ns());
	}
	if (hook->child)
		reap(hook, true, clock_monotonic_ns());
	size_t unsent = artifact_dir_next_unsent(hook->config.dir, hook->name);
	if (unsent)
		diagnostics_warn(hook->config.diag,
				 "the next watch with the same --dir and --exec will send the rest",
				 "not sent yet: %s", format_plural(unsent, "artifact").text);
	return !unsent;
}

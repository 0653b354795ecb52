#include "watch/exec_hook.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "core/format.h"
#include "core/spawn.h"

#define LONGEST_RUN_NS (300 * NS_PER_SECOND)
#define LONGEST_BACK_OFF_NS (60 * NS_PER_SECOND)
#define FAREWELL_NS (10 * NS_PER_SECOND) /* well within a pod's usual grace period */
#define FAREWELL_STEP_US 20000

static void back_off(struct exec_hook *exec_hook, const struct error *cause)
{
	exec_hook->back_off_ns =
		MIN(MAX(2 * exec_hook->back_off_ns, NS_PER_SECOND), LONGEST_BACK_OFF_NS);
	exec_hook->rests_until_ns = clock_monotonic_ns() + exec_hook->back_off_ns;
	diagnostics_warn(&exec_hook->dir->call->console->diag, NULL,
			 "--exec for %s: %s; the file stays, and is tried again", exec_hook->name,
			 cause->message);
}

static void start(struct exec_hook *exec_hook)
{
	const struct artifact_dir *dir = exec_hook->dir;
	exec_hook->is_idle = !artifact_dir_next_unsent(dir, exec_hook->name);
	if (exec_hook->is_idle)
		return;
	AUTO_BUFFER struct buffer variable = {0};
	buffer_printf(&variable, "JDIAG_ARTIFACT=%s/%s", dir->path, exec_hook->name);
	const char *words[] = {"/bin/sh", "-c", dir->call->options->exec, NULL};
	const struct spawn_config terms = {
		words, buffer_text(&variable), {-1, STDERR_FILENO, STDERR_FILENO, -1}, true};
	struct error err;
	exec_hook->began_ns = clock_monotonic_ns();
	if (buffer_check(&variable, &err) < 0 || spawn_program(&terms, &exec_hook->child, &err) < 0)
		back_off(exec_hook, &err);
}

static void reap(struct exec_hook *exec_hook, bool is_overdue)
{
	if (is_overdue)
		kill(-exec_hook->child, SIGKILL);
	int status = -1;
	if (TEMP_FAILURE_RETRY(waitpid(exec_hook->child, &status, is_overdue ? 0 : WNOHANG)) == 0)
		return;
	exec_hook->child = 0;
	struct error err;
	if (WIFEXITED(status) && WEXITSTATUS(status))
		error_set(&err, ERROR_SYSTEM, NULL, "it exited with %d", WEXITSTATUS(status));
	else if (status)
		error_set(&err, ERROR_SYSTEM, NULL,
			  is_overdue ? "it took too long" : "it was killed");
	if (status || artifact_dir_mark_sent(exec_hook->dir, exec_hook->name, &err) < 0)
		back_off(exec_hook, &err);
	else
		exec_hook->back_off_ns = 0;
}

void exec_hook_step(struct exec_hook *exec_hook)
{
	int64_t now_ns = clock_monotonic_ns();
	if (exec_hook->child)
		reap(exec_hook, now_ns - exec_hook->began_ns > LONGEST_RUN_NS);
	if (exec_hook->dir->call->options->exec && !exec_hook->child && !exec_hook->is_idle &&
	    now_ns >= exec_hook->rests_until_ns)
		start(exec_hook);
}

bool exec_hook_finish(struct exec_hook *exec_hook)
{
	if (!exec_hook->dir->call->options->exec)
		return true;
	int64_t until_ns = clock_monotonic_ns() + FAREWELL_NS;
	exec_hook->rests_until_ns = 0;
	for (exec_hook_step(exec_hook); exec_hook->child && clock_monotonic_ns() < until_ns;
	     exec_hook_step(exec_hook))
		usleep(FAREWELL_STEP_US);
	if (exec_hook->child)
		reap(exec_hook, true);
	size_t left = artifact_dir_next_unsent(exec_hook->dir, exec_hook->name);
	if (left)
		diagnostics_warn(&exec_hook->dir->call->console->diag,
				 "the next watch with this --dir and --exec goes on with them",
				 "not sent yet: %s", format_plural(left, "artifact").text);
	return !left;
}

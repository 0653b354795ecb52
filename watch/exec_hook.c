#include "watch/exec_hook.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "core/figures.h"
#include "core/spawn.h"

#define LONGEST_RUN_NS (300 * NS_PER_SECOND)
#define LONGEST_BACK_OFF_NS (60 * NS_PER_SECOND)
#define FAREWELL_NS (10 * NS_PER_SECOND) /* well within a pod's usual grace period */
#define FAREWELL_STEP_US 20000

static void back_off(struct courier *courier, const struct error *cause)
{
	courier->back_off_ns =
		MIN(MAX(2 * courier->back_off_ns, NS_PER_SECOND), LONGEST_BACK_OFF_NS);
	courier->rests_until_ns = clock_monotonic_ns() + courier->back_off_ns;
	diagnostics_warn(&courier->store->call->console->diag, NULL,
			 "--exec for %s: %s; the file stays, and is tried again", courier->name,
			 cause->message);
}

static void start(struct courier *courier)
{
	const struct store *store = courier->store;
	courier->is_idle = !store_next_unsent(store, courier->name);
	if (courier->is_idle)
		return;
	AUTO_BUFFER struct buffer variable = {0};
	buffer_printf(&variable, "JDIAG_ARTIFACT=%s/%s", store->path, courier->name);
	const char *words[] = {"/bin/sh", "-c", store->call->options->exec, NULL};
	const struct child_terms terms = {
		words, buffer_text(&variable), {-1, STDERR_FILENO, STDERR_FILENO, -1}, true};
	struct error err;
	courier->began_ns = clock_monotonic_ns();
	if (buffer_check(&variable, &err) < 0 || child_start(&terms, &courier->child, &err) < 0)
		back_off(courier, &err);
}

static void reap(struct courier *courier, bool is_overdue)
{
	if (is_overdue)
		kill(-courier->child, SIGKILL);
	int status = -1;
	if (TEMP_FAILURE_RETRY(waitpid(courier->child, &status, is_overdue ? 0 : WNOHANG)) == 0)
		return;
	courier->child = 0;
	struct error err;
	if (WIFEXITED(status) && WEXITSTATUS(status))
		error_set(&err, ERROR_SYSTEM, NULL, "it exited with %d", WEXITSTATUS(status));
	else if (status)
		error_set(&err, ERROR_SYSTEM, NULL,
			  is_overdue ? "it took too long" : "it was killed");
	if (status || store_mark_sent(courier->store, courier->name, &err) < 0)
		back_off(courier, &err);
	else
		courier->back_off_ns = 0;
}

void courier_step(struct courier *courier)
{
	int64_t now_ns = clock_monotonic_ns();
	if (courier->child)
		reap(courier, now_ns - courier->began_ns > LONGEST_RUN_NS);
	if (courier->store->call->options->exec && !courier->child && !courier->is_idle &&
	    now_ns >= courier->rests_until_ns)
		start(courier);
}

bool courier_finish(struct courier *courier)
{
	if (!courier->store->call->options->exec)
		return true;
	int64_t until_ns = clock_monotonic_ns() + FAREWELL_NS;
	courier->rests_until_ns = 0;
	for (courier_step(courier); courier->child && clock_monotonic_ns() < until_ns;
	     courier_step(courier))
		usleep(FAREWELL_STEP_US);
	if (courier->child)
		reap(courier, true);
	size_t left = store_next_unsent(courier->store, courier->name);
	if (left)
		diagnostics_warn(&courier->store->call->console->diag,
				 "the next watch with this --dir and --exec goes on with them",
				 "not sent yet: %s", figure_of(left, "artifact").text);
	return !left;
}

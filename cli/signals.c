#include "cli/signals.h"

#include <signal.h>
#include <sys/eventfd.h>

#include "core/clock.h"

/* `timeout` and `sudo` can deliver one Ctrl-C twice. A person cannot press it again this fast. */
#define REPEAT_NS (50 * NS_PER_MS)

/* The CLI's only global: a signal handler cannot be given a context. */
static volatile struct {
	int fd;
	bool must_terminate;
	int64_t first_interrupt_ns;
} stop;

static void exit_immediately(int number)
{
	sigset_t all;
	sigfillset(&all);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	raise(number);
	_exit(128 + number); /* PID 1 of a container ignores its own signals */
}

static void on_signal(int number)
{
	int saved = errno;
	if (number == SIGINT && !stop.first_interrupt_ns)
		stop.first_interrupt_ns = clock_monotonic_ns();
	else if (number == SIGINT && clock_monotonic_ns() - stop.first_interrupt_ns > REPEAT_NS)
		exit_immediately(number);
	stop.must_terminate |= number != SIGINT;
	eventfd_write(stop.fd, 1);
	errno = saved;
}

int signals_catch(int *stop_fd, struct error *err)
{
	*stop_fd = stop.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (*stop_fd < 0)
		return error_from_errno(err, NULL, "cannot prepare for Ctrl-C");

	struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
	sigfillset(&action.sa_mask);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup, the capture must continue when the terminal is closed. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	return 0;
}

bool signals_exit_is_urgent(int64_t since_ns)
{
	return stop.must_terminate || stop.first_interrupt_ns >= since_ns;
}

void signals_release(void)
{
	signal(SIGTERM, SIG_DFL);
}

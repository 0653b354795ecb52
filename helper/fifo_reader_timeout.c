#include "helper/fifo_reader_timeout.h"

#include <signal.h>

/* Returns whether SIGTSTP was blocked before. */
static bool mask_suspend(int how)
{
	sigset_t suspend, before;
	sigemptyset(&suspend);
	sigaddset(&suspend, SIGTSTP);
	sigprocmask(how, &suspend, &before);
	return sigismember(&before, SIGTSTP);
}

int fifo_reader_timeout_renew(struct fifo_reader_timeout *timeout)
{
	if (!timeout->is_running) {
		struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
		if (timer_create(CLOCK_MONOTONIC, &event, &timeout->timer) < 0)
			return -1;
		timeout->is_running = true;
		timeout->defers_suspend = !mask_suspend(SIG_BLOCK);
	}
	const struct itimerspec once = {.it_value.tv_sec = WATCHDOG_SECONDS};
	return timer_settime(timeout->timer, 0, &once, NULL);
}

void fifo_reader_timeout_stop(struct fifo_reader_timeout *timeout)
{
	if (!timeout->is_running)
		return;
	timer_delete(timeout->timer);
	timeout->is_running = false;
	if (timeout->defers_suspend)
		mask_suspend(SIG_UNBLOCK);
}

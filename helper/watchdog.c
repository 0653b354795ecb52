#include "helper/watchdog.h"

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

int watchdog_renew(struct watchdog *watchdog)
{
	if (!watchdog->is_running) {
		struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
		if (timer_create(CLOCK_MONOTONIC, &event, &watchdog->timer) < 0)
			return -1;
		watchdog->is_running = true;
		watchdog->defers_suspend = !mask_suspend(SIG_BLOCK);
	}
	const struct itimerspec once = {.it_value.tv_sec = WATCHDOG_SECONDS};
	return timer_settime(watchdog->timer, 0, &once, NULL);
}

void watchdog_stop(struct watchdog *watchdog)
{
	if (!watchdog->is_running)
		return;
	timer_delete(watchdog->timer);
	watchdog->is_running = false;
	if (watchdog->defers_suspend)
		mask_suspend(SIG_UNBLOCK);
}

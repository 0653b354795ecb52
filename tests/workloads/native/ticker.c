/*
 * An agent that does the least that a CPU profiler can: a timer on one thread's CPU clock, 99 times
 * a second, and a handler that returns at once. Its options are "TID,SECONDS".
 */
#define _GNU_SOURCE
#include <jvmti.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static timer_t timer;

static void on_signal(int number)
{
	(void)number;
}

static void *stop_later(void *seconds)
{
	sleep((unsigned)(size_t)seconds);
	timer_delete(timer);
	return NULL;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *java, char *options, void *reserved)
{
	(void)java, (void)reserved;
	unsigned tid = (unsigned)strtoul(options, &options, 10);
	size_t seconds = strtoul(options + 1, NULL, 10);
	struct sigevent event = {.sigev_signo = SIGRTMIN + 5, .sigev_notify = SIGEV_THREAD_ID};
	event._sigev_un._tid = (pid_t)tid;
	const struct timespec interval = {.tv_nsec = 1000000000 / 99};
	pthread_t thread;
	if (signal(event.sigev_signo, on_signal) == SIG_ERR ||
	    timer_create((clockid_t)(~tid << 3 | 6), &event, &timer) < 0 ||
	    timer_settime(timer, 0, &(struct itimerspec){interval, interval}, NULL) < 0 ||
	    pthread_create(&thread, NULL, stop_later, (void *)seconds) != 0)
		return JNI_ERR;
	pthread_detach(thread);
	return JNI_OK;
}

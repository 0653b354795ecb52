/*
 * Another profiler, for -agentpath. It takes SIGPROF and allocation sampling, and prints
 * "OTHER signals allocations" ten times a second.
 */

#include <jvmti.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static atomic_long signals, allocations;

static void on_signal(int number)
{
	(void)number;
	signals++;
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
				  jclass class, jlong size)
{
	(void)jvmti, (void)jni, (void)thread, (void)object, (void)class, (void)size;
	allocations++;
}

static void *print_counts(void *unused)
{
	(void)unused;
	for (;;) {
		dprintf(STDOUT_FILENO, "OTHER %ld %ld\n", (long)signals, (long)allocations);
		usleep(100000);
	}
	return NULL;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *java, char *options, void *reserved)
{
	(void)options, (void)reserved;
	const jvmtiCapabilities capabilities = {.can_generate_sampled_object_alloc_events = 1};
	const jvmtiEventCallbacks callbacks = {.SampledObjectAlloc = on_allocation};
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
	const struct itimerval often = {{0, 5000}, {0, 5000}};
	jvmtiEnv *jvmti;
	pthread_t printer;
	return (*java)->GetEnv(java, (void **)&jvmti, JVMTI_VERSION_1_2) ||
	       (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
	       (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
	       (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
						  JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL) ||
	       sigaction(SIGPROF, &action, NULL) || setitimer(ITIMER_PROF, &often, NULL) ||
	       pthread_create(&printer, NULL, print_counts, NULL);
}

/* Threads of a native library's own, for Fragile.java and Stress.java. */

#include <alloca.h>
#include <jni.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

JNIEXPORT void JNICALL Java_Fragile_callBack(JNIEnv *jni, jclass class);
JNIEXPORT void JNICALL Java_Stress_callBack(JNIEnv *jni, jclass class);
JNIEXPORT void JNICALL Java_Fragile_runOnSmallStack(JNIEnv *jni, jclass class, jint stack_kib,
						    jint used_kib);

static void *attach_and_detach(void *argument)
{
	JavaVM *vm = argument;
	void *jni;
	if ((*vm)->AttachCurrentThread(vm, &jni, NULL) == JNI_OK)
		(*vm)->DetachCurrentThread(vm);
	return NULL;
}

JNIEXPORT void JNICALL Java_Fragile_callBack(JNIEnv *jni, jclass class)
{
	(void)class;
	JavaVM *vm;
	pthread_t thread;
	if ((*jni)->GetJavaVM(jni, &vm) != JNI_OK ||
	    pthread_create(&thread, NULL, attach_and_detach, vm) != 0)
		abort();
	pthread_join(thread, NULL);
}

JNIEXPORT void JNICALL Java_Stress_callBack(JNIEnv *jni, jclass class)
{
	Java_Fragile_callBack(jni, class);
}

static void *compute_deep_in_stack(void *used_kib)
{
	volatile char *bytes = alloca((uintptr_t)used_kib << 10);
	for (;; usleep(30000))
		for (long i = 0; i < 5000000; i++)
			bytes[i & 1023] = (char)i;
	return NULL;
}

JNIEXPORT void JNICALL Java_Fragile_runOnSmallStack(JNIEnv *jni, jclass class, jint stack_kib,
						    jint used_kib)
{
	(void)jni, (void)class;
	pthread_attr_t attributes;
	pthread_t thread;
	usleep(1); /* binding the symbol takes more stack than that thread has left */
	pthread_attr_init(&attributes);
	if (pthread_attr_setstacksize(&attributes, (size_t)stack_kib << 10) != 0 ||
	    pthread_create(&thread, &attributes, compute_deep_in_stack,
			   (void *)(uintptr_t)used_kib) != 0)
		abort();
}

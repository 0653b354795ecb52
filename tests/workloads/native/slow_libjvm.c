/*
 * For LD_PRELOAD. Stops the JVM for a while in the middle of libjvm's static constructors, when the
 * library is mapped but its VMStructs tables are incomplete. Prints LOADING before it does.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

typedef int register_destructor(void (*destructor)(void *), void *object, void *library);

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): it replaces libc's
register_destructor __cxa_atexit;

/* A C++ constructor of a static object registers its destructor here. */
int __cxa_atexit(void (*destructor)(void *), void *object, void *library)
{
	static bool has_paused;
	Dl_info caller;
	if (!has_paused && dladdr(library, &caller) && strstr(caller.dli_fname, "/libjvm.so")) {
		has_paused = true;
		(void)!write(STDOUT_FILENO, "LOADING\n", strlen("LOADING\n"));
		sleep(1);
	}
	register_destructor *next = NULL;
	*(void **)&next = dlsym(RTLD_NEXT, "__cxa_atexit");
	return next(destructor, object, library);
}

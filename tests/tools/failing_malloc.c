/*
 * jdiag, with allocations that fail. MALLOC_FAIL_AT=N fails the Nth, and MALLOC_FAIL_FROM=N all
 * from there on. MALLOC_COUNT prints at the end how many there were. The linker sends the calls
 * here.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *old, size_t size) __asm__("__real_realloc");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *failing_realloc(void *old, size_t size) __asm__("__wrap_realloc");

static long early_calls, fail_at, fail_from;
static long *calls = &early_calls; /* shared with the child that runs the analysis */

static long setting(const char *name)
{
	const char *text = getenv(name);
	return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void begin(void)
{
	calls = mmap(NULL, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	fail_at = setting("MALLOC_FAIL_AT");
	fail_from = setting("MALLOC_FAIL_FROM");
}

__attribute__((destructor)) static void end(void)
{
	if (setting("MALLOC_COUNT"))
		fprintf(stderr, "allocations: %ld\n", *calls);
}

static bool fails(void)
{
	if (++*calls != fail_at && (!fail_from || *calls < fail_from))
		return false;
	errno = ENOMEM;
	return true;
}

void *failing_malloc(size_t size)
{
	return fails() ? NULL : real_malloc(size);
}

void *failing_calloc(size_t count, size_t size)
{
	return fails() ? NULL : real_calloc(count, size);
}

void *failing_realloc(void *old, size_t size)
{
	return fails() ? NULL : real_realloc(old, size);
}

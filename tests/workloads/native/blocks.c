/* The native side of memory/OffHeap.java: blocks from malloc, and malloc's own statistics. */
#include <jni.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MAX_BLOCKS 1000000

static void *blocks[MAX_BLOCKS];
static int block_count;

JNIEXPORT void JNICALL Java_OffHeap_allocate(JNIEnv *env, jclass class, jint count, jint bytes)
{
	(void)env;
	(void)class;
	for (; count > 0 && block_count < MAX_BLOCKS; count--)
		blocks[block_count++] = memset(malloc(bytes), 1, bytes);
}

/* The blocks that stay keep malloc from giving the others back. */
JNIEXPORT void JNICALL Java_OffHeap_freeMost(JNIEnv *env, jclass class, jint keep_every)
{
	(void)env;
	(void)class;
	for (int i = 0; i < block_count; i++) {
		if ((block_count - 1 - i) % keep_every) {
			free(blocks[i]);
			blocks[i] = NULL;
		}
	}
}

JNIEXPORT void JNICALL Java_OffHeap_trim(JNIEnv *env, jclass class)
{
	(void)env;
	(void)class;
	malloc_trim(0);
}

JNIEXPORT void JNICALL Java_OffHeap_map(JNIEnv *env, jclass class, jint bytes)
{
	(void)env;
	(void)class;
	memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
	       bytes);
}

JNIEXPORT void JNICALL Java_OffHeap_writeMallocInfo(JNIEnv *env, jclass class)
{
	(void)env;
	(void)class;
	FILE *file = fopen("malloc_info.xml", "w");
	malloc_info(0, file);
	fclose(file);
}

/* Maps and unmaps a page every millisecond. Both calls need the process's mmap lock for writing. */
JNIEXPORT jlong JNICALL Java_OffHeap_longestMapNanos(JNIEnv *env, jclass class, jint times)
{
	(void)env;
	(void)class;
	jlong longest = 0;
	for (; times > 0; times--, usleep(1000)) {
		struct timespec start, end;
		clock_gettime(CLOCK_MONOTONIC, &start);
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
		clock_gettime(CLOCK_MONOTONIC, &end);
		jlong nanos =
			(end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec;
		longest = nanos > longest ? nanos : longest;
	}
	return longest;
}

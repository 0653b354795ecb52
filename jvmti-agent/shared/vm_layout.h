/*
 * The offsets and addresses inside HotSpot that the agent uses, from HotSpot's VMStructs tables.
 * The worker fills them in once, before any signal is sent. After that they are read-only.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_VM_LAYOUT_H
#define JDIAG_JVMTI_AGENT_SHARED_VM_LAYOUT_H

#include <jni.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "jvmti-agent/protocol.h"

/* HotSpot's JavaThreadState and ThreadState, as numbered from JDK 8 to 27. */
#define VM_THREAD_IN_VM 6
#define VM_THREAD_IN_JAVA 8
#define VM_THREAD_BLOCKED 10
#define VM_OS_THREAD_RUNNABLE 2

#define VM_THREAD_MAX_BYTES 4096

/* AsyncGetCallTrace has no header. These are the types of forte.cpp. */
struct agct_frame {
	jint bci;
	jmethodID method;
};

struct agct_trace {
	JNIEnv *env;
	jint frame_count; /* or a negative reason */
	struct agct_frame *frames;
};

#define VM_TLAB_MAX_BYTES 256

/* A thread's ThreadLocalAllocBuffer. All offsets but the first are from its start. */
struct vm_tlab {
	uintptr_t in_thread;
	uintptr_t start, top;
	uintptr_t thread_allocated; /* Thread::_allocated_bytes, which follows it */
	uintptr_t view_bytes;	    /* up to the end of that; 0 if the layout is not known */

	bool has_biased_sampler; /* the offsets below are valid */
	uintptr_t end, desired_words;

	/* Statistics since the last garbage collection. */
	uintptr_t bytes_at_gc, filled_words, refill_waste, refills, slow_allocations;
};

struct vm {
	void *library;
	void (*agct)(struct agct_trace *trace, jint depth, void *context);
	bool known; /* the fields below are valid */

	pthread_key_t thread_key; /* the thread-local key of HotSpot's current Thread */
	jclass thread_class;
	jfieldID eetop; /* java.lang.Thread's pointer to its JavaThread */

	jmethodID list_threads;		/* a private method of Thread; NULL if there is none */
	jfieldID name;			/* NULL in early JDK 8 updates, where it is a char[] */
	jfieldID java_id, field_holder; /* NULL in a release without virtual threads */
	jfieldID status;		/* in Thread.FieldHolder, if the JDK has that class */

	/* Offsets. */
	uintptr_t thread_jni;
	uintptr_t thread_state;
	uintptr_t thread_last_java_pc;
	uintptr_t thread_last_java_sp;
	uintptr_t thread_last_java_fp;
	uintptr_t thread_stack_base;
	uintptr_t thread_stack_size;
	uintptr_t view_bytes; /* the prefix of a JavaThread that vm_view_of reads */
	uintptr_t thread_os_thread;
	uintptr_t os_thread_id;
	uintptr_t os_thread_state; /* plus one; 0 on JDK 8, which does not export it */

	struct vm_tlab tlab;

	/* 2 on JDK 28, which has no transition states and halves the numbers. */
	int state_factor;

	/* The C library's data at the base of each thread's stack, except the main thread's. */
	uintptr_t stack_reserved_bytes;
	uint32_t main_tid;

	/* Addresses. */
	uintptr_t code_low;
	uintptr_t code_high;
	uintptr_t call_stub_return;
};

/* With the transition states, which matter to AsyncGetCallTrace. */
static inline int vm_state_of(const struct vm *vm, uintptr_t thread)
{
	return *(const int *)(thread + vm->thread_state) * vm->state_factor;
}

/* A transition state counts as the state before it. */
static inline int vm_state_from(const struct vm *vm, int field)
{
	return field * vm->state_factor & ~1;
}

static inline bool vm_state_is_running(int state)
{
	return state == VM_THREAD_IN_JAVA || state == VM_THREAD_IN_VM;
}

struct vm_thread_view {
	int state; /* see vm_state_from */
	struct protocol_anchor anchor;
	uintptr_t stack_base;
};

/* `thread` is the caller's own JavaThread, or a copy of the first `view_bytes` of one. */
static inline struct vm_thread_view vm_view_of(const struct vm *vm, const uint8_t *thread)
{
	return (struct vm_thread_view){
		.state = vm_state_from(vm, *(const int *)(thread + vm->thread_state)),
		.anchor = {.pc = *(const uint64_t *)(thread + vm->thread_last_java_pc),
			   .sp = *(const uint64_t *)(thread + vm->thread_last_java_sp),
			   .fp = *(const uint64_t *)(thread + vm->thread_last_java_fp)},
		.stack_base = *(const uintptr_t *)(thread + vm->thread_stack_base),
	};
}

/* The lowest address that a walk of the Java frames reads, or UINTPTR_MAX without an anchor. */
static inline uintptr_t vm_view_stack_start(const struct vm_thread_view *view)
{
	return view->anchor.sp ? arch_anchor_stack_start(view->anchor.sp) : UINTPTR_MAX;
}

/* The number of bytes of frames between `from` and the base of the thread's stack. */
static inline uintptr_t vm_stack_bytes(const struct vm *vm, uint32_t tid, uintptr_t from,
				       uintptr_t base)
{
	uintptr_t reserved = tid == vm->main_tid ? 0 : vm->stack_reserved_bytes;
	return from < base && base - from > reserved ? base - from - reserved : 0;
}

static inline bool vm_is_generated_code(const struct vm *vm, uintptr_t pc)
{
	return pc >= vm->code_low && pc < vm->code_high;
}

/* Each even state number is followed by the number of the transition out of that state. */
static inline bool vm_state_is_java(int state)
{
	return (state & ~1) == VM_THREAD_IN_JAVA;
}

#endif

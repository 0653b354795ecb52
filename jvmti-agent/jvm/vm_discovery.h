/* Fills in struct vm from HotSpot's exported VMStructs tables and through JNI. */
#ifndef JDIAG_JVMTI_AGENT_JVM_VM_DISCOVERY_H
#define JDIAG_JVMTI_AGENT_JVM_VM_DISCOVERY_H

#include "jvmti-agent/shared/vm_layout.h"

/* Finds libjvm and AsyncGetCallTrace. Calls nothing in the JVM. */
void vm_find_library(struct vm *vm, JavaVM *java);

/* Returns NULL, with no exception pending, if `class` is NULL or has no such field. */
jfieldID vm_find_field(JNIEnv *jni, jclass class, const char *name, const char *type);

/* Sets vm->known if this JVM is a HotSpot with all the fields that the agent needs. */
void vm_discover_layout(struct vm *vm, JNIEnv *jni, bool has_virtual_threads);

/* Needs vm->known. `first_frame` is the frame of the calling thread's start function. */
void vm_discover_stack_reserve(struct vm *vm, JNIEnv *jni, const void *first_frame);

#endif

/* Fills in struct vm from HotSpot's exported VMStructs tables and through JNI. */
#ifndef JDIAG_JVMTI_AGENT_JVM_VM_DISCOVERY_H
#define JDIAG_JVMTI_AGENT_JVM_VM_DISCOVERY_H

#include "jvmti-agent/shared/vm_layout.h"

/* Finds libjvm and AsyncGetCallTrace. Calls nothing in the JVM. */
void vm_find_library(struct vm *vm, JavaVM *java);

/* NULL, and no exception, if there is no such field or no `class`. */
jfieldID vm_find_field(JNIEnv *jni, jclass class, const char *name, const char *type);

/* Sets `known`, if this is a HotSpot that we understand. */
void vm_discover_layout(struct vm *vm, JNIEnv *jni, bool has_virtual_threads);

/* Once `known`. `first_frame` is that of the function in which the calling thread started. */
void vm_discover_stack_reserve(struct vm *vm, JNIEnv *jni, const void *first_frame);

#endif

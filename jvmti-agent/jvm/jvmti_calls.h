/* Helpers for calling JVMTI. Not safe in a signal handler. */
#ifndef JDIAG_JVMTI_AGENT_JVM_JVMTI_CALLS_H
#define JDIAG_JVMTI_AGENT_JVM_JVMTI_CALLS_H

#include <string.h>

#include "jvmti-agent/shared/agent.h"

/* HotSpot has no limit, but -Xcheck:jni prints a warning above the declared capacity. */
#define LOCAL_REFERENCE_CAPACITY 65536

/* JVMTI(GetPhase, &phase) is true on success. */
#define JVMTI(function, ...)                                                                       \
	((*agent.jvmti)->function(agent.jvmti, __VA_ARGS__) == JVMTI_ERROR_NONE)

static inline void jvmti_free(void *memory)
{
	(*agent.jvmti)->Deallocate(agent.jvmti, memory);
}

static inline bool jvmti_set_event(jvmtiEvent event, bool on)
{
	return JVMTI(SetEventNotificationMode, on ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL);
}

/* The number of bytes of `text` to put in a record. `text` may be NULL. */
static inline uint16_t text_bytes(const char *text)
{
	return text ? (uint16_t)strnlen(text, PROTOCOL_MAX_TEXT_BYTES) : 0;
}

#endif

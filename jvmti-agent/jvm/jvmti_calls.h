/* JVMTI chores that several files share. Not for signal handlers. */
#ifndef JDIAG_JVMTI_AGENT_JVM_JVMTI_CALLS_H
#define JDIAG_JVMTI_AGENT_JVM_JVMTI_CALLS_H

#include <string.h>

#include "jvmti-agent/shared/agent.h"

/* HotSpot allows more, but -Xcheck:jni prints a warning for those that were not announced. */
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

/* How much of a string, which may be NULL, goes into a record. */
static inline uint16_t text_bytes(const char *text)
{
	return text ? (uint16_t)strnlen(text, PROTOCOL_MAX_TEXT_BYTES) : 0;
}

#endif

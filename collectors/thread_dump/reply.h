/* A thread dump as the JVM has just given it. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_REPLY_H
#define JDIAG_COLLECTORS_THREAD_DUMP_REPLY_H

#include "core/model/capture.h"
#include "target/target.h"

/*
 * As threaddump_parse. Before JDK 10 a dump does not list its threads, so the JVM's mappings tell a
 * thread's header from one in a name. Unlike a list of tasks, they still do once it has ended.
 */
int reply_parse(struct target *target, const char *text, size_t length, int64_t time_ns,
		struct raw_capture *raw, struct error *err);

#endif

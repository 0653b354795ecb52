/* Parses the thread dump that a live JVM has returned through attach. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_REPLY_H
#define JDIAG_COLLECTORS_THREAD_DUMP_REPLY_H

#include "core/model/capture.h"
#include "target/target.h"

/*
 * Like threaddump_parse. A thread's name can contain a false thread header. Before JDK 10 a dump
 * has no list of threads to check against, so a header's address must be in the JVM's writable
 * mappings. Unlike a check of the tid, that still works after the thread has ended.
 */
int reply_parse(struct target *target, const char *text, size_t length, int64_t time_ns,
		struct raw_capture *raw, struct error *err);

#endif

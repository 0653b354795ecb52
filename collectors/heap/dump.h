/*
 * Makes the JVM write a heap dump into a pipe, or into a file in a scratch directory.
 *
 * GC.heap_dump writes only to a path. With -overwrite that can be a FIFO. From JDK 22 the heap
 * itself goes to PATH.p0, to be appended later; a FIFO there is appended as if it were empty. JDK 8
 * seeks back in its file, so it needs a regular one.
 */
#ifndef JDIAG_COLLECTORS_HEAP_DUMP_H
#define JDIAG_COLLECTORS_HEAP_DUMP_H

#include "collectors/heap/jcmd.h"
#include "collectors/heap/request.h"
#include "core/source.h"
#include "helper/fifo_reader_timeout.h"
#include "target/tmpdir.h"

/* It borrows what heap_dump_init is given, and must not be moved. */
struct heap_dump {
	struct source piped; /* first, so that its read function can find the rest */
	const struct heap_request *request;
	const struct heap_estimate *estimate;
	struct target *target;
	struct jcmd *jcmd;

	bool is_split; /* the JVM writes the heap's segments to a second file */
	struct target_tmpdir tmpdir;
	int heap_fd; /* a pipe or a file */
	int header_fd;
	struct sink *header_sink;
	struct fd_source file;
	int64_t renewed_ns;
	struct fifo_reader_timeout timeout; /* runs while we hold the pipes */
};

void heap_dump_init(struct heap_dump *dump, const struct heap_request *request,
		    const struct heap_estimate *estimate, struct target *target, struct jcmd *jcmd);
void heap_dump_deinit(struct heap_dump *dump);

/* Chooses between pipes and a file, and creates their directory. Does not pause the JVM. */
int heap_dump_prepare(struct heap_dump *dump, struct error *err);

/* See heap_begin_dump. */
struct source *heap_dump_begin(struct heap_dump *dump, struct sink *header_sink, struct error *err);

#endif

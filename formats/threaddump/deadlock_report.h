/* Reads the JVM's own report of a deadlock, which knows threads only by name. */
#ifndef JDIAG_FORMATS_THREADDUMP_DEADLOCK_REPORT_H
#define JDIAG_FORMATS_THREADDUMP_DEADLOCK_REPORT_H

#include "formats/threaddump/thread_names.h"

/*
 * `rest` begins after "Found one Java-level deadlock:". Steps over the report and adds it to the
 * dump. The stacks that it repeats are not read again. `thread_index` serves all the reports of one
 * dump: it begins empty, and the caller frees it.
 */
void deadlock_report_parse(struct model *model, struct dump *dump, const struct thread_names *names,
			   struct table *thread_index, struct span *rest);

#endif

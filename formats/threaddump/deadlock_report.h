/* Parses the JVM's deadlock report, which identifies threads only by name. */
#ifndef JDIAG_FORMATS_THREADDUMP_DEADLOCK_REPORT_H
#define JDIAG_FORMATS_THREADDUMP_DEADLOCK_REPORT_H

#include "formats/threaddump/thread_names.h"

/*
 * `rest` begins after "Found one Java-level deadlock:". Consumes the report and adds it to the
 * dump. The stacks that the report repeats are skipped. All reports of one dump share
 * `thread_index`: it starts empty, and the caller frees it.
 */
void deadlock_report_parse(struct model *model, struct dump *dump, const struct thread_names *names,
			   struct table *thread_index, struct span *rest);

#endif

/* Decides whether a heap histogram or dump is safe, and estimates its pause. Asks the JVM nothing.
 */
#ifndef JDIAG_COLLECTORS_HEAP_ESTIMATE_H
#define JDIAG_COLLECTORS_HEAP_ESTIMATE_H

#include "collectors/heap/request.h"
#include "target/probe.h"

/* Fails if a known JVM bug or the pod's liveness probe forbids the request. */
int heap_estimate_make(const struct heap_request *request, struct target *target,
		       const struct target_probe *probe, struct heap_estimate *estimate,
		       struct error *err);

/* How long to wait for an operation with this estimate. */
int64_t heap_estimate_timeout_ns(const struct heap_estimate *estimate);

#endif

/* Where in Kubernetes a capture comes from, as the variables JDIAG_K8S_* say. */
#ifndef JDIAG_COLLECTORS_KUBERNETES_H
#define JDIAG_COLLECTORS_KUBERNETES_H

#include "collectors/heap/heap.h"
#include "core/model/model.h"

/* A value that has not the form that Kubernetes gives it is left out. */
void kubernetes_record_facts(struct model *model);

/* Here such a value is an error, since a limit that is left out protects nothing. */
int kubernetes_read_limits(struct heap_pod_limits *limits, struct error *err);

bool kubernetes_is_pod(void);

/* In any pod, and in jdiag's own image: a file that is made here is soon gone. */
bool kubernetes_is_ephemeral(void);

#endif

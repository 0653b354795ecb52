/*
 * Kubernetes metadata and limits of the JVM's pod. They come from the JDIAG_K8S_* environment
 * variables, which the kubectl plugin or a pod's manifest sets; the API server is never contacted.
 * docs/kubernetes.md lists the variables.
 */
#ifndef JDIAG_COLLECTORS_KUBERNETES_H
#define JDIAG_COLLECTORS_KUBERNETES_H

#include "collectors/heap/heap.h"
#include "core/model/model.h"

/* Adds the pod's name, resources and so on to the model's facts. Skips malformed values. */
void kubernetes_record_facts(struct model *model);

/* A malformed limit is ERROR_USAGE, because skipping it would leave the pod unprotected. */
int kubernetes_read_limits(struct heap_pod_limits *limits, struct error *err);

/* Whether jdiag was told that it runs in the JVM's pod. */
bool kubernetes_is_pod(void);

/* Whether jdiag runs in a pod or in its own image, where files are lost with the container. */
bool kubernetes_is_ephemeral(void);

#endif

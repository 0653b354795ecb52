/* Estimates how much ephemeral storage a pod uses, from the JVM's file system. */
#ifndef JDIAG_COLLECTORS_HEAP_POD_STORAGE_H
#define JDIAG_COLLECTORS_HEAP_POD_STORAGE_H

#include "target/target.h"

#define STORAGE_MAX_ENTRIES 200000 /* directory entries that are counted */
#define STORAGE_MAX_DEPTH 32

/*
 * Adds up the emptyDir volumes that it has mounted, and the files of its root that have changed
 * since it started. The kubelet also counts logs and the other containers, so this is a lower
 * bound. It follows no link and opens no file.
 */
int64_t pod_storage_used_bytes(struct target *target);

#endif

/* Where in Kubernetes a capture comes from, as the variables JDIAG_K8S_* say. */
#ifndef JDIAG_CLI_ORIGIN_H
#define JDIAG_CLI_ORIGIN_H

#include "core/model/model.h"

/* A value that has not the form that Kubernetes gives it is left out. */
void origin_record(struct model *model);

bool origin_is_pod(void);

/* In any pod, and in jdiag's own image: a file that is made here is soon gone. */
bool origin_is_short_lived(void);

#endif

/*
 * An abnormal state of the target JVM, stored as the fact FACT_CONDITION. The stored texts are
 * values of target.condition in the manifest and in JSON reports, so they never change.
 */
#ifndef JDIAG_CORE_MODEL_JVM_CONDITION_H
#define JDIAG_CORE_MODEL_JVM_CONDITION_H

#include "core/model/model.h"

enum jvm_condition {
	JVM_CONDITION_NONE, /* or a condition that only a later jdiag knows */
	JVM_CONDITION_STARTING,
	JVM_CONDITION_STOPPED, /* by a signal or a debugger */
	JVM_CONDITION_IN_VM_OPERATION,
	JVM_CONDITION_STUCK_BEFORE_SAFEPOINT,
	JVM_CONDITION_NOT_ANSWERING,
	JVM_CONDITION_EXITED,
	JVM_CONDITION_COUNT,
};

/* Replaces an earlier condition. JVM_CONDITION_NONE changes nothing. */
void model_set_jvm_condition(struct model *model, enum jvm_condition condition);
enum jvm_condition model_jvm_condition(const struct model *model);

#endif

#include "core/model/jvm_condition.h"

#include <string.h>

static const char *const stored_texts[JVM_CONDITION_COUNT] = {
	[JVM_CONDITION_STARTING] = "starting",
	[JVM_CONDITION_STOPPED] = "stopped",
	[JVM_CONDITION_IN_VM_OPERATION] = "in a long VM operation",
	[JVM_CONDITION_STUCK_BEFORE_SAFEPOINT] = "stuck before a safepoint",
	[JVM_CONDITION_NOT_ANSWERING] = "not answering",
	[JVM_CONDITION_EXITED] = "exited",
};

void model_set_jvm_condition(struct model *model, enum jvm_condition condition)
{
	model_set_text(model, FACT_CONDITION, stored_texts[condition]);
}

enum jvm_condition model_jvm_condition(const struct model *model)
{
	const char *text = model_fact_text(model, FACT_CONDITION);
	for (enum jvm_condition each = JVM_CONDITION_NONE + 1; each < JVM_CONDITION_COUNT; each++)
		if (strcmp(text, stored_texts[each]) == 0)
			return each;
	return JVM_CONDITION_NONE;
}

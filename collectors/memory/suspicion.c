#include "collectors/memory/suspicion.h"

#define FULL_HEAP_SHARE 0.7

bool memory_is_suspect(const struct capture_session *session)
{
	int64_t limit = model_fact_number(session->model, FACT_HEAP_MAX, 0);
	return limit > 0 && (double)session->metrics.metrics[METRIC_HEAP_USED] >=
				    (double)limit * FULL_HEAP_SHARE;
}

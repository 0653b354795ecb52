#include "jvmti-agent/shared/alloc_interval.h"

#include "jvmti-agent/shared/os.h"

#define PERIOD_NS (250 * MILLISECOND)

/* More than a factor of two apart, so that a steady rate settles at one interval. */
#define FEW_SAMPLES_PER_SECOND 50
#define MANY_SAMPLES_PER_SECOND 200

/* So many in one period mean that the rate has jumped, which cannot wait for the worker. */
#define BURST_SAMPLES 150

void alloc_interval_init(struct alloc_interval *interval, uint32_t min_bytes, uint32_t max_bytes,
			 int64_t now_ns)
{
	interval->bytes = interval->max_bytes = max_bytes;
	interval->min_bytes = min_bytes && min_bytes < max_bytes ? min_bytes : max_bytes;
	interval->samples = 0;
	interval->adjusted_ns = now_ns;
}

bool alloc_interval_count_sample(struct alloc_interval *interval)
{
	return ++interval->samples >= BURST_SAMPLES &&
	       atomic_exchange(&interval->bytes, interval->max_bytes) != interval->max_bytes;
}

bool alloc_interval_adjust(struct alloc_interval *interval, bool is_over_budget, int64_t now_ns)
{
	int64_t elapsed_ns = now_ns - interval->adjusted_ns;
	if (interval->min_bytes == interval->max_bytes || elapsed_ns < PERIOD_NS)
		return false;
	interval->adjusted_ns = now_ns;
	int64_t per_second = atomic_exchange(&interval->samples, 0) * SECOND / elapsed_ns;
	uint64_t bytes = interval->bytes;
	if (is_over_budget || per_second > MANY_SAMPLES_PER_SECOND)
		bytes *= 2;
	else if (per_second < FEW_SAMPLES_PER_SECOND)
		bytes /= 2;
	interval->bytes = bytes < interval->min_bytes	? interval->min_bytes
			  : bytes > interval->max_bytes ? interval->max_bytes
							: (uint32_t)bytes;

	/* Even if it is unchanged: two threads may have set the JVM's interval in the wrong order.
	 */
	return true;
}

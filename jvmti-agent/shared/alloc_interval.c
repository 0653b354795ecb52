#include "jvmti-agent/shared/alloc_interval.h"

#include "jvmti-agent/shared/os.h"

#define PERIOD_NS (250 * MILLISECOND)

/* What a JVM gets that would have fewer at the initial interval. */
#define FEW_SAMPLES_PER_SECOND 100

/* So many in one period mean that the rate has jumped, which cannot wait for the worker. */
#define BURST_SAMPLES 150

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high)
{
	return value < low ? low : value > high ? high : value;
}

void alloc_interval_init(struct alloc_interval *interval, uint32_t min_bytes,
			 uint32_t initial_bytes, uint32_t max_samples_per_second, int64_t now_ns)
{
	interval->bytes = interval->peak_bytes = interval->initial_bytes = initial_bytes;
	interval->min_bytes = min_bytes < initial_bytes ? min_bytes : initial_bytes;
	interval->max_samples_per_second = max_samples_per_second ? max_samples_per_second : 1;
	interval->samples = 0;
	interval->drawn_bytes = 0;
	interval->adjusted_ns = now_ns;
}

bool alloc_interval_count_sample(struct alloc_interval *interval, uint32_t drawn_bytes)
{
	interval->drawn_bytes += drawn_bytes;
	if (++interval->samples < BURST_SAMPLES || interval->bytes >= interval->initial_bytes)
		return false;
	interval->bytes = interval->initial_bytes;
	return true;
}

bool alloc_interval_adjust(struct alloc_interval *interval, bool is_over_budget, int64_t now_ns)
{
	int64_t elapsed_ns = now_ns - interval->adjusted_ns;
	if (!interval->min_bytes || elapsed_ns < PERIOD_NS)
		return false;
	interval->adjusted_ns = now_ns;
	interval->samples = 0;

	/* Not from the number of samples: many threads still have an earlier interval. */
	uint64_t bytes_per_second = atomic_exchange(&interval->drawn_bytes, 0) * 1000 /
				    (uint64_t)(elapsed_ns / MILLISECOND);
	uint64_t initial = interval->initial_bytes, present = interval->bytes;
	uint64_t longest = initial > ALLOC_INTERVAL_MAX_BYTES ? initial : ALLOC_INTERVAL_MAX_BYTES;
	uint64_t bytes = is_over_budget ? initial : bytes_per_second / FEW_SAMPLES_PER_SECOND;
	if (bytes >= initial)
		bytes = clamp(bytes_per_second / interval->max_samples_per_second, initial,
			      longest);
	bytes = clamp(bytes, clamp(present / 2, interval->min_bytes, longest), longest);
	interval->bytes = (uint32_t)bytes;
	if (bytes > interval->peak_bytes)
		interval->peak_bytes = (uint32_t)bytes;

	/* Even if unchanged: two threads may have set the JVM's interval in the wrong order. */
	return true;
}

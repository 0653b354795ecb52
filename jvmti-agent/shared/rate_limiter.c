#include "jvmti-agent/shared/rate_limiter.h"

#include "jvmti-agent/shared/os.h"

#define PERIOD_NS (250 * MILLISECOND)

/* After half a second's samples in one period, the divisor doubles at every so many more. */
#define BURST_STEP_SAMPLES 32

static void set_divisor(struct rate_limiter *limiter, uint64_t divisor)
{
	divisor = divisor < RATE_LIMITER_MAX_DIVISOR ? divisor : RATE_LIMITER_MAX_DIVISOR;
	limiter->divisor = divisor ? (uint32_t)divisor : 1;
}

void rate_limiter_init(struct rate_limiter *limiter, uint32_t samples_per_second, int64_t now_ns)
{
	limiter->divisor = 1;
	limiter->samples_per_second = samples_per_second ? samples_per_second : 1;
	limiter->samples = 0;
	limiter->events = 0;
	limiter->adjusted_ns = now_ns;
}

void rate_limiter_count_sample(struct rate_limiter *limiter)
{
	uint32_t divisor = limiter->divisor, samples = ++limiter->samples;
	limiter->events += divisor;
	if (samples > limiter->samples_per_second / 2 && samples % BURST_STEP_SAMPLES == 0)
		set_divisor(limiter, 2 * (uint64_t)divisor);
}

void rate_limiter_adjust(struct rate_limiter *limiter, int64_t now_ns)
{
	int64_t elapsed_ns = now_ns - limiter->adjusted_ns;
	if (elapsed_ns < PERIOD_NS)
		return;
	limiter->adjusted_ns = now_ns;
	limiter->samples = 0;
	double events = (double)atomic_exchange(&limiter->events, 0);
	double wanted = (double)limiter->samples_per_second * (double)elapsed_ns / SECOND;
	set_divisor(limiter, (uint64_t)(events / wanted + 0.5));
}

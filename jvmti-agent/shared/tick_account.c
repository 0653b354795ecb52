#include "jvmti-agent/shared/tick_account.h"

/* So many ticks in quick succession are all sampled. */
#define BURST_SAMPLES 16

/* Three standard deviations. */
#define SIGNIFICANT_VARIANCES 9

void tick_account_init(struct tick_account *account, int64_t tick_ns)
{
	account->tick_ns = tick_ns;
	account->next_free_ns = INT64_MIN;
}

int64_t tick_account_weigh(struct tick_account *account, int64_t time_ns, int64_t interval_ns,
			   int64_t random_ns)
{
	int64_t weight_ns = account->tick_ns, free_ns = account->next_free_ns;
	int64_t earliest_ns = time_ns - BURST_SAMPLES * interval_ns;
	if (free_ns <= time_ns)
		account->next_free_ns =
			(free_ns > earliest_ns ? free_ns : earliest_ns) + interval_ns;
	else if (interval_ns > account->tick_ns)
		weight_ns = random_ns < account->tick_ns ? interval_ns : 0;
	account->variance_us2 += weight_ns / 1000 * (weight_ns / 1000);
	return weight_ns;
}

int64_t tick_account_missed_ns(const struct tick_account *account)
{
	/* The ticks that were expected and did not come vary too. */
	int64_t difference_ns = account->difference_ns;
	double difference_us = (double)difference_ns / 1000;
	double variance =
		(double)account->variance_us2 + difference_us * (double)account->tick_ns / 1000;
	return difference_ns > 0 && difference_us * difference_us > SIGNIFICANT_VARIANCES * variance
		       ? difference_ns
		       : 0;
}

#include "collectors/memory/walk_attempts.h"

#include <math.h>
#include <sys/param.h>

/* A walk that has this share of the heap in use has missed little, even if its objects moved. */
#define FULL_SHARE 0.98

/*
 * A walk with less than these shares is small. One wrong reference can hide most of the heap, and
 * can do so at the same place in each attempt, so a small result needs more proof.
 */
#define LARGE_SHARE 0.5
#define LARGE_THRASHING_SHARE 0.8
#define AGREEMENTS_FOR_SMALL 3U

#define IMPROVING_ATTEMPTS_MAX 3
#define IMPROVING_OBJECTS_MAX 2000000

static bool is_near(uint64_t one, uint64_t other)
{
	return fabs((double)one - (double)other) <= HEAP_WALK_ERROR_SHARE * (double)other;
}

static bool agree(const struct heap_walk_totals *one, const struct heap_walk_totals *other)
{
	return is_near(one->bytes, other->bytes) && is_near(one->strong_bytes, other->strong_bytes);
}

/*
 * What the first roots lose, a thread's stack may still reach; that is the worse result. Bytes
 * beyond the heap in use were counted twice.
 */
uint64_t walk_attempt_score(const struct walk_attempt *attempt)
{
	uint64_t sum = attempt->totals.bytes + attempt->totals.strong_bytes,
		 most = 2 * attempt->heap_bytes;
	return attempt->is_thrashing && most && sum > most ? most - MIN(sum - most, most - 1) : sum;
}

static bool is_whole(const struct walk_attempt *attempt, unsigned agreements)
{
	const struct heap_walk_totals *totals = &attempt->totals;
	double of_heap = (double)totals->strong_bytes / (double)MAX(attempt->heap_bytes, 1);
	bool is_large = of_heap >= (attempt->is_thrashing ? LARGE_THRASHING_SHARE : LARGE_SHARE);
	if (!totals->objects)
		return false;
	if (!attempt->saw_collection)
		return !totals->lost &&
		       (double)totals->invalid <= HEAP_WALK_ERROR_SHARE * (double)totals->objects &&
		       (is_large || agreements || !attempt->was_quick);

	bool has_no_errors = !totals->lost && !totals->invalid;
	if (has_no_errors && of_heap >= FULL_SHARE && of_heap <= 1 + HEAP_WALK_ERROR_SHARE)
		return true;
	bool is_calm = has_no_errors && !attempt->is_thrashing;
	if (is_large)
		return agreements || (is_calm && !attempt->many_moved);
	return !totals->lost && agreements >= (is_calm ? 1 : AGREEMENTS_FOR_SMALL);
}

bool walk_attempts_add(struct walk_attempts *attempts, const struct walk_attempt *attempt)
{
	const struct heap_walk_totals *totals = &attempt->totals;
	uint64_t score = walk_attempt_score(attempt);

	/* Two attempts that saw much less than an earlier one prove nothing. */
	bool agrees = attempts->count &&
		      (agree(totals, &attempts->best) || (agree(totals, &attempts->previous) &&
							  score >= attempts->best_score / 4 * 3));
	attempts->agreements = agrees ? attempts->agreements + 1 : 0;
	attempts->count++;
	attempts->previous = *totals;
	if (score > attempts->best_score) {
		attempts->best_score = score;
		attempts->best = *totals;
	}
	return is_whole(attempt, attempts->agreements);
}

/*
 * A concurrent collector also moves old objects, such as classes and thread-local keys. A few of
 * those change no total, but can change the paths of much of the heap.
 */
bool walk_attempts_want_another(const struct walk_attempts *attempts,
				const struct walk_attempt *latest)
{
	return latest->is_concurrent && latest->saw_collection &&
	       latest->totals.objects <= IMPROVING_OBJECTS_MAX &&
	       attempts->count < IMPROVING_ATTEMPTS_MAX;
}

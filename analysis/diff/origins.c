#include "analysis/diff/origins.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/diff/moves.h"

/* Smaller changes are not listed, however sure. */
#define LEAST_SHARE 0.01
#define LEAST_GROWTH 0.1

/* By so much a machine's speed, or a steady load, may differ from one capture to the next. */
#define MOST_DRIFT 1.25
#define LEAST_TELLING_REST 0.1

#define MOST 0.75 /* of a change: the method that has so much of it explains it */
#define MUCH 0.25
#define DILUTED 0.6 /* growth, next to another method's */
#define CONCENTRATED 1.5
#define GROWTH_OF_NEW_CODE 20
#define MAX_DESCENTS 8

#define CRITICAL_SHARE 0.5

static const double least_changes[] = {
	[UNIT_SHARE] = 0, [UNIT_CORES] = 0.001, [UNIT_THREADS] = 0.1, [UNIT_BYTE_RATE] = 1e5};

/* A method's part of the stacks that are still unexplained. */
struct account {
	struct pair pair;
	double in_java[SIDE_COUNT];
	uint64_t stamp; /* of the last stack that counted, since a method can recur in one */
	double set_aside;
	bool is_sure;
	bool is_visited;

	/* Of the change of the method that was last surveyed, the part that it has a hand in. */
	double below, below_depth; /* the latter weighs depth by the size of the part */
	double below_size;
	double as_callee;
	double as_caller;
};

struct search {
	const struct calls *calls;
	const struct ledger *ledger;
	struct account *accounts; /* by callee */
	uint32_t count;
	const bool *is_moved; /* by callee */
	uint32_t *tops;	      /* by node: the outermost call of the method last marked, or 0 */
	int sign;	      /* of the changes that are sought */
	bool *is_explained;   /* by entry */
	bool has_java;
	double in_java[SIDE_COUNT];
	double least_change;
	double threshold;
	uint64_t stamp;
};

static void book(struct search *search, const struct entry *entry, int sign)
{
	const struct calls *calls = search->calls;
	bool is_java = !search->has_java || calls_node(calls, entry->node)->has_java;
	double in_java[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		in_java[side] = is_java * sign * entry->pair.sides[side].level;
		search->in_java[side] += in_java[side];
	}
	search->stamp++;
	for (uint32_t at = entry->node; at; at = calls_node(calls, at)->parent) {
		struct account *account = &search->accounts[calls_node(calls, at)->callee];
		if (account->stamp == search->stamp)
			continue;
		account->stamp = search->stamp;
		pair_add(&account->pair, &entry->pair, sign);
		account->set_aside += sign < 0 ? pair_change(&entry->pair) : 0;
		for (enum side side = 0; side < SIDE_COUNT; side++)
			account->in_java[side] += in_java[side];
	}
}

static double level_of(const struct account *account, enum side side)
{
	return account->pair.sides[side].level;
}

static double lower_level(const struct account *account)
{
	return MIN(level_of(account, SIDE_BEFORE), level_of(account, SIDE_AFTER));
}

/* What the level would be after, had the method only gone along with all other Java code. */
static double expected_level(const struct search *search, const struct account *account)
{
	bool rises = search->sign > 0;
	double rest[SIDE_COUNT], baseline = search->ledger->baseline;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		rest[side] = MAX(search->in_java[side] - account->in_java[side], 1e-12);
	enum side smaller = rises ? SIDE_BEFORE : SIDE_AFTER;
	double drift = rest[SIDE_AFTER] / rest[SIDE_BEFORE] / baseline;
	if (rest[smaller] <= search->in_java[smaller] * LEAST_TELLING_REST)
		drift = rises ? MOST_DRIFT : 1 / MOST_DRIFT;
	drift = rises ? MAX(1, MIN(drift, MOST_DRIFT)) : MIN(1, MAX(drift, 1 / MOST_DRIFT));
	return level_of(account, SIDE_BEFORE) * baseline * drift;
}

static bool is_sure(const struct search *search, uint32_t method)
{
	const struct account *account = &search->accounts[method];
	if (search->sign * pair_change(&account->pair) < search->least_change ||
	    search->is_moved[method] || calls_callee(search->calls, method)->kind >= FRAME_BROKEN)
		return false;
	double expected = expected_level(search, account), after = level_of(account, SIDE_AFTER);
	double excess = search->sign * (after - expected);
	return excess >= MIN(expected, after) * LEAST_GROWTH &&
	       excess >=
		       search->threshold * noise_of_change(&account->pair, search->ledger->quanta);
}

/* Highest for a method that has all of a change and little else. */
static double prominence(const struct account *account)
{
	return fabs(pair_change(&account->pair)) /
	       sqrt(level_of(account, SIDE_BEFORE) + level_of(account, SIDE_AFTER));
}

static double growth(const struct account *account)
{
	double change = fabs(pair_change(&account->pair));
	return change / (lower_level(account) + change / GROWTH_OF_NEW_CODE);
}

static uint32_t find_most_prominent(struct search *search)
{
	uint32_t best = 0;
	for (uint32_t method = 1; method < search->count; method++) {
		struct account *account = &search->accounts[method];
		account->is_visited = false;
		account->is_sure = is_sure(search, method);
		if (account->is_sure &&
		    (!best || prominence(account) > prominence(&search->accounts[best])))
			best = method;
	}
	return best;
}

static void mark_calls(struct search *search, uint32_t method)
{
	for (uint32_t node = 1; node < search->calls->nodes.count; node++) {
		const struct call_path *call = calls_node(search->calls, node);
		uint32_t above = search->tops[call->parent];
		search->tops[node] = above || call->callee != method ? above : node;
	}
}

static void survey_entry(struct search *search, const struct entry *entry, uint32_t method)
{
	const struct calls *calls = search->calls;
	uint32_t depth = 0, top = search->tops[entry->node], at;
	for (at = entry->node; at != top; at = calls_node(calls, at)->parent)
		depth++;
	double part = pair_change(&entry->pair) / pair_change(&search->accounts[method].pair);
	search->stamp++;
	for (at = entry->node; at != top; at = calls_node(calls, at)->parent, depth--) {
		struct account *account = &search->accounts[calls_node(calls, at)->callee];
		account->as_callee += depth == 1 ? part : 0;
		if (account->stamp == search->stamp)
			continue;
		account->stamp = search->stamp;
		account->below += part;
		account->below_size += fabs(part);
		account->below_depth += fabs(part) * depth;
	}
	for (at = calls_node(calls, top)->parent; at; at = calls_node(calls, at)->parent) {
		uint32_t caller = calls_node(calls, at)->callee;
		if (caller != method && calls_callee(calls, caller)->is_own) {
			search->accounts[caller].as_caller += part;
			break;
		}
	}
}

static void survey(struct search *search, uint32_t method)
{
	for (struct account *at = search->accounts; at < search->accounts + search->count; at++)
		at->below = at->below_depth = at->below_size = at->as_callee = at->as_caller = 0;
	search->accounts[method].is_visited = true;
	mark_calls(search, method);
	const struct entry *entry;
	for (uint32_t i = 0; (entry = table_row(&search->ledger->entries, i)); i++)
		if (!search->is_explained[i] && search->tops[entry->node])
			survey_entry(search, entry, method);
}

static bool is_rival(const struct account *rival, const struct account *account,
		     double least_growth)
{
	return rival->is_sure && growth(rival) >= growth(account) * least_growth;
}

/*
 * After a survey: the deepest method below that has most of the change, or else one that has much
 * of it and grew far more. The application's code is never left for a library's, since that is
 * more likely to be called more often than to have become slower.
 */
static uint32_t find_deeper(const struct search *search, uint32_t method)
{
	const struct account *account = &search->accounts[method];
	bool needs_own = calls_callee(search->calls, method)->is_own;
	uint32_t best = 0;
	double best_rank = 0;
	for (uint32_t other = 1; other < search->count; other++) {
		const struct account *rival = &search->accounts[other];
		bool is_own = calls_callee(search->calls, other)->is_own,
		     has_most = rival->below >= MOST;
		if (rival->below < MUCH || rival->is_visited || (needs_own && !is_own) ||
		    !is_rival(rival, account, has_most ? DILUTED : CONCENTRATED))
			continue;
		double rank = has_most ? rival->below_depth / rival->below_size : rival->below;
		rank += is_own ? STACK_MAX_DEPTH : 0;
		if (rank > best_rank) {
			best = other;
			best_rank = rank;
		}
	}
	return best;
}

static void find_neighbours(const struct search *search, struct change *change)
{
	change->caller = change->within = 0;
	for (uint32_t other = 1; other < search->count; other++) {
		const struct account *account = &search->accounts[other];
		if (account->as_caller > MAX(search->accounts[change->caller].as_caller, 0.5))
			change->caller = other;
		if (other != change->method &&
		    account->as_callee > MAX(search->accounts[change->within].as_callee, 0.5))
			change->within = other;
	}
}

static struct change trace(struct search *search, uint32_t method)
{
	struct change change = {.ledger = search->ledger};
	for (int step = 0; method && step < MAX_DESCENTS; step++) {
		change.method = method;
		survey(search, method);
		method = find_deeper(search, method);
	}
	find_neighbours(search, &change);

	/* A library's change is its caller's, if that has grown with it. */
	const struct account *caller = &search->accounts[change.caller];
	if (change.caller && !calls_callee(search->calls, change.method)->is_own &&
	    caller->as_caller >= MOST &&
	    is_rival(caller, &search->accounts[change.method], DILUTED)) {
		change.method = change.caller;
		survey(search, change.method);
		find_neighbours(search, &change);
	}
	return change;
}

static void weigh(const struct search *search, double whole, struct change *change)
{
	const struct account *account = &search->accounts[change->method];
	double *levels = change->levels, rise = pair_change(&account->pair);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		levels[side] = level_of(account, side) < whole * 1e-9 ? 0 : level_of(account, side);
	change->margin = Z_95 * noise_of_change(&account->pair, search->ledger->quanta);
	change->share = fabs(rise) / whole;
	change->is_rest = fabs(account->set_aside) > fabs(rise) * LEAST_GROWTH;
	change->is_in_vm = account->in_java[SIDE_BEFORE] + account->in_java[SIDE_AFTER] <
			   (levels[SIDE_BEFORE] + levels[SIDE_AFTER]) / 2;
	if (rise > 0 && !change->is_in_vm)
		change->severity = change->share >= CRITICAL_SHARE && rise >= levels[SIDE_BEFORE]
					   ? SEVERITY_CRITICAL
					   : SEVERITY_WARNING;
}

/* The stacks of the method that was last surveyed. */
static void set_aside(struct search *search)
{
	const struct entry *entry;
	for (uint32_t i = 0; (entry = table_row(&search->ledger->entries, i)); i++) {
		if (search->is_explained[i] || !search->tops[entry->node])
			continue;
		search->is_explained[i] = true;
		book(search, entry, -1);
	}
}

/* Undoes all setting aside. Returns how many methods are large enough to be tested. */
static uint64_t open_accounts(struct search *search)
{
	memset(search->accounts, 0, search->count * sizeof *search->accounts);
	memset(search->is_explained, 0, search->ledger->entries.count * sizeof(bool));
	memset(search->in_java, 0, sizeof search->in_java);
	const struct entry *entry;
	for (uint32_t i = 0; (entry = table_row(&search->ledger->entries, i)); i++)
		search->has_java |= calls_node(search->calls, entry->node)->has_java;
	for (uint32_t i = 0; (entry = table_row(&search->ledger->entries, i)); i++)
		book(search, entry, 1);
	uint64_t tests = 0;
	for (const struct account *at = search->accounts; at < search->accounts + search->count;
	     at++)
		tests += MAX(level_of(at, SIDE_BEFORE), level_of(at, SIDE_AFTER)) >=
			 search->least_change;
	return tests;
}

/* Solves rise = threshold * error for a tenth of the whole, with independent draws. */
static double find_detectable(const struct search *search)
{
	const struct ledger *ledger = search->ledger;
	double level = ledger->whole.sides[SIDE_BEFORE].level / 10;
	double z2 = search->threshold * search->threshold;
	double half = z2 * MAX(ledger->quanta[SIDE_BEFORE], ledger->quanta[SIDE_AFTER]) / 2;
	double rise = half +
		      sqrt(half * half +
			   z2 * level * (ledger->quanta[SIDE_BEFORE] + ledger->quanta[SIDE_AFTER]));
	return level > 0 ? MAX(MAX(rise, search->least_change) / level, LEAST_GROWTH) : 0;
}

static void list_changes(struct search *search, double whole, struct table *changes)
{
	for (uint32_t found = 0, method;
	     found < ORIGINS_MAX_CHANGES && (method = find_most_prominent(search)); found++) {
		struct change change = trace(search, method);
		weigh(search, whole, &change);
		table_append(changes, &change);
		set_aside(search);
	}
}

int origins_find(const struct origins_request *request, struct table *changes, double *detectable,
		 struct error *err)
{
	const struct calls *calls = request->calls;
	const struct ledger *ledger = request->ledger;
	AUTO_FREE struct account *accounts = calloc(calls->callees.count, sizeof *accounts);
	AUTO_FREE bool *is_moved = calloc(calls->callees.count, sizeof *is_moved);
	AUTO_FREE uint32_t *tops = calloc(calls->nodes.count, sizeof *tops);
	AUTO_FREE bool *is_explained = calloc((size_t)ledger->entries.count + 1, sizeof(bool));
	if (!accounts || !is_moved || !tops || !is_explained)
		return error_no_memory(err);
	if (moves_find(calls, ledger, is_moved, err) < 0)
		return -1;
	struct search search = {
		calls,
		ledger,
		accounts,
		calls->callees.count,
		is_moved,
		tops,
		.is_explained = is_explained,
		.least_change = MAX(request->whole * LEAST_SHARE, least_changes[ledger->unit])};
	for (search.sign = 1; request->whole > 0 && search.sign >= -1; search.sign -= 2) {
		search.threshold = noise_threshold(request->probability, open_accounts(&search));
		*detectable = find_detectable(&search);
		list_changes(&search, request->whole, changes);
	}
	return changes->overflow ? error_no_memory(err) : 0;
}

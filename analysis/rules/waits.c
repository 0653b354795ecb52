/* Waits in the middle of work that no lock or pool explains; and notes on where the time goes. */
#include "analysis/rules/rules.h"

#include <sys/param.h>

#include "core/clock.h"

#define BLOCKED_LOOP_SHARE 0.2
#define BLOCKED_LOOP_SAMPLES 10
#define BLOCKED_LOOP_SIGHTINGS 2

/* One request at a time is enough if each waits this long. */
#define LONE_THREADS 0.7
#define LONE_WAIT_NS NS_PER_SECOND

/* Outside requests, a loop that sleeps between its rounds looks much like a task that does. */
#define BACKGROUND_SLEEPERS 3
#define BACKGROUND_CROWD 5.5
#define MOSTLY 0.7
#define FILLED_SHARE 0.9
#define PINNED_SHARE 0.7 /* of the cores, which is how many carriers there are */

#define OBSERVATIONS_MAX 3
#define OBSERVED_SHARE 0.1
#define OBSERVED_SAMPLES 10

struct wording {
	const char *kind;
	const char *title; /* of a fault */
	const char *plain; /* what the thread does */
	const char *next;
};

static const struct wording wordings[DOING_COUNT] = {
	[DOING_RUN] = {.plain = "Computing"},
	[DOING_HELD] = {.plain = "Held up by the JVM"},
	[DOING_LOCK] = {.plain = "Waiting for a lock"},
	[DOING_PINNED] = {.plain = "Carrying a virtual thread"},
	[DOING_POOL] = {.plain = "Waiting for a pool"},
	[DOING_NETWORK] = {"slow-io", "Slow downstream call", "Waiting for the network",
			   "Look at the service that it calls; give the call a time-out and a "
			   "limit of its own."},
	[DOING_FILE] = {"slow-io", "Slow file I/O", "Waiting for a file",
			"Look at the disk or pipe behind it; buffer the I/O, or move it out of the "
			"request."},
	[DOING_NATIVE] = {"slow-io", "Slow native call", "Waiting in native code",
			  "Find out what the native code waits for; jdiag report --details shows "
			  "its frames."},
	[DOING_SLEEP] = {"slow-wait", "Sleeping in the middle of work", "Sleeping",
			 "If it is retrying, look at what fails; otherwise schedule the work "
			 "instead of sleeping."},
	[DOING_FUTURE] =
		{"slow-wait", "Slow wait for a result", "Waiting for a result",
		 "Find what is to complete it, often a remote call; give the wait a time-out."},
	[DOING_PERMIT] =
		{"slow-wait", "Slow wait for a permit", "Waiting for a permit",
		 "Look for a path that does not release the semaphore, or raise its limit."},
	[DOING_PUT] = {"slow-wait", "A queue is full", "Waiting for room in a queue",
		       "Its consumer is too slow or has stopped: look at that thread."},
	[DOING_TAKE] = {"slow-wait", "Slow wait on a queue", "Waiting on a queue",
			"Find what is to fill the queue; give the wait a time-out."},
	[DOING_CONDITION] = {"slow-wait", "Slow wait for a signal", "Waiting for a signal",
			     "Find what is to signal it; give the wait a time-out."},
};

static const struct wording slow_database = {
	"slow-io", "Slow database call", "Waiting for the database",
	"Look at the query's plan, and at the database's locks and load."};

static const struct wording *wording_of(const struct stance *stance)
{
	return stance->doing == DOING_NETWORK && stance->below & ROLE_DATABASE
		       ? &slow_database
		       : &wordings[stance->doing];
}

static void describe(struct inquiry *inquiry, struct finding *finding, const struct party *party)
{
	const struct sight *sight = party_typical(party);
	give_evidence(inquiry, finding, "%s at %s; %s", say_threads(inquiry, party->threads),
		      say_trail(inquiry, sight->stack, sight->stance.site),
		      say_waits(inquiry, party));
	name_sites(inquiry, finding, party);
}

static bool blocks_its_loop(const struct inquiry *inquiry, const struct group *group,
			    const struct party *party)
{
	double share;
	party_chief(party, &share);
	if (!inquiry->study->is_timed)
		return party->samples >= BLOCKED_LOOP_SIGHTINGS && group->doing != DOING_LOCK;
	return party->threads * share >= BLOCKED_LOOP_SHARE &&
	       party->samples >= BLOCKED_LOOP_SAMPLES &&
	       (group->doing != DOING_LOCK || party->slow > party->threads / 2);
}

void rule_event_loop(struct inquiry *inquiry)
{
	const struct group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(inquiry, rank, &index)); rank++) {
		if (!group->is_in_event_loop || !doing_is_waiting(group->doing) ||
		    group_is_explained(group))
			continue;
		AUTO_PARTY struct party party = party_of_group(inquiry->study, index);

		/* A dump catches a loop in its own reads and writes, which never block. */
		const struct sight *sight = party_typical(&party);
		bool is_own_io =
			sight->is_from_dump && group->doing == DOING_NETWORK &&
			cast_nearest(inquiry->cast, sight->stack, MAKER_LIBRARY) !=
				cast_nearest(inquiry->cast, sight->stack, MAKER_STRANGER) &&
			!(sight->stance.below & (ROLE_REMOTE | ROLE_DATABASE));
		if (is_own_io || !blocks_its_loop(inquiry, group, &party))
			continue;
		struct finding *finding = inquiry_report(
			inquiry, "event-loop-blocked", SEVERITY_WARNING, "An event loop is blocked",
			"Every connection of that loop waits meanwhile: move the call to a worker "
			"pool.");
		describe(inquiry, finding, &party);
		give_evidence(inquiry, finding, "%s: %s", wording_of(&sight->stance)->plain,
			      say_who(inquiry, &party));
		inquiry_weigh(inquiry, finding, party_explain(&party));
	}
}

/*
 * A loop that waits for work can look like any other wait, however deep it is; and reading the next
 * request can look like reading an answer.
 */
static bool could_be_idle(const struct group *group, const struct party *party)
{
	const struct stance *stance = &party_typical(party)->stance;
	bool is_call = group->doing == DOING_NETWORK;
	if (party->in_requests > party->threads / 2 || group->burden >= group->threads + 1)
		return false;
	if (party->mid_task > party->threads / 2)
		return !is_call && group->doing != DOING_PUT && group->burden < BACKGROUND_SLEEPERS;
	if (is_call && stance->below & ROLE_DATABASE)
		return false;
	if (party->threads < BACKGROUND_CROWD)
		return true;
	if (is_call)
		return !(stance->below & ROLE_REMOTE) &&
		       !cast_traits(&party->study->cast, stance->site)->is_client;
	bool gets_somewhere = party->waits && party->still <= party->threads / 2;
	return (group->doing != DOING_SLEEP && group->doing != DOING_FUTURE) ||
	       (!gets_somewhere && stance->setting != SETTING_TASK);
}

/* One dump cannot tell a slow call from a frequent one, but it can show a pool used up. */
static bool fills_its_pool(const struct party *party)
{
	const struct pool *pool = party_pool(party);
	return pool && pool->size >= BACKGROUND_CROWD &&
	       party->threads >= pool->size * FILLED_SHARE;
}

static bool is_slow(const struct inquiry *inquiry, const struct group *group,
		    const struct party *party)
{
	const struct study *study = inquiry->study;
	if (could_be_idle(group, party))
		return false;
	if (!study->is_timed && study->dumps <= 1)
		return (!study->dumps || fills_its_pool(party)) &&
		       inquiry_is_weighty(inquiry, group->burden, party->samples);
	if (!party->waits && party->slow < party->threads * MOSTLY)
		return false;
	if (party->in_requests > party->threads / 2 && party->slow >= LONE_THREADS &&
	    party->longest_ns >= LONE_WAIT_NS && party->slow >= study->working / 2)
		return true;
	return inquiry_is_weighty(inquiry, group->burden * party->slow / party->threads,
				  party->samples);
}

static void report_slow(struct inquiry *inquiry, const struct party *party,
			const struct party *runners)
{
	const struct sight *sight = party_typical(party), *runner = party_typical(runners);
	const struct wording *wording = wording_of(&sight->stance);
	struct finding *finding = inquiry_report(
		inquiry, wording->kind, SEVERITY_WARNING,
		say(inquiry, "%s in %s", wording->title, say_sites(inquiry, party)), wording->next);
	name_cause(inquiry, finding, runner->stance.site);
	describe(inquiry, finding, party);
	if (runner->stance.site) {
		give_evidence(inquiry, finding, "The work is done by %s, mostly at %s",
			      say_who(inquiry, runners),
			      say_trail(inquiry, runner->stack, runner->stance.site));
		finding->next = "Make that work shorter, or stop waiting for it.";
	}
	mention_saturation(inquiry, finding, party);
	double threads = party_explain(party);
	if (threads >= party->threads + 1)
		give_evidence(inquiry, finding, "Waiting for those in turn: %s",
			      say_threads(inquiry, threads - party->threads));
	inquiry_weigh(inquiry, finding, threads + party_explain(runners));
}

static void find_slow_waits(struct inquiry *inquiry, bool for_results)
{
	const struct group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(inquiry, rank, &index)); rank++) {
		if (!wordings[group->doing].kind || (group->doing == DOING_FUTURE) != for_results ||
		    group_is_explained(group))
			continue;
		AUTO_PARTY struct party party = party_of_group(inquiry->study, index);
		AUTO_PARTY struct party runners = party_of_holders(inquiry->study, index);
		if (is_slow(inquiry, group, &party))
			report_slow(inquiry, &party, &runners);
	}
}

void rule_slow_wait(struct inquiry *inquiry)
{
	find_slow_waits(inquiry, false);
}

void rule_slow_result(struct inquiry *inquiry)
{
	find_slow_waits(inquiry, true);
}

/* Before JDK 24 only the lock profile says where a virtual thread waits for a monitor. */
static void describe_blocked(struct inquiry *inquiry, struct finding *finding)
{
	const struct study *study = inquiry->study;
	double duration_ns = (double)MAX(view_duration_ns(study->view, PROFILE_LOCK), 1);
	struct spots blocked = spots_of(inquiry->cast);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = study_sample(study, i)); i++)
		if (sample->profile == PROFILE_LOCK && sample->state == STATE_BLOCKED &&
		    cast_is_virtual(inquiry->cast, sample->stack))
			spots_add(&blocked, sample->stack, 0, (double)sample->weight / duration_ns,
				  sample->count);
	struct spot spot = spots_find(&blocked, NULL, 0);
	if (spot.heaviest) {
		give_evidence(inquiry, finding, "%s waiting for a monitor in %s",
			      say_threads(inquiry, spot.site_weight),
			      say_place(inquiry, spot.heaviest->stance.site));
		name_causes(inquiry, finding, spot.heaviest->stance.site);
	}
	spots_deinit(&blocked);
}

/* A virtual thread is pinned in or under native code, and in synchronized before JDK 24. */
void rule_pinning(struct inquiry *inquiry)
{
	struct study *study = inquiry->study;
	AUTO_PARTY struct party carriers = party_of(study);
	AUTO_PARTY struct party pinned = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct stance *stance = study_stance(study, activity);
		bool is_carrier = stance->doing == DOING_PINNED;
		if (is_carrier)
			party_add(&carriers, activity);
		if ((is_carrier ||
		     (stance->below & ROLE_PINNED && doing_is_waiting(stance->doing))) &&
		    cast_traits(inquiry->cast, stance->site)->maker >= MAKER_LIBRARY)
			party_add(&pinned, activity);
	}
	const struct party *measure = carriers.samples ? &carriers : &pinned;
	double cores = study->load.available_cores > 0 ? study->load.available_cores : 2;
	bool is_in_doubt =
		carriers.samples && !carriers.waits && carriers.slow < carriers.threads * MOSTLY;
	if (is_in_doubt || measure->threads < cores * PINNED_SHARE ||
	    !inquiry_is_weighty(inquiry, study->working, measure->samples))
		return;
	inquiry->check->has_found = true;
	if (party_is_explained(&carriers) || party_is_explained(&pinned))
		return;
	struct finding *finding = inquiry_report(
		inquiry, "virtual-thread-pinning", SEVERITY_WARNING,
		"Virtual threads are pinned to their carriers",
		"No other can run there meanwhile: move native calls that block to platform "
		"threads; before JDK 24, use a ReentrantLock in place of synchronized.");
	give_evidence(inquiry, finding,
		      "Carriers that wait along with their virtual thread: %s; %s",
		      say_threads(inquiry, measure->threads), say_waits(inquiry, measure));
	if (pinned.samples)
		describe(inquiry, finding, &pinned);
	else
		describe_blocked(inquiry, finding);
	inquiry_weigh(inquiry, finding, party_explain(&carriers) + party_explain(&pinned));
}

/* With nothing wrong, it is still worth knowing where the time goes. */
void rule_observations(struct inquiry *inquiry)
{
	const struct study *study = inquiry->study;
	const struct group *group;
	for (uint32_t rank = 0, index, shown = 0;
	     shown < OBSERVATIONS_MAX && (group = inquiry_group(inquiry, rank, &index)); rank++) {
		if (group->threads < study->working * OBSERVED_SHARE || group_is_explained(group))
			continue;
		AUTO_PARTY struct party party = party_of_group(inquiry->study, index);
		const struct sight *sight = party_typical(&party);
		if (party.samples < OBSERVED_SAMPLES && !sight->is_from_dump)
			continue;
		struct finding *finding =
			inquiry_report(inquiry, "observation", SEVERITY_NOTE,
				       say(inquiry, "%s in %s", wording_of(&sight->stance)->plain,
					   say_sites(inquiry, &party)),
				       "");
		describe(inquiry, finding, &party);
		inquiry_weigh(inquiry, finding, party.threads);
		shown++;
	}
}

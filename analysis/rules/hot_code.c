/* One place that uses most of the CPU time that Java code gets. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define FEWEST_SIGHTINGS 3 /* in a series of dumps */
#define FEWEST_IN_ONE_DUMP 5
#define PRECISE_FLAGS "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"

/* The first three are never what a service is for, so less of them is too much. */
static const struct topic {
	uint32_t role;
	double least_share;
	double least_cores;
	const char *title;
	const char *next;
} topics[] = {
	{ROLE_REGEX, 0.4, 0.25, "Regex matching",
	 "Look for nested quantifiers, which backtrack; make them possessive, or limit the input."},
	{ROLE_EXCEPTIONS, 0.4, 0.25, "Throwing exceptions",
	 "Test for the failure first, or find out why it has become common."},
	{ROLE_LOGGING, 0.4, 0.25, "Logging",
	 "Raise the log level, or log through an asynchronous appender."},
	{ROLE_SERIALISATION, 0.5, 0.4, "Serialisation",
	 "Convert less, or less often; reuse the mapper."},
	{ROLE_CRYPTO, 0.5, 0.4, "Cryptography",
	 "Cache the result or the session instead of repeating the work."},
	{ROLE_COMPRESSION, 0.5, 0.4, "Compression",
	 "Lower the level, compress less, or cache the result."},
	{0, 0.5, 0.6, "Hot code",
	 "Look for work that is repeated, or that grows faster than its input."},
};

#define WASTEFUL (ROLE_REGEX | ROLE_EXCEPTIONS | ROLE_LOGGING)
#define PAIR_LEAST_SHARE 0.65
#define CROWDED_LEAST_CORES 0.25

static bool has_enough(const struct inquiry *inquiry, uint64_t samples)
{
	const struct study *study = inquiry->study;
	if (study->is_timed || inquiry->model->profiles[PROFILE_CPU].taken || !study->dumps)
		return samples >= FEWEST_CPU_SAMPLES;
	return samples >= (study->dumps > 1 ? FEWEST_SIGHTINGS : FEWEST_IN_ONE_DUMP);
}

/* On a crowded or throttled machine, threads that only want a core count too. */
static bool is_hot(const struct inquiry *inquiry, const struct topic *topic, double weight,
		   uint64_t samples)
{
	const struct study *study = inquiry->study;
	double share = weight / inquiry->running.weight;
	double cores = study->is_timed && (weight >= CROWDED_LEAST_CORES ||
					   study->load.throttled_share >= THROTTLED_SHARE)
			       ? MAX(weight, share * study->running)
			       : weight;
	return share >= topic->least_share && has_enough(inquiry, samples) &&
	       (!study->is_scaled || cores >= topic->least_cores);
}

static const struct topic *find_hot_spot(const struct inquiry *inquiry, struct spot *spot,
					 method_id *partner)
{
	const struct spots *running = &inquiry->running;
	const struct topic *topic = topics;
	for (; topic->role; topic++) {
		*spot = spots_find(running, spot_is_about, topic->role);
		if (spot->heaviest &&
		    is_hot(inquiry, topic,
			   topic->role & WASTEFUL ? spot->weight : spot->site_weight,
			   spot->samples))
			return topic;
	}
	const struct weighed_stack *heaviest = spots_find(running, NULL, 0).heaviest;
	if (!heaviest)
		return NULL;
	*spot = spots_find(running, spot_is_at, cast_method(inquiry->cast, heaviest->stance.site));
	if (is_hot(inquiry, topic, spot->weight, spot->samples))
		return topic;

	/* A loop and the method that it calls can share the time between them. */
	const struct cast *cast = inquiry->cast;
	stack_id caller =
		cast_nearest(cast, cast_caller(cast, heaviest->stance.site), MAKER_STRANGER);
	struct spot outer = spots_find(running, spot_is_at, cast_method(cast, caller));
	*partner = cast_method(cast, caller);
	spot->weight += outer.weight;
	spot->samples += outer.samples;
	return caller && *partner != cast_method(cast, heaviest->stance.site) &&
			       spot->weight >= running->weight * PAIR_LEAST_SHARE &&
			       is_hot(inquiry, topic, spot->weight, spot->samples)
		       ? topic
		       : NULL;
}

/* All who compute there, or queue for a lock on the way to it. */
static struct party gather(struct inquiry *inquiry, const struct topic *topic, stack_id site,
			   method_id partner, double *explained)
{
	struct study *study = inquiry->study;
	struct party party = party_of(study);
	struct activity *activity;
	*explained = 0;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct stance *stance = study_stance(study, activity);
		method_id method = cast_method(inquiry->cast, stance->site);
		bool is_there = method == cast_method(inquiry->cast, site) ||
				(partner && method == partner) ||
				(topic->role && stance->topic == topic->role);
		if (activity->group == TABLE_NONE || !is_there)
			continue;
		if (activity->is_explained)
			*explained += stance->doing == DOING_RUN ? activity->threads : 0;
		else
			party_add(&party, activity);
	}
	return party;
}

/*
 * By default compiled code has a record of its place only at calls and safepoint polls, and a
 * sample goes to the next one. A counted loop may have neither. A file does not tell the flags.
 */
static const char *doubt_of_place(const struct inquiry *inquiry, const struct topic *topic)
{
	const struct model *model = inquiry->model;
	const struct profile *cpu = &model->profiles[PROFILE_CPU];
	const struct profile *source = cpu->taken ? cpu : &model->profiles[PROFILE_WALL];
	const struct dump *dump =
		view_last_dump(inquiry->study->view); /* only the JVM counts JNI references */
	if (source->taken ? strcmp(model_text(model, source->engine), "safepoint") == 0
			  : dump && (dump->flags & DUMP_HAS_JNI_REFS || model->level == LEVEL_FILE))
		return "These stacks are from safepoints, so the time may belong to code that ran "
		       "just before this place";
	if (model->level == LEVEL_FILE ||
	    model_fact_number(model, FACT_DEBUG_NON_SAFEPOINTS, false))
		return NULL;
	if (!model_fact_number(model, FACT_LOOP_SAFEPOINTS, false))
		return "The time may belong to an inlined method, or to a loop with no safepoint "
		       "poll "
		       "that ran just before this place; " PRECISE_FLAGS " would tell";
	return topic->role ? NULL
			   : "The time may belong to a method that is inlined here; " PRECISE_FLAGS
			     " would tell";
}

static void describe(struct inquiry *inquiry, struct finding *finding, struct spot spot,
		     const struct party *party)
{
	const struct weighed_stack *heaviest = spot.heaviest;
	bool is_sampled = inquiry->study->is_timed || inquiry->model->profiles[PROFILE_CPU].taken;
	give_evidence(inquiry, finding, "%s of Java CPU time%s (%s) at %s",
		      say_share(inquiry, spot.weight, inquiry->running.weight),
		      inquiry->study->is_scaled && is_sampled
			      ? say(inquiry, ", %.1f cores", spot.weight)
			      : "",
		      format_plural(spot.samples, is_sampled ? "sample" : "sighting").text,
		      say_trail(inquiry, heaviest->stack, heaviest->stance.site));
	name_causes(inquiry, finding, heaviest->stance.site);

	string_id lock = 0;
	struct activity *const *member;
	for (uint32_t i = 0; !lock && (member = table_row(&party->members, i)); i++) {
		const struct group *group = table_row(&inquiry->study->groups, (*member)->group);
		lock = group->doing == DOING_LOCK ? group->subject : 0;
	}
	if (party->by_doing[DOING_LOCK] >= 1)
		give_evidence(inquiry, finding, "%s queueing there for the lock %s",
			      say_threads(inquiry, party->by_doing[DOING_LOCK]),
			      say_class(inquiry, lock));
	mention_saturation(inquiry, finding, party);
}

void rule_hot_code(struct inquiry *inquiry)
{
	struct spot spot;
	method_id partner = 0;
	const struct topic *topic =
		inquiry->running.weight > 0 ? find_hot_spot(inquiry, &spot, &partner) : NULL;
	if (!topic)
		return;
	inquiry->check->has_found = true;
	stack_id site = spot.heaviest->stance.site;
	double explained;
	AUTO_PARTY struct party party = gather(inquiry, topic, site, partner, &explained);
	method_id method = cast_method(inquiry->cast, site);
	bool has_churn = inquiry_find(inquiry, KIND_CHURN);
	if (explained > party.by_doing[DOING_RUN] ||
	    (has_churn && heap_is_churned_at(inquiry, method)))
		return;

	bool churns = !(topic->role & ~(uint32_t)ROLE_SERIALISATION) &&
		      heap_is_churned_at(inquiry, method);
	bool is_minor =
		has_churn || inquiry_find(inquiry, KIND_GC) || inquiry_find(inquiry, KIND_LEAK);
	struct finding *finding = inquiry_report(
		inquiry, churns ? KIND_CHURN : KIND_HOT_CODE,
		is_minor && inquiry_is_collecting(inquiry) ? SEVERITY_NOTE : SEVERITY_WARNING,
		say(inquiry, "%s%s in %s%s", topic->title, churns ? " and allocation churn" : "",
		    say_method(inquiry, site),
		    partner				   ? " and its caller"
		    : spot.site_weight < spot.weight * 0.8 ? " and elsewhere"
							   : ""),
		topic->next);
	describe(inquiry, finding, spot, &party);
	if (churns)
		heap_mention_churn(inquiry, finding, method);
	const char *doubt = doubt_of_place(inquiry, topic);
	if (doubt)
		give_evidence(inquiry, finding, "%s", doubt);
	inquiry_weigh(inquiry, finding, party_explain(&party));
	if (is_minor)
		finding->severity = MIN(finding->severity, SEVERITY_WARNING);
}

/* Objects from one place that keep outliving collections. */
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define LEAK_SURVIVORS 6
#define LEAK_NOTED_SURVIVORS 3
#define LEAK_SURVIVAL 0.6
#define LEAK_LEAST_SPREAD 0.4 /* of the tested time, from the oldest survivor to the youngest */

/* What one line allocated for one caller until the last collection, and what is left of it. */
struct cohort {
	frame_id site;
	frame_id caller;
	string_id class;
	uint32_t unused; /* so that the key has no padding */
	double allocated, surviving;
	uint64_t survivors;
	int64_t oldest_ns, youngest_ns;
	stack_id stack;
};

static void count_cohorts(const struct inquiry *inquiry, int64_t until_ns, struct table *cohorts)
{
	const struct model *model = inquiry->model;
	const struct spots *spots = &inquiry->allocating;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = study_sample(inquiry->study, i)); i++) {
		bool is_live = sample->profile == PROFILE_LIVE;
		if ((!is_live && sample->profile != PROFILE_ALLOC) || sample->time_ns > until_ns)
			continue;
		struct weighed_stack key = {.stack = sample->stack, .subject = sample->subject};
		const struct weighed_stack *known =
			table_row(&spots->stacks, table_find(&spots->stacks, &key));
		stack_id site =
			known ? known->stance.site
			      : stance_of(inquiry->cast, sample->stack, STATE_RUNNABLE, false).site;
		stack_id caller = cast_nearest(inquiry->cast, cast_caller(inquiry->cast, site),
					       MAKER_STRANGER);
		struct cohort fresh = {model_stack(model, site)->frame,
				       model_stack(model, caller)->frame, sample->subject,
				       .oldest_ns = INT64_MAX};
		struct cohort *cohort =
			site ? table_row(cohorts, table_intern(cohorts, &fresh)) : NULL;
		if (cohort && !is_live)
			cohort->allocated += (double)sample->weight;
		if (!cohort || !is_live)
			continue;
		cohort->surviving += (double)sample->weight;
		cohort->survivors += sample->count;
		cohort->oldest_ns = MIN(cohort->oldest_ns, sample->time_ns);
		cohort->youngest_ns = MAX(cohort->youngest_ns, sample->time_ns);
		if (!cohort->stack || sample->time_ns == cohort->youngest_ns)
			cohort->stack = sample->stack;
	}
}

/* What merely happened to be in use at the last collection is all young. */
static bool is_kept(const struct cohort *cohort, double tested_ns)
{
	return cohort->survivors && cohort->surviving >= cohort->allocated * LEAK_SURVIVAL &&
	       (double)cohort->youngest_ns - (double)cohort->oldest_ns >=
		       tested_ns * LEAK_LEAST_SPREAD;
}

static const char *say_outlook(struct inquiry *inquiry, double rate)
{
	const struct load *load = &inquiry->study->load;
	if (load->heap_limit <= 0 || load->heap_floor <= 0 || rate <= 0)
		return "";
	double left_ns = MIN(MAX(load->heap_limit - load->heap_floor, 0) / rate, 1e8) * 1e9;
	return say(inquiry, "; if none is freed, the heap of %s is full in %s",
		   format_bytes(load->heap_limit).text, format_age((int64_t)left_ns).text);
}

static void report_leak(struct inquiry *inquiry, const struct cohort *worst,
			const struct cohort *all, double tested_ns)
{
	stack_id site = stance_of(inquiry->cast, worst->stack, STATE_RUNNABLE, false).site;
	bool is_sure = all->survivors >= LEAK_SURVIVORS;
	struct finding *finding = inquiry_report(
		inquiry, KIND_LEAK, is_sure ? SEVERITY_WARNING : SEVERITY_NOTE,
		say(inquiry, "%s: objects from %s survive",
		    is_sure ? "Likely leak" : "Possible leak", say_method(inquiry, site)),
		is_sure ? "Find the collection or listener list that keeps them. A bounded cache "
			  "looks the same until the old generation is collected: see whether the "
			  "heap falls back then."
			: "Too few samples to be sure: capture for longer.");
	give_evidence(inquiry, finding, "%s of %s (%s) outlived a collection, from %s",
		      format_bytes(worst->surviving).text, say_class(inquiry, worst->class),
		      format_plural(worst->survivors, "sample").text,
		      say_trail(inquiry, worst->stack, site));
	double rate = all->surviving / tested_ns * 1e9;
	give_evidence(inquiry, finding, "That method keeps %s/s%s", format_bytes(rate).text,
		      say_outlook(inquiry, rate));
	name_causes(inquiry, finding, site);
}

void rule_leak(struct inquiry *inquiry)
{
	const struct view_filter *filter = &inquiry->study->view->filter;
	int64_t until_ns =
		MIN(model_fact_number(inquiry->model, FACT_LIVE_TESTED_NS, 0), filter->to_ns);
	double tested_ns = (double)until_ns - (double)filter->from_ns;
	if (tested_ns <= 0)
		return;
	AUTO_TABLE struct table cohorts =
		table_of(sizeof(struct cohort), offsetof(struct cohort, allocated), STUDY_MAX_ROWS);
	count_cohorts(inquiry, until_ns, &cohorts);

	const struct cohort *worst = NULL, *cohort;
	for (uint32_t i = 0; (cohort = table_row(&cohorts, i)); i++)
		if (is_kept(cohort, tested_ns) && (!worst || cohort->surviving > worst->surviving))
			worst = cohort;
	const method_id *methods = inquiry->cast->methods.of_frame;
	struct cohort all = {0};
	for (uint32_t i = 0; worst && (cohort = table_row(&cohorts, i)); i++) {
		if (methods[cohort->site] == methods[worst->site] &&
		    cohort->surviving >= cohort->allocated * LEAK_SURVIVAL) {
			all.surviving += cohort->surviving;
			all.survivors += cohort->survivors;
		}
	}
	if (worst && all.survivors >= LEAK_NOTED_SURVIVORS)
		report_leak(inquiry, worst, &all, tested_ns);
}

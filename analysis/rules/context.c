#include "analysis/rules/context.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "core/model/gc_threads.h"

#define WEIGHTY_THREADS 1.5
#define WEIGHTY_SHARE 0.2
#define FEWEST_SAMPLES 20
#define FEWEST_SIGHTINGS 5 /* in dumps */
#define CRITICAL_SHARE 0.5

#define COLLECTING_PAUSE_SHARE 0.1
#define COLLECTING_CORES 0.4
#define COLLECTING_CPU_SHARE 0.4

static bool is_collector(const struct model *model, thread_id thread)
{
	return gc_threads_include(model_text(model, model_thread(model, thread)->name));
}

static void read_samples(struct inquiry *inquiry)
{
	const struct model *model = inquiry->model;
	double cpu_ns = (double)MAX(view_duration_ns(inquiry->study->view, PROFILE_CPU), 1);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = study_sample(inquiry->study, i)); i++) {
		double weight = (double)sample->weight;
		if (sample->profile == PROFILE_ALLOC)
			spots_add(&inquiry->allocating, sample->stack, sample->subject, weight,
				  sample->count);
		else if (sample->profile == PROFILE_CPU && is_collector(model, sample->thread))
			inquiry->gc_cores += inquiry->study->is_scaled ? weight / cpu_ns : 0;
		else if (sample->profile == PROFILE_CPU)
			spots_add(&inquiry->running, sample->stack, 0, weight / cpu_ns,
				  sample->count);
	}
}

/* A dump calls a thread RUNNABLE in any native method; its CPU time, if given, tells better. */
static double share_on_cpu(const struct study *study, const struct activity *activity)
{
	const struct sight *sight = study_sight(study, activity);
	const struct person *person = study_person(study, activity->person);
	if (!sight->is_from_dump)
		return 1;
	if (person->dumps > 1 && person->first_cpu_ns >= 0 && study->duration_ns > 0)
		return MIN(((double)person->last_cpu_ns - (double)person->first_cpu_ns) /
				   (double)study->duration_ns,
			   1);
	stack_id leaf = cast_nearest(&study->cast, sight->stack, MAKER_JDK);
	return sight->stance.topic || cast_frame(&study->cast, leaf)->line != LINE_NATIVE_METHOD;
}

static void read_running_activities(struct inquiry *inquiry)
{
	const struct study *study = inquiry->study;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct sight *sight = study_sight(study, activity);
		double share = sight->stance.doing == DOING_RUN ? share_on_cpu(study, activity) : 0;
		if (share > 0)
			spots_add(&inquiry->running, sight->stack, 0, activity->threads * share,
				  activity->samples);
	}
}

int inquiry_init(struct inquiry *inquiry, struct verdict *verdict, struct error *err)
{
	struct study *study = &verdict->study;
	*inquiry = (struct inquiry){verdict,
				    study,
				    &study->cast,
				    study->model,
				    .running = spots_of(&study->cast),
				    .allocating = spots_of(&study->cast)};
	read_samples(inquiry);
	if (!study->view->totals[PROFILE_CPU].total)
		read_running_activities(inquiry);
	return inquiry->running.stacks.overflow || inquiry->allocating.stacks.overflow
		       ? error_no_memory(err)
		       : 0;
}

void inquiry_deinit(struct inquiry *inquiry)
{
	spots_deinit(&inquiry->running);
	spots_deinit(&inquiry->allocating);
}

const struct group *inquiry_group(const struct inquiry *inquiry, uint32_t rank, uint32_t *index)
{
	const struct study *study = inquiry->study;
	if (rank >= MIN(study->groups.count, GROUPS_EXAMINED))
		return NULL;
	*index = study->ranked_groups[rank];
	return table_row(&study->groups, *index);
}

bool inquiry_is_weighty(const struct inquiry *inquiry, double threads, uint64_t samples)
{
	const struct study *study = inquiry->study;
	double sightings = MAX(threads * study->dumps, study->dumps ? (double)samples : 0);
	return threads >= WEIGHTY_THREADS && threads >= study->working * WEIGHTY_SHARE &&
	       (samples >= FEWEST_SAMPLES ||
		(!study->is_timed && sightings >= FEWEST_SIGHTINGS - 0.01) ||
		(study->is_timed && threads >= FEWEST_SIGHTINGS &&
		 study->rounds >= FEWEST_SIGHTINGS));
}

bool inquiry_is_collecting(const struct inquiry *inquiry)
{
	const struct load *load = &inquiry->study->load;
	return (load->gc_share >= COLLECTING_PAUSE_SHARE && load->collections > 2) ||
	       (inquiry->gc_cores >= COLLECTING_CORES &&
		inquiry->gc_cores >= load->cores * COLLECTING_CPU_SHARE);
}

struct finding *inquiry_find(const struct inquiry *inquiry, const char *kind)
{
	struct verdict *verdict = inquiry->verdict;
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].severity && strcmp(verdict->findings[i].kind, kind) == 0)
			return &verdict->findings[i];
	return NULL;
}

static enum profile_kind profile_showing(const char *kind)
{
	static const struct {
		const char *kind;
		enum profile_kind profile;
	} rows[] = {{KIND_HOT_CODE, PROFILE_CPU},
		    {KIND_CHURN, PROFILE_ALLOC},
		    {KIND_GC, PROFILE_ALLOC},
		    {KIND_LEAK, PROFILE_LIVE},
		    {KIND_THREAD_GROWTH, PROFILE_THREADS}};
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (strcmp(rows[i].kind, kind) == 0)
			return rows[i].profile;
	return PROFILE_WALL;
}

struct finding *inquiry_report(struct inquiry *inquiry, const char *kind, enum severity severity,
			       const char *title, const char *next)
{
	struct verdict *verdict = inquiry->verdict;
	struct finding *finding = verdict->finding_count < VERDICT_MAX_FINDINGS
					  ? &verdict->findings[verdict->finding_count++]
					  : &inquiry->spare;
	*finding = (struct finding){.kind = kind,
				    .severity = severity,
				    .title = title,
				    .next = next,
				    .profile = profile_showing(kind)};
	return finding;
}

/* The wider side of Wilson's interval, which holds near 0 and 1 as well. */
double inquiry_margin(double share, uint64_t observations)
{
	double n = (double)MAX(observations, 1), z2 = Z_95 * Z_95;
	double centre = (share + z2 / (2 * n)) / (1 + z2 / n);
	double half = Z_95 * sqrt(share * (1 - share) / n + z2 / (4 * n * n)) / (1 + z2 / n);
	return half + fabs(centre - share);
}

void inquiry_weigh(struct inquiry *inquiry, struct finding *finding, double threads)
{
	const struct study *study = inquiry->study;
	if (study->working <= 0 || threads <= 0)
		return;
	finding->share_of = "working time";
	finding->share = MIN(threads / study->working, 1);

	/* The threads of one round of samples do not act independently. */
	finding->margin = inquiry_margin(
		finding->share, study->is_timed ? MIN(study->working_samples, study->rounds)
						: study->working_samples);
	if (finding->severity == SEVERITY_WARNING && finding->share >= CRITICAL_SHARE)
		finding->severity = SEVERITY_CRITICAL;
}

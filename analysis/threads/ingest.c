#include "analysis/threads/ingest.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/threads/vthread_overlap.h"
#include "core/clock.h"

/* A thread that waits with a time-out wakes now and then without getting anywhere. */
#define STILL_CPU_NS (20 * NS_PER_MS)

/* From asking for a dump until the JVM takes it. */
#define DUMP_DELAY_NS (50 * NS_PER_MS)

/* When a thread was in which activity, to find what a holder kept waiting. */
struct stay {
	uint32_t person;
	uint32_t activity;
	int64_t from_ns;
	int64_t span_ns;
};

/* How long one class of lock was waited for in one method. */
struct claim {
	method_id site;
	string_id subject;
	double waited_ns;
};

struct intake {
	struct study *study;
	const struct model *model;
	struct table claims;
	struct table stays;
	bool takes[PROFILE_COUNT];
	bool has_only_waits; /* in its wall profile */
	uint32_t virtual_dumps;
};

static uint32_t meet(struct study *study, uint64_t key, thread_id thread)
{
	struct person fresh = {.key = key, .thread = thread, .first_cpu_ns = -1, .last_cpu_ns = -1};
	uint32_t index = table_intern(&study->people, &fresh);
	struct person *person = study_person(study, index);
	const char *name = model_text(study->model, model_thread(study->model, thread)->name);
	if (person && person->thread != thread &&
	    study_prefers_name(name, study_name(study, index)))
		person->thread = thread;
	return index;
}

static uint32_t see(struct study *study, stack_id stack, enum thread_state state, bool is_from_dump)
{
	struct sight sight = {stack, (uint16_t)state, is_from_dump, {0}};
	uint32_t index = table_find(&study->sights, &sight);
	if (index != TABLE_NONE)
		return index;
	sight.stance = stance_of(&study->cast, stack, state, is_from_dump);
	return table_intern(&study->sights, &sight);
}

static const struct stance *stance_at(const struct study *study, uint32_t sight)
{
	static const struct stance none;
	const struct sight *row = table_row(&study->sights, sight);
	return row ? &row->stance : &none;
}

/* Returns the row, or TABLE_NONE. */
static uint32_t add(struct table *table, struct activity more)
{
	struct activity fresh = {more.person, more.sight, more.waiter, .group = TABLE_NONE};
	uint32_t index = more.person == TABLE_NONE || more.sight == TABLE_NONE
				 ? TABLE_NONE
				 : table_intern(table, &fresh);
	struct activity *sum = table_row(table, index);
	if (sum) {
		sum->threads += more.threads;
		sum->samples += more.samples;
		sum->waits += more.waits;
		sum->waited_ns += more.waited_ns;
		sum->longest_ns = MAX(sum->longest_ns, more.longest_ns);
	}
	return index;
}

static void note_subject(struct intake *intake, uint32_t sight, string_id subject,
			 int64_t waited_ns)
{
	const struct study *study = intake->study;
	struct claim fresh = {cast_method(&study->cast, stance_at(study, sight)->site), subject, 0};
	struct claim *claim =
		subject ? table_row(&intake->claims, table_intern(&intake->claims, &fresh)) : NULL;
	if (claim)
		claim->waited_ns += (double)MAX(waited_ns, 1);
}

/* "java.lang.Class" comes last, since a dump can say which class that is. */
static int by_strength(const void *left, const void *right, void *model)
{
	const struct claim *a = left, *b = right;
	const char *a_name = model_text(model, a->subject), *b_name = model_text(model, b->subject);
	int vaguer = !strcmp(a_name, "java.lang.Class") - !strcmp(b_name, "java.lang.Class");
	int briefer = (a->waited_ns < b->waited_ns) - (a->waited_ns > b->waited_ns);
	return vaguer ? vaguer : briefer ? briefer : strcmp(a_name, b_name);
}

/* A method's lock is the one that was waited for longest there, all told. */
static void choose_subjects(struct intake *intake, string_id *subjects)
{
	struct table *claims = &intake->claims;
	if (claims->count)
		qsort_r(claims->rows, claims->count, sizeof(struct claim), by_strength,
			(void *)intake->model);
	const struct claim *claim;
	for (uint32_t i = 0; (claim = table_row(claims, i)); i++)
		if (!subjects[claim->site])
			subjects[claim->site] = claim->subject;
}

static double threads_in(const struct study *study, const struct sample *sample)
{
	int64_t duration_ns = view_duration_ns(study->view, sample->profile);
	return (double)sample->weight / (double)(study->is_scaled ? MAX(duration_ns, 1) : 1);
}

static enum thread_state state_in(const struct sample *sample)
{
	if (sample->state || sample->profile == PROFILE_WALL)
		return sample->state;
	return sample->profile == PROFILE_LOCK ? STATE_BLOCKED : STATE_RUNNABLE;
}

static void read_sample(struct intake *intake, const struct sample *sample)
{
	struct study *study = intake->study;
	if (sample->profile == PROFILE_LOCK && sample->subject)
		note_subject(intake, see(study, sample->stack, state_in(sample), false),
			     sample->subject, sample->weight);
	if (sample->profile == PROFILE_CPU && cast_nearest(&study->cast, sample->stack, MAKER_JDK))
		study->java_cores += threads_in(study, sample);
	if (!intake->takes[sample->profile])
		return;
	struct activity activity = {
		.person = meet(study, study_key_of_thread(intake->model, sample->thread),
			       sample->thread),
		.sight = see(study, sample->stack, state_in(sample), false),
		.threads = threads_in(study, sample),
		.samples = sample->count,
	};
	if (sample->span_ns > 0) {
		activity.waits =
			1 + (sample->profile == PROFILE_WALL ? (uint64_t)sample->wakes : 0);
		activity.waited_ns = (double)sample->span_ns;
		activity.longest_ns = sample->span_ns / (int64_t)activity.waits;
	}
	struct stay stay = {activity.person, add(&study->activities, activity), sample->time_ns,
			    sample->span_ns};
	if (sample->span_ns > 0 && stay.activity != TABLE_NONE)
		table_append(&intake->stays, &stay);
}

static int by_person_and_time(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;
	if (a->person != b->person)
		return a->person < b->person ? -1 : 1;
	if (a->from_ns != b->from_ns)
		return a->from_ns < b->from_ns ? -1 : 1;
	return (a->activity > b->activity) - (a->activity < b->activity);
}

/* The thread's last that began by that time, or NULL. */
static const struct stay *find_stay(const struct intake *intake, uint32_t person, int64_t time_ns)
{
	const struct stay wanted = {person, UINT32_MAX, time_ns, 0};
	uint32_t low = 0;
	for (uint32_t high = intake->stays.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (by_person_and_time(table_row(&intake->stays, middle), &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct stay *stay = table_row(&intake->stays, low - 1);
	return stay && stay->person == person ? stay : NULL;
}

/* The wait that the thread was in at that time, or TABLE_NONE. */
static uint32_t find_wait(const struct intake *intake, uint32_t person, int64_t time_ns)
{
	const struct stay *stay = find_stay(intake, person, time_ns);
	const struct activity *activity =
		stay ? table_row(&intake->study->activities, stay->activity) : NULL;
	enum doing doing = activity ? study_stance(intake->study, activity)->doing : DOING_NOTHING;
	return doing == DOING_LOCK || doing == DOING_FUTURE || doing == DOING_HELD ? stay->activity
										   : TABLE_NONE;
}

static void read_holder(struct intake *intake, const struct sample *sample)
{
	struct study *study = intake->study;
	uint64_t waiter = sample->waiter;
	struct activity hold = {
		.waiter = find_wait(intake, table_find(&study->people, &waiter),
				    sample->time_ns + sample->span_ns / 2),
		.person = meet(study, study_key_of_thread(intake->model, sample->thread),
			       sample->thread),
		.sight = see(study, sample->stack, sample->state, true),
		.threads = threads_in(study, sample),
		.samples = sample->count,
	};
	const struct activity *wait = table_row(&study->activities, hold.waiter);
	if (!wait)
		return;
	note_subject(intake, wait->sight, sample->subject, sample->weight);
	add(&study->holds, hold);
}

static void follow(struct person *person, const struct node *node, uint32_t dump)
{
	int64_t cpu_ns = node->thread->flags & DUMP_THREAD_HAS_CPU ? node->thread->cpu_ns : -1;
	if (person->dumps && person->last_dump == dump)
		return;
	if (!person->dumps++)
		person->first_cpu_ns = cpu_ns;
	else
		person->has_moved |= person->last_stack != node->stack ||
				     (person->first_cpu_ns >= 0 && cpu_ns > person->first_cpu_ns &&
				      cpu_ns - person->first_cpu_ns > STILL_CPU_NS);
	person->is_virtual |= node->thread->flags & DUMP_THREAD_VIRTUAL;
	person->last_dump = dump;
	person->last_stack = node->stack;
	person->last_cpu_ns = cpu_ns;
}

/* A dump counts for what no profile covers. */
static bool is_news(const struct intake *intake, const struct node *node, struct activity seen,
		    int64_t time_ns)
{
	enum doing doing = stance_at(intake->study, seen.sight)->doing;

	/* Without a state, one that is blocked seems to run. One that does run is on a carrier. */
	if (node->thread->flags & DUMP_THREAD_VIRTUAL)
		return doing != DOING_RUN || node->thread->state != STATE_UNKNOWN ||
		       !intake->study->is_timed;

	/* Of one that is parked on its carrier, wall-clock samples have only the carrier's frames.
	 */
	if (node->thread->mounted_stack &&
	    (node->thread->state == STATE_WAITING || node->thread->state == STATE_TIMED_WAITING))
		return doing != DOING_LOCK || !intake->takes[PROFILE_LOCK];
	if (doing == DOING_PINNED && intake->virtual_dumps)
		return false; /* its virtual thread has an entry of its own */

	/* A wait is on record only once it has ended, and so a deadlock never is. */
	if (intake->has_only_waits && doing != DOING_RUN) {
		const struct stay *stay =
			find_stay(intake, seen.person,
				  MIN(time_ns, INT64_MAX - DUMP_DELAY_NS) + DUMP_DELAY_NS);
		return !stay || (double)stay->from_ns + (double)stay->span_ns < (double)time_ns;
	}
	if (intake->has_only_waits)
		return !intake->takes[PROFILE_CPU];
	return !intake->takes[PROFILE_WALL] &&
	       !(intake->takes[PROFILE_CPU] && doing == DOING_RUN) &&
	       !(intake->takes[PROFILE_LOCK] && doing == DOING_LOCK);
}

static struct activity read_node(struct intake *intake, const struct moment *moment, uint32_t n)
{
	struct study *study = intake->study;
	const struct node *node = &moment->nodes[n];
	bool is_virtual = node->thread->flags & DUMP_THREAD_VIRTUAL;
	return (struct activity){
		.person = meet(study, study_key_of_node(intake->model, moment, n),
			       node->thread->thread),
		.sight = see(study, node->stack, node->state, true),
		.threads = 1.0 / (is_virtual ? intake->virtual_dumps : study->dumps),
		.samples = 1,
	};
}

static void read_moment(struct intake *intake, const struct moment *moment, uint32_t dump)
{
	struct study *study = intake->study;
	for (uint32_t n = 0; n < moment->count; n++) {
		const struct node *node = &moment->nodes[n];
		if (!view_has_thread(study->view, node->thread->thread))
			continue;
		struct activity seen = read_node(intake, moment, n);
		if (seen.person == TABLE_NONE)
			continue;
		follow(study_person(study, seen.person), node, dump);
		enum doing doing = stance_at(study, seen.sight)->doing;
		if (doing == DOING_LOCK || node->tie == TIE_CLASS)
			note_subject(intake, seen.sight, node->subject, 0);

		bool counts = is_news(intake, node, seen, moment->dump->time_ns);
		uint32_t waiter = counts ? add(&study->activities, seen)
					 : find_wait(intake, seen.person, moment->dump->time_ns);
		bool is_sampled =
			intake->takes[PROFILE_HOLDER] && !counts && node->tie != TIE_CLASS;
		if (waiter == TABLE_NONE || node->holder == TABLE_NONE || is_sampled)
			continue;
		struct activity hold = read_node(intake, moment, node->holder);
		hold.waiter = waiter;
		hold.threads = seen.threads;
		add(&study->holds, hold);
	}
}

static bool lists_virtual_threads(const struct model *model, const struct dump *dump)
{
	for (uint32_t i = 0; i < dump->thread_count; i++)
		if (model_dump_thread(model, dump, i)->flags & DUMP_THREAD_VIRTUAL)
			return true;
	return false;
}

static int read_dumps(struct intake *intake, struct error *err)
{
	const struct model *model = intake->model;
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		AUTO_MOMENT struct moment moment = {0};
		if (!view_has_dump(intake->study->view, model_dump(model, i)))
			continue;
		if (moment_init(&moment, model, model_dump(model, i), err) < 0)
			return -1;
		read_moment(intake, &moment, i);
	}
	return 0;
}

static void choose_sources(struct intake *intake)
{
	struct study *study = intake->study;
	const struct model *model = intake->model;
	const struct view *view = study->view;
	int64_t first_ns = 0;
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		const struct dump *dump = model_dump(model, i);
		if (!view_has_dump(view, dump))
			continue;
		first_ns = study->dumps++ ? first_ns : dump->time_ns;
		study->duration_ns = MAX(dump->time_ns - first_ns, 0);
		if (lists_virtual_threads(model, dump)) {
			intake->virtual_dumps++;
			study->last_with_virtual = dump;
		}
	}
	study->rounds = study->dumps;
	study->is_scaled = true;

	bool has_wall = view->totals[PROFILE_WALL].total > 0;
	intake->takes[PROFILE_WALL] = has_wall;
	intake->has_only_waits = has_wall && model_wall_has_only_waits(model);
	intake->takes[PROFILE_CPU] =
		(!has_wall || intake->has_only_waits) && view->totals[PROFILE_CPU].total > 0;
	intake->takes[PROFILE_LOCK] = !has_wall && view->totals[PROFILE_LOCK].total > 0;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile *profile = &model->profiles[kind];
		if (!intake->takes[kind])
			continue;
		study->duration_ns = MAX(study->duration_ns, view_duration_ns(view, kind));
		study->is_scaled &= !profile->is_counted && view_duration_ns(view, kind) > 0;
		study->rounds =
			kind == PROFILE_WALL && profile->interval > 0
				? (uint64_t)(view_duration_ns(view, kind) / profile->interval)
				: view->totals[kind].samples;
	}
	study->is_timed = has_wall && study->is_scaled && model->level != LEVEL_FILE &&
			  !intake->has_only_waits;
}

int intake_read(struct study *study, string_id *subjects, struct error *err)
{
	struct intake intake = {study, study->model,
				.claims = table_of(sizeof(struct claim),
						   offsetof(struct claim, waited_ns),
						   SAMPLES_MAX_ROWS),
				.stays = table_of(sizeof(struct stay), 0, SAMPLES_MAX_ROWS)};
	const struct sample *sample;
	choose_sources(&intake);
	for (uint32_t i = 0; (sample = study_sample(study, i)); i++)
		read_sample(&intake, sample);
	if (intake.stays.count)
		qsort(intake.stays.rows, intake.stays.count, sizeof(struct stay),
		      by_person_and_time);

	for (uint32_t i = 0; intake.stays.count && (sample = study_sample(study, i)); i++)
		if (sample->profile == PROFILE_HOLDER)
			read_holder(&intake, sample);
	intake.takes[PROFILE_HOLDER] = study->holds.count > 0;
	int result = read_dumps(&intake, err);
	if (result == 0 && intake.takes[PROFILE_LOCK] && intake.virtual_dumps)
		result = overlap_remove(study, err);
	choose_subjects(&intake, subjects);
	table_deinit(&intake.claims);
	table_deinit(&intake.stays);
	return result;
}

#include "analysis/threads/thread_analysis.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/threads/blame.h"
#include "analysis/threads/ingest.h"
#include "analysis/threads/sample_order.h"
#include "core/text.h"

/* So many frames of its own down, a thread is doing more than run its loop. */
#define DEEP 3

/* A file without a time scale is taken to have this many threads at work. */
#define UNSCALED_THREADS 4

#define KEY_JAVA_ID (UINT64_C(1) << 62)
#define KEY_NAME (UINT64_C(1) << 63)

/* A first word this short has no counter: "C2 CompilerThread0", "G1 Conc#0". */
#define VM_LABEL_BYTES 2

/* From JDK 26 the kernel has a long name as "http-ni..exec-7", and then "http-ni..xec-17". */
#define SHORTENED_HEAD_BYTES 7

uint64_t study_key_of_thread(const struct model *model, thread_id thread)
{
	uint32_t tid = model_thread(model, thread)->tid;
	return tid ? tid : KEY_NAME | thread;
}

uint64_t study_key_of_node(const struct model *model, const struct moment *moment, uint32_t node)
{
	const struct dump_thread *thread = moment->nodes[node].thread;
	uint64_t id = thread->java_id ? thread->java_id : thread->address;
	if (model_thread(model, thread->thread)->tid || !id)
		return study_key_of_thread(model, thread->thread);
	return KEY_JAVA_ID | (id & (KEY_JAVA_ID - 1));
}

bool study_prefers_name(const char *name, const char *known)
{
	return *name && (!*known || strlen(name) < strlen(known));
}

/* Where a pseudonym that ends at `end` begins, if one of `separators` is before it; else `end`. */
static size_t hidden_number_start(const char *name, size_t end, const char *separators)
{
	const size_t length = strlen(PSEUDONYM_PREFIX) + PSEUDONYM_LETTERS;
	return end > length && text_starts_with(name + end - length, PSEUDONYM_PREFIX) &&
			       strchr(separators, name[end - length - 1])
		       ? end - length
		       : end;
}

static bool begins_free_text(const char *name, size_t at)
{
	return at > VM_LABEL_BYTES && name[at] == ' ' &&
	       (isdigit((unsigned char)name[at - 1]) || hidden_number_start(name, at, "-#") < at);
}

size_t study_pool_name_length(const char *name)
{
	if (strlen(name) == STRING_KERNEL_NAME_BYTES &&
	    strstr(name, "..") == name + SHORTENED_HEAD_BYTES)
		return SHORTENED_HEAD_BYTES + strlen("..");
	size_t end = 0;
	while (name[end] && !begins_free_text(name, end))
		end++;
	size_t start = hidden_number_start(name, end, "-#_ ");
	if (start < end)
		return start;
	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	return end;
}

static void form_pools(struct study *study)
{
	struct person *person;
	for (uint32_t i = 0; (person = study_person(study, i)); i++) {
		const char *name = study_name(study, i);
		struct pool fresh = {.name = strings_intern(&study->pool_names, STRING_THREAD_NAME,
							    name, study_pool_name_length(name))};
		person->pool = table_intern(&study->pools, &fresh);
		if (person->pool != TABLE_NONE)
			study_pool(study, i)->size++;
	}
}

static void read_backlogs(struct study *study)
{
	const struct point *point;
	double rounds = 0;
	for (uint32_t i = 0; (point = table_row(&study->model->points, i)); i++)
		rounds += point->metric == METRIC_QUEUED_TASKS && !point->thread &&
			  load_covers(study->view, point);
	for (uint32_t i = 0; rounds > 0 && (point = table_row(&study->model->points, i)); i++) {
		if (point->metric != METRIC_QUEUED_TASKS || !point->thread ||
		    !load_covers(study->view, point))
			continue;
		const struct person *person =
			study_find_person(study, study_key_of_thread(study->model, point->thread));
		struct pool *pool = person ? table_row(&study->pools, person->pool) : NULL;
		if (pool) {
			pool->backlog += (double)point->value / rounds;
			pool->backlog_share += 1 / rounds;
		}
	}
}

static void note_rests(struct study *study)
{
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct stance *stance = study_stance(study, activity);
		study_person(study, activity->person)->selects |=
			stance->doing == DOING_IDLE &&
			(stance->below & (ROLE_SELECT | ROLE_IDLE)) == ROLE_SELECT &&
			cast_traits(&study->cast, stance->site)->maker >= MAKER_STRANGER &&
			(study->is_timed || study->dumps > 1);
		if (stance->doing == DOING_NETWORK && stance->depth < DEEP &&
		    stance->setting < SETTING_REQUEST &&
		    !(stance->below & (ROLE_DATABASE | ROLE_REMOTE)))
			study_person(study, activity->person)->reads_requests =
				study_pool(study, activity->person)->reads_requests = true;
		if (stance->doing == DOING_IDLE ||
		    (stance->doing == DOING_TAKE && stance->setting == SETTING_PLAIN))
			study_person(study, activity->person)->rests =
				study_pool(study, activity->person)->rests = true;
	}
}

/* A dump has each thread in one place only, but its neighbours show where it would rest. */
bool study_has_other_rest(const struct study *study, const struct person *person,
			  const struct stance *stance)
{
	if (!person)
		return false;
	const struct pool *pool = table_row(&study->pools, person->pool);
	if (stance->depth >= DEEP &&
	    (study->is_timed ? person->reads_requests : pool->reads_requests))
		return true;
	return study->is_timed ? person->rests : stance->setting == SETTING_TASK && pool->rests;
}

/*
 * A wait outside any request may be a loop's pause between rounds. It is work if it is deep in the
 * application, or if the thread has another place where it waits for work.
 */
static bool is_mid_task(const struct study *study, const struct person *person,
			const struct stance *stance)
{
	const struct pool *pool = person ? table_row(&study->pools, person->pool) : NULL;
	if (stance->doing == DOING_TAKE ||
	    cast_traits(&study->cast, stance->site)->maker < MAKER_STRANGER)
		return false;
	if (stance->depth >= DEEP || stance->below & (ROLE_DATABASE | ROLE_REMOTE) ||
	    (stance->doing == DOING_FUTURE && stance->setting == SETTING_TASK) ||
	    (pool && pool->backlog_share > 0.5))
		return true;

	bool may_await_a_peer = stance->doing == DOING_NETWORK || stance->doing == DOING_FILE;
	return study_has_other_rest(study, person, stance) &&
	       (!may_await_a_peer || stance->depth > 1);
}

static bool is_working(const struct study *study, const struct person *person,
		       const struct stance *stance)
{
	if (stance->doing <= DOING_IDLE)
		return false;
	if (stance->doing <= DOING_POOL || stance->doing == DOING_PUT ||
	    stance->doing == DOING_PINNED || stance->setting >= SETTING_REQUEST)
		return true;
	return is_mid_task(study, person, stance);
}

/* The class that the site calls in order to wait. */
static string_id class_called(const struct cast *cast, const struct sight *sight)
{
	string_id class = 0;
	for (stack_id at = sight->stack; at && at != sight->stance.site; at = cast_caller(cast, at))
		class = cast_traits(cast, at)->maker ? cast_traits(cast, at)->class : class;
	return class ? class : cast_traits(cast, sight->stance.site)->class;
}

static struct group group_key(const struct study *study, const struct activity *activity,
			      const string_id *subjects)
{
	const struct cast *cast = &study->cast;
	const struct sight *sight = study_sight(study, activity);
	const struct stance *stance = &sight->stance;
	bool has_own_loop =
		study_person(study, activity->person)->selects && stance->setting < SETTING_REQUEST;
	method_id site = cast_method(cast, stance->site);
	struct group key = {.likeness = site,
			    .doing = (uint8_t)stance->doing,
			    .is_in_event_loop =
				    stance->setting == SETTING_EVENT_LOOP || has_own_loop,
			    .site = site,
			    .subject = subjects[site]};

	/* The JDK's classes of lock say nothing about which lock it is, but who takes it does. */
	if (key.doing == DOING_LOCK) {
		key.is_monitor = sight->state == STATE_BLOCKED;
		stack_id taker = cast_nearest(cast, sight->stack, MAKER_LIBRARY);
		bool is_telling = key.subject &&
				  !text_starts_with(model_text(study->model, key.subject), "java.");
		key.liken_by = is_telling ? BY_SUBJECT : BY_CLASS;
		key.likeness = is_telling ? key.subject
					  : cast_traits(cast, taker ? taker : stance->site)->class;
	} else if (key.doing >= DOING_SLEEP && stance->setting == SETTING_REQUEST) {
		key.liken_by = BY_CLASS;
		key.likeness = class_called(cast, sight);
	}
	return key;
}

/* Whatever a thread does while another waits for it is work. */
static void note_needed(struct study *study)
{
	struct need {
		uint32_t person;
		stack_id site;
	};
	AUTO_TABLE struct table needs =
		table_of(sizeof(struct need), sizeof(struct need), STUDY_MAX_ROWS);
	struct activity *row;
	for (uint32_t i = 0; (row = table_row(&study->holds, i)); i++) {
		const struct activity *wait = table_row(&study->activities, row->waiter);
		if (is_working(study, study_person(study, wait->person), study_stance(study, wait)))
			table_intern(&needs,
				     &(struct need){row->person, study_stance(study, row)->site});
	}
	for (uint32_t i = 0; needs.count && (row = table_row(&study->activities, i)); i++) {
		const struct stance *stance = study_stance(study, row);
		row->is_needed =
			stance->doing > DOING_IDLE &&
			table_find(&needs, &(struct need){row->person, stance->site}) != TABLE_NONE;
	}
}

static void form_groups(struct study *study, const string_id *subjects)
{
	struct activity *row;
	for (uint32_t i = 0; (row = table_row(&study->activities, i)); i++) {
		const struct stance *stance = study_stance(study, row);
		struct group key = group_key(study, row, subjects);
		if (row->is_needed || is_working(study, study_person(study, row->person), stance))
			row->group = table_intern(&study->groups, &key);
		study->working += row->group == TABLE_NONE ? 0 : row->threads;
	}
	double scale =
		study->is_scaled || study->working <= 0 ? 1 : UNSCALED_THREADS / study->working;
	study->working *= scale;
	for (uint32_t i = 0; (row = table_row(&study->activities, i)); i++) {
		struct group *group = table_row(&study->groups, row->group);
		row->threads *= scale;
		if (!group)
			continue;
		group->threads += row->threads;
		if (group->doing == DOING_RUN) {
			study->running += row->threads;
			study->running_virtual +=
				study_person(study, row->person)->is_virtual ? row->threads : 0;
		}
		study->working_samples += row->samples;
		study_person(study, row->person)->working += row->threads;
		study_pool(study, row->person)->working += row->threads;
	}
	for (uint32_t i = 0; (row = table_row(&study->holds, i)); i++) {
		struct group key = group_key(study, row, subjects);
		row->group = table_find(&study->groups, &key);
	}
}

int study_init(struct study *study, const struct view *view, const struct roles *roles,
	       struct error *err)
{
	const size_t activity_key = offsetof(struct activity, group);
	*study = (struct study){
		.java_cores = view->model.profiles[PROFILE_CPU].taken ? 0 : -1,
		.view = view,
		.model = &view->model,
		.load = load_of(view),
		.sights = table_of(sizeof(struct sight), offsetof(struct sight, stance),
				   STUDY_MAX_ROWS),
		.people = table_of(sizeof(struct person), sizeof(uint64_t), STUDY_MAX_ROWS),
		.pools = table_of(sizeof(struct pool), sizeof(string_id), STUDY_MAX_ROWS),
		.activities = table_of(sizeof(struct activity), activity_key, STUDY_MAX_ROWS),
		.holds = table_of(sizeof(struct activity), activity_key, STUDY_MAX_ROWS),
		.groups = table_of(sizeof(struct group), offsetof(struct group, site),
				   STUDY_MAX_ROWS),
	};
	strings_init(&study->pool_names);
	if (cast_init(&study->cast, study->model, roles, err) < 0)
		return -1;
	AUTO_FREE string_id *subjects = calloc(study->cast.methods.rows.count, sizeof *subjects);
	study->chronology = chronology_of(study->model, &study->cast.methods);
	if (!subjects || !study->chronology)
		return error_no_memory(err);
	if (intake_read(study, subjects, err) < 0)
		return -1;
	form_pools(study);
	if (study->pools.overflow)
		return error_no_memory(err);
	read_backlogs(study);
	note_rests(study);
	note_needed(study);
	form_groups(study, subjects);
	return burdens_weigh(study, err);
}

void study_deinit(struct study *study)
{
	cast_deinit(&study->cast);
	strings_deinit(&study->pool_names);
	struct table *tables[] = {&study->sights,     &study->people, &study->pools,
				  &study->activities, &study->holds,  &study->groups};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
	free(study->ranked_groups);
	free(study->chronology);
	study->ranked_groups = study->chronology = NULL;
}

const struct person *study_find_person(const struct study *study, uint64_t key)
{
	return study_person(study, table_find(&study->people, &key));
}

bool study_node_is_working(const struct study *study, const struct moment *moment, uint32_t node)
{
	const struct node *seen = &moment->nodes[node];
	struct stance stance = stance_of(&study->cast, seen->stack, seen->state, true);
	uint64_t key = study_key_of_node(study->model, moment, node);
	return is_working(study, study_find_person(study, key), &stance);
}

bool study_finds_idle(const struct study *study, const struct sample *sample)
{
	if (sample->profile != PROFILE_WALL)
		return false;
	uint64_t key = study_key_of_thread(study->model, sample->thread);
	struct sight sight = {.stack = sample->stack, .state = sample->state};
	struct activity wanted = {.person = table_find(&study->people, &key),
				  .sight = table_find(&study->sights, &sight)};
	const struct activity *activity =
		table_row(&study->activities, table_find(&study->activities, &wanted));
	if (!activity || activity->group != TABLE_NONE)
		return false;
	return study_stance(study, activity)->doing != DOING_NOTHING ||
	       (sample->state != STATE_RUNNABLE && sample->state != STATE_UNKNOWN);
}

bool study_is_still(const struct person *person)
{
	return person && person->dumps > 1 && !person->has_moved;
}

const char *study_name(const struct study *study, uint32_t person)
{
	thread_id thread = study_person(study, person)->thread;
	return model_text(study->model, model_thread(study->model, thread)->name);
}

uint64_t study_thread_count(const struct model *model)
{
	uint32_t dumps = model_dump_count(model);
	int64_t in_dump = dumps ? model_dump(model, dumps - 1)->thread_count : 0;
	return (uint64_t)MAX(model_fact_number(model, FACT_THREADS, 0), in_dump);
}

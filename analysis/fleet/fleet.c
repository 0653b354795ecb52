#include "analysis/fleet/fleet.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "core/clock.h"

#define HOT_SHARE 0.02
#define HOT_METHODS_MAX_ROWS (FLEET_MAX_CAPTURES * 50)
#define OCCURRENCES_MAX_ROWS 32768
/*
 * Replicas in containers often have the same low pid and start time, so for pids below this the
 * host must match too.
 */
#define CONTAINER_PIDS 100
#define MAX_UPTIME_NS (3650 * NS_PER_DAY)

/* A start time is computed from the uptime, so two captures of one JVM differ slightly. */
#define JVM_START_TOLERANCE_NS (5 * NS_PER_SECOND)

void fleet_init(struct fleet *fleet)
{
	*fleet = (struct fleet){
		.captures = table_of(sizeof(struct capture_summary), 0, FLEET_MAX_CAPTURES),
		.hot_methods = table_of(sizeof(struct hot_method), 0, HOT_METHODS_MAX_ROWS),
		.replicas = table_of(sizeof(struct replica), 0, FLEET_MAX_CAPTURES),
		.occurrences =
			table_of(sizeof(struct occurrence), offsetof(struct occurrence, captures),
				 OCCURRENCES_MAX_ROWS),
		.from_unix_ns = INT64_MAX,
	};
	strings_init(&fleet->texts);
}

void fleet_deinit(struct fleet *fleet)
{
	strings_deinit(&fleet->texts);
	table_deinit(&fleet->captures);
	table_deinit(&fleet->hot_methods);
	table_deinit(&fleet->replicas);
	table_deinit(&fleet->occurrences);
}

bool fleet_is_same_jvm_start(int64_t a_unix_ns, int64_t b_unix_ns)
{
	return a_unix_ns - b_unix_ns < JVM_START_TOLERANCE_NS &&
	       b_unix_ns - a_unix_ns < JVM_START_TOLERANCE_NS;
}

static string_id id_of(struct fleet *fleet, const char *text)
{
	return strings_intern(&fleet->texts, STRING_MESSAGE, text, strlen(text));
}

/*
 * Without a site key, a host's pseudonym differs in each capture. So hosts are compared only where
 * the pid is not enough.
 */
static uint32_t find_replica(struct fleet *fleet, const struct model *model, const char *name,
			     int64_t jvm_start_unix_ns)
{
	const char *host =
		*model_fact_text(model, FACT_HOST) ? model_fact_text(model, FACT_HOST) : "?";
	struct replica own = {.name = name ? finding_intern(&fleet->texts, name) : NULL,
			      .host = name ? 0 : id_of(fleet, host),
			      .pid = model_fact_number(model, FACT_PID, 0),
			      .jvm_start_unix_ns = jvm_start_unix_ns};
	const struct replica *known;
	for (uint32_t i = 0; (known = table_row(&fleet->replicas, i)); i++)
		if (name ? known->name == own.name
			 : known->host && known->pid == own.pid &&
				    fleet_is_same_jvm_start(known->jvm_start_unix_ns,
							    jvm_start_unix_ns) &&
				    (known->host == own.host || own.pid >= CONTAINER_PIDS))
			return i;
	if (!name && own.pid >= CONTAINER_PIDS)
		own.name = finding_format(&fleet->texts, "JVM %" PRId64, own.pid);
	else if (!name)
		own.name = finding_format(&fleet->texts, "JVM %" PRId64 " on %s", own.pid, host);
	return table_append(&fleet->replicas, &own);
}

static double live_heap(const struct model *model)
{
	const struct point *point, *first = NULL;
	int64_t collected_ns = INT64_MAX;
	for (uint32_t i = 0; (point = table_row(&model->points, i)); i++) {
		if (point->metric != METRIC_GC_COUNT)
			continue;
		first = first ? first : point;
		if (point->value > first->value)
			collected_ns = MIN(collected_ns, point->time_ns);
	}
	double least = -1;
	for (uint32_t i = 0; (point = table_row(&model->points, i)); i++)
		if (point->metric == METRIC_HEAP_USED && point->time_ns >= collected_ns &&
		    point->value > 0 && (least < 0 || (double)point->value < least))
			least = (double)point->value;
	return least;
}

static int add_hot_methods(struct fleet *fleet, const struct thread_analysis *analysis,
			   struct capture_summary *capture, struct error *err)
{
	const struct classifier *classifier = &analysis->classifier;
	double duration_ns = (double)view_duration_ns(analysis->view, PROFILE_CPU);
	double total = (double)analysis->view->totals[PROFILE_CPU].total;
	capture->first_hot = fleet->hot_methods.count;
	capture->sampled_cores = duration_ns > 0 ? total / duration_ns : -1;
	if (capture->sampled_cores <= 0)
		return 0;
	AUTO_FREE double *weights = calloc(classifier->methods.rows.count + 1, sizeof *weights);
	if (!weights)
		return error_no_memory(err);
	for (uint32_t i = 0; i < analysis->model->samples.count; i++) {
		const struct sample *sample = model_sample(analysis->model, i);
		if (sample->profile != PROFILE_CPU || !sample->stack)
			continue;
		stack_id site = stack_nearest(classifier, sample->stack, ORIGIN_APPLICATION);
		site = site ? site : stack_nearest(classifier, sample->stack, ORIGIN_JDK);
		if (site)
			weights[stack_method(classifier, site)] += (double)sample->weight;
	}
	for (method_id id = 0; id < classifier->methods.rows.count; id++)
		if (weights[id] >= total * HOT_SHARE)
			table_append(
				&fleet->hot_methods,
				&(struct hot_method){
					id_of(fleet, methods_get(&classifier->methods, id)->name),
					weights[id] / duration_ns});
	capture->hot_count = fleet->hot_methods.count - capture->first_hot;
	return 0;
}

static void add_findings(struct fleet *fleet, const struct verdict *verdict,
			 const struct capture_summary *capture)
{
	for (size_t i = 0; i < verdict->finding_count && verdict->findings[i].severity; i++) {
		const struct finding *finding = &verdict->findings[i];
		struct occurrence key = {
			.kind = id_of(fleet, finding->kind),
			.cause = finding->cause_count ? id_of(fleet, finding->causes[0]) : 0,
			.replica = capture->replica};
		struct occurrence *row =
			table_row(&fleet->occurrences, table_intern(&fleet->occurrences, &key));
		if (!row || (row->captures && row->last_capture == fleet->captures.count))
			continue;
		row->last_capture = fleet->captures.count;
		if (row->captures++ && !finding_is_worse(finding, &row->worst))
			continue;
		row->worst = finding_copy(finding, &fleet->texts);
		row->worst_unix_ns = capture->started_unix_ns;
		row->site =
			finding->site_count
				? finding_intern(&fleet->texts,
						 methods_get(&verdict->analysis.classifier.methods,
							     finding->sites[0])
							 ->name)
				: NULL;
	}
}

/* Every verdict has the same checks. A check counts as made if any capture allowed it. */
static void add_checks(struct fleet *fleet, const struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->check_count; i++) {
		struct check *check = &fleet->checks[i];
		if (!fleet->check_count)
			*check = verdict->checks[i];
		check->has_found |= verdict->checks[i].has_found;
		check->unavailable_reason =
			verdict->checks[i].unavailable_reason ? check->unavailable_reason : NULL;
	}
	fleet->check_count = verdict->check_count;
}

int fleet_add(struct fleet *fleet, const struct verdict *verdict, const char *replica,
	      struct error *err)
{
	const struct thread_analysis *analysis = &verdict->analysis;
	const struct model *model = analysis->model;
	int64_t uptime_ns = MIN(MAX(model_fact_number(model, FACT_UPTIME_NS, 0), 0), MAX_UPTIME_NS);
	uint64_t threads = thread_count_at_end(model);
	struct capture_summary capture = {
		.started_unix_ns = model->started_unix_ns,
		.jvm_start_unix_ns = MAX(model->started_unix_ns - uptime_ns, 0),
		.seconds = MAX((double)model->duration_ns / NS_PER_SECOND, 0.001),
		.metrics = {[KEY_METRIC_CPU] = analysis->metrics.cores,
			    [KEY_METRIC_WORKING] = analysis->is_timed ? analysis->working : -1,
			    [KEY_METRIC_ALLOCATION] = analysis->metrics.allocation_rate,
			    [KEY_METRIC_LIVE_HEAP] = live_heap(model),
			    [KEY_METRIC_THREADS] = threads ? (double)threads : -1},
	};
	capture.replica = find_replica(fleet, model, replica, capture.jvm_start_unix_ns);
	if (add_hot_methods(fleet, analysis, &capture, err) < 0)
		return -1;
	if (capture.replica == TABLE_NONE || table_append(&fleet->captures, &capture) == TABLE_NONE)
		return error_no_memory(err);
	((struct replica *)table_row(&fleet->replicas, capture.replica))->captures++;
	fleet->from_unix_ns = MIN(fleet->from_unix_ns, capture.started_unix_ns);
	fleet->to_unix_ns = MAX(fleet->to_unix_ns, capture.started_unix_ns);
	add_findings(fleet, verdict, &capture);
	add_checks(fleet, verdict);
	return 0;
}

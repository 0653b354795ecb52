#include "analysis/fleet/steps.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define HOT_SHARE 0.02
#define HOTS_MAX_ROWS (FLEET_MAX_PARTS * 50)
#define OCCURRENCES_MAX_ROWS 32768
#define CONTAINER_PIDS 100 /* below this, one pid and one start are no coincidence */
#define LONGEST_NS (3650 * NS_PER_DAY)

void fleet_init(struct fleet *fleet)
{
	*fleet = (struct fleet){
		.parts = table_of(sizeof(struct part), 0, FLEET_MAX_PARTS),
		.hots = table_of(sizeof(struct hot), 0, HOTS_MAX_ROWS),
		.replicas = table_of(sizeof(struct replica), 0, FLEET_MAX_PARTS),
		.occurrences = table_of(sizeof(struct occurrence),
					offsetof(struct occurrence, parts), OCCURRENCES_MAX_ROWS),
		.from_unix_ns = INT64_MAX,
	};
	strings_init(&fleet->texts);
}

void fleet_deinit(struct fleet *fleet)
{
	strings_deinit(&fleet->texts);
	table_deinit(&fleet->parts);
	table_deinit(&fleet->hots);
	table_deinit(&fleet->replicas);
	table_deinit(&fleet->occurrences);
}

static string_id id_of(struct fleet *fleet, const char *text)
{
	return strings_intern(&fleet->texts, STRING_MESSAGE, text, strlen(text));
}

/* A host's pseudonym differs from capture to capture, unless the site has a key. */
static uint32_t find_replica(struct fleet *fleet, const struct model *model, const char *name,
			     int64_t born_unix_ns)
{
	const char *host =
		*model_fact_text(model, FACT_HOST) ? model_fact_text(model, FACT_HOST) : "?";
	struct replica own = {.name = name ? finding_keep(&fleet->texts, name) : NULL,
			      .host = name ? 0 : id_of(fleet, host),
			      .pid = model_fact_number(model, FACT_PID, 0),
			      .born_unix_ns = born_unix_ns};
	const struct replica *known;
	for (uint32_t i = 0; (known = table_row(&fleet->replicas, i)); i++)
		if (name ? known->name == own.name
			 : known->host && known->pid == own.pid &&
				    are_born_together(known->born_unix_ns, born_unix_ns) &&
				    (known->host == own.host || own.pid >= CONTAINER_PIDS))
			return i;
	if (!name && own.pid >= CONTAINER_PIDS)
		own.name = finding_say(&fleet->texts, "JVM %" PRId64, own.pid);
	else if (!name)
		own.name = finding_say(&fleet->texts, "JVM %" PRId64 " on %s", own.pid, host);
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

static int add_hots(struct fleet *fleet, const struct study *study, struct part *part,
		    struct error *err)
{
	const struct cast *cast = &study->cast;
	double duration_ns = (double)view_duration_ns(study->view, PROFILE_CPU);
	double total = (double)study->view->totals[PROFILE_CPU].total;
	part->first_hot = fleet->hots.count;
	part->sampled_cores = duration_ns > 0 ? total / duration_ns : -1;
	if (part->sampled_cores <= 0)
		return 0;
	AUTO_FREE double *weights = calloc(cast->methods.rows.count + 1, sizeof *weights);
	if (!weights)
		return error_no_memory(err);
	for (uint32_t i = 0; i < study->model->samples.count; i++) {
		const struct sample *sample = model_sample(study->model, i);
		if (sample->profile != PROFILE_CPU || !sample->stack)
			continue;
		stack_id site = cast_nearest(cast, sample->stack, MAKER_APPLICATION);
		site = site ? site : cast_nearest(cast, sample->stack, MAKER_JDK);
		if (site)
			weights[cast_method(cast, site)] += (double)sample->weight;
	}
	for (method_id id = 0; id < cast->methods.rows.count; id++)
		if (weights[id] >= total * HOT_SHARE)
			table_append(
				&fleet->hots,
				&(struct hot){id_of(fleet, methods_get(&cast->methods, id)->name),
					      weights[id] / duration_ns});
	part->hot_count = fleet->hots.count - part->first_hot;
	return 0;
}

static void add_findings(struct fleet *fleet, const struct verdict *verdict,
			 const struct part *part)
{
	for (size_t i = 0; i < verdict->finding_count && verdict->findings[i].severity; i++) {
		const struct finding *finding = &verdict->findings[i];
		struct occurrence key = {
			.kind = id_of(fleet, finding->kind),
			.cause = finding->cause_count ? id_of(fleet, finding->causes[0]) : 0,
			.replica = part->replica};
		struct occurrence *row =
			table_row(&fleet->occurrences, table_intern(&fleet->occurrences, &key));
		if (!row || (row->parts && row->last_part == fleet->parts.count))
			continue;
		row->last_part = fleet->parts.count;
		if (row->parts++ && !finding_is_worse(finding, &row->worst))
			continue;
		row->worst = finding_copy(finding, &fleet->texts);
		row->worst_unix_ns = part->started_unix_ns;
		row->site = finding->site_count
				    ? finding_keep(&fleet->texts,
						   methods_get(&verdict->study.cast.methods,
							       finding->sites[0])
							   ->name)
				    : NULL;
	}
}

/* Every verdict has the same checks. One counts as made if any part allowed it. */
static void add_checks(struct fleet *fleet, const struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->check_count; i++) {
		struct check *check = &fleet->checks[i];
		if (!fleet->check_count)
			*check = verdict->checks[i];
		check->has_found |= verdict->checks[i].has_found;
		check->obstacle = verdict->checks[i].obstacle ? check->obstacle : NULL;
	}
	fleet->check_count = verdict->check_count;
}

int fleet_add(struct fleet *fleet, const struct verdict *verdict, const char *replica,
	      struct error *err)
{
	const struct study *study = &verdict->study;
	const struct model *model = study->model;
	int64_t uptime_ns = MIN(MAX(model_fact_number(model, FACT_UPTIME_NS, 0), 0), LONGEST_NS);
	uint64_t threads = study_thread_count(model);
	struct part part = {
		.started_unix_ns = model->started_unix_ns,
		.born_unix_ns = MAX(model->started_unix_ns - uptime_ns, 0),
		.seconds = MAX((double)model->duration_ns / NS_PER_SECOND, 0.001),
		.vitals = {[VITAL_CPU] = study->load.cores,
			   [VITAL_WORKING] = study->is_timed ? study->working : -1,
			   [VITAL_ALLOCATION] = study->load.allocation_rate,
			   [VITAL_LIVE_HEAP] = live_heap(model),
			   [VITAL_THREADS] = threads ? (double)threads : -1},
	};
	part.replica = find_replica(fleet, model, replica, part.born_unix_ns);
	if (add_hots(fleet, study, &part, err) < 0)
		return -1;
	if (part.replica == TABLE_NONE || table_append(&fleet->parts, &part) == TABLE_NONE)
		return error_no_memory(err);
	((struct replica *)table_row(&fleet->replicas, part.replica))->parts++;
	fleet->from_unix_ns = MIN(fleet->from_unix_ns, part.started_unix_ns);
	fleet->to_unix_ns = MAX(fleet->to_unix_ns, part.started_unix_ns);
	add_findings(fleet, verdict, &part);
	add_checks(fleet, verdict);
	return 0;
}

void fleet_report(struct fleet *fleet, const struct finding *finding, const char *site)
{
	if (fleet->finding_count == VERDICT_MAX_FINDINGS)
		return;
	size_t at = fleet->finding_count++;
	for (; at && fleet->findings[at - 1].severity < finding->severity; at--) {
		fleet->findings[at] = fleet->findings[at - 1];
		fleet->sites[at] = fleet->sites[at - 1];
	}
	fleet->findings[at] = *finding;
	fleet->sites[at] = site;
}

static void find_site(struct finding *finding, const char *name, const struct methods *methods)
{
	finding->site_count = 0;
	for (method_id id = 0; name && !finding->site_count && id < methods->rows.count; id++)
		if (strcmp(methods_get(methods, id)->name, name) == 0)
			finding->sites[finding->site_count++] = id;
}

int fleet_conclude(struct fleet *fleet, struct verdict *merged, struct error *err)
{
	if (replicas_compare(fleet, err) < 0 || trend_find(fleet, err) < 0 ||
	    occurrences_report(fleet, err) < 0)
		return -1;
	merged->fleet = fleet;
	merged->finding_count = fleet->finding_count;
	for (size_t i = 0; i < fleet->finding_count; i++) {
		merged->findings[i] = fleet->findings[i];
		find_site(&merged->findings[i], fleet->sites[i], &merged->study.cast.methods);
	}
	memcpy(merged->checks, fleet->checks, sizeof fleet->checks);
	return 0;
}

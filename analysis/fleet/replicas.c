/* Which replica is worse off than the others, and where. */
#include <string.h>
#include <sys/param.h>

#include "analysis/fleet/steps.h"

#define FACTOR 2.0
#define MOST_REPORTED 5
#define EVERY_REPLICA UINT32_MAX

/* What one replica, or all of them together, has of a method or of a finding. */
struct tally {
	uint32_t replica;
	string_id kind; /* 0 for a method */
	string_id name;
	double amount; /* cores; for a finding, replicas */
};

struct case_file {
	struct mean vitals[VITAL_COUNT];
	double sampled_seconds;
	const struct occurrence *finding; /* the worst that is its own */
	string_id method; /* the one that takes the most CPU time beyond the others' */
	double cores, others_cores;
};

struct comparison {
	struct fleet *fleet;
	uint32_t count;
	struct case_file *files; /* by replica */
	struct table tallies;
	double *sorted[VITAL_COUNT]; /* those that are known */
	uint32_t known[VITAL_COUNT];
};

static void comparison_deinit(struct comparison *comparison)
{
	free(comparison->files);
	table_deinit(&comparison->tallies);
	for (enum vital vital = 0; vital < VITAL_COUNT; vital++)
		free(comparison->sorted[vital]);
}

/* Returns the amount afterwards. */
static double tally(struct comparison *comparison, uint32_t replica, string_id kind, string_id name,
		    double amount)
{
	struct table *tallies = &comparison->tallies;
	struct tally *row =
		table_row(tallies, table_intern(tallies, &(struct tally){replica, kind, name, 0}));
	return row ? (row->amount += amount) : 0;
}

static int compare_numbers(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

static int weigh_vitals(struct comparison *comparison, struct error *err)
{
	const struct part *part;
	for (uint32_t i = 0; (part = table_row(&comparison->fleet->parts, i)); i++) {
		struct case_file *file = &comparison->files[part->replica];
		file->sampled_seconds += part->sampled_cores >= 0 ? part->seconds : 0;
		for (enum vital vital = 0; vital < VITAL_COUNT; vital++)
			mean_add(&file->vitals[vital], part->vitals[vital], part->seconds);
	}
	for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
		double *sorted = comparison->sorted[vital] =
			calloc(comparison->count, sizeof *sorted);
		if (!sorted)
			return error_no_memory(err);
		struct replica *replica;
		for (uint32_t i = 0; (replica = table_row(&comparison->fleet->replicas, i)); i++)
			if ((replica->vitals[vital] =
				     mean_value(comparison->files[i].vitals[vital])) >= 0)
				sorted[comparison->known[vital]++] = replica->vitals[vital];
		qsort(sorted, comparison->known[vital], sizeof *sorted, compare_numbers);
	}
	return 0;
}

static void weigh_methods(struct comparison *comparison)
{
	const struct fleet *fleet = comparison->fleet;
	const struct part *part;
	for (uint32_t i = 0; (part = table_row(&fleet->parts, i)); i++) {
		for (uint32_t k = 0; k < part->hot_count; k++) {
			const struct hot *hot = table_row(&fleet->hots, part->first_hot + k);
			double cores = hot->cores * part->seconds /
				       comparison->files[part->replica].sampled_seconds;
			tally(comparison, part->replica, 0, hot->method, cores);
			tally(comparison, EVERY_REPLICA, 0, hot->method, cores);
		}
	}
	uint32_t sampled = 0;
	for (uint32_t i = 0; i < comparison->count; i++)
		sampled += comparison->files[i].sampled_seconds > 0;
	for (uint32_t i = 0; sampled > 1 && i < comparison->tallies.count; i++) {
		const struct tally row = *(const struct tally *)table_row(&comparison->tallies, i);
		if (row.replica == EVERY_REPLICA)
			continue;
		struct case_file *file = &comparison->files[row.replica];
		double others =
			MAX(tally(comparison, EVERY_REPLICA, 0, row.name, 0) - row.amount, 0) /
			(sampled - 1);
		if (row.amount > others * FACTOR &&
		    row.amount - others >
			    MAX(vital_least_change(VITAL_CPU), file->cores - file->others_cores)) {
			file->method = row.name;
			file->cores = row.amount;
			file->others_cores = others;
		}
	}
}

/* A finding is a replica's own if it is there half the time, and most others never have it. */
static void weigh_findings(struct comparison *comparison)
{
	const struct fleet *fleet = comparison->fleet;
	const struct occurrence *row;
	for (uint32_t i = 0; (row = table_row(&fleet->occurrences, i)); i++)
		tally(comparison, EVERY_REPLICA, row->kind, row->cause, 1);
	for (uint32_t i = 0; (row = table_row(&fleet->occurrences, i)); i++) {
		const struct replica *replica = table_row(&fleet->replicas, row->replica);
		struct case_file *file = &comparison->files[row->replica];
		double others = tally(comparison, EVERY_REPLICA, row->kind, row->cause, 0) - 1;
		if (2 * row->parts >= replica->parts && 2 * others < comparison->count - 1 &&
		    (!file->finding || finding_is_worse(&row->worst, &file->finding->worst)))
			file->finding = row;
	}
}

/* Of the others, for one that is above the middle. */
static double median(const struct comparison *comparison, enum vital vital)
{
	uint32_t known = comparison->known[vital];
	return known > 1 ? comparison->sorted[vital][(known - 1) / 2] : -1;
}

/* Returns the name of the first that stands out, or NULL. */
static const char *give_vitals(struct comparison *comparison, const struct replica *replica,
			       struct finding *finding)
{
	const char *first = NULL;
	for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
		double own = replica->vitals[vital], usual = median(comparison, vital);
		if (usual < 0 || own <= usual * FACTOR || own - usual < vital_least_change(vital))
			continue;
		first = first ? first : vital_name(vital);
		finding->evidence[finding->evidence_count++] =
			finding_say(&comparison->fleet->texts,
				    "Its %s: %s, against a median of %s.", vital_name(vital),
				    vital_figure(vital, own).text, vital_figure(vital, usual).text);
	}
	return first;
}

/* Returns whether it differs. */
static bool describe(struct comparison *comparison, uint32_t index, struct finding *finding,
		     const char **site)
{
	struct strings *texts = &comparison->fleet->texts;
	const struct replica *replica = table_row(&comparison->fleet->replicas, index);
	const struct case_file *file = &comparison->files[index];
	*finding = (struct finding){"replica-differs", SEVERITY_WARNING, .profile = PROFILE_CPU,
				    .next = "take it out of service, and compare its traffic, "
					    "settings and node with the others'."};
	const char *vital = give_vitals(comparison, replica, finding),
		   *method = strings_get(texts, file->method)->text;
	const char *what = vital ? finding_say(texts, "more %s", vital) : NULL;
	*site = NULL;
	if (file->method) {
		finding_lead_with(
			finding,
			finding_say(texts, "%s takes %.2f cores there, and %.2f on the others.",
				    methods_short_name(method), file->cores, file->others_cores));
		what = finding_say(texts, "more CPU in %s", methods_short_name(method));
		*site = finding->causes[finding->cause_count++] = method;
	}
	if (file->finding) {
		const struct finding *own = &file->finding->worst;
		what = own->title;
		finding->severity = own->severity;
		finding->profile = own->profile;
		finding->cause_count = own->cause_count;
		memcpy((void *)finding->causes, (const void *)own->causes, sizeof own->causes);
		*site = file->finding->site;
	}
	if (what)
		finding->title = finding_say(texts, "%s differs from the other replica%s: %s",
					     replica->name, comparison->count > 2 ? "s" : "", what);
	return what != NULL;
}

int replicas_compare(struct fleet *fleet, struct error *err)
{
	__attribute__((cleanup(comparison_deinit))) struct comparison comparison = {
		fleet, fleet->replicas.count,
		calloc(fleet->replicas.count, sizeof(struct case_file)),
		.tallies = table_of(sizeof(struct tally),
				    offsetof(struct tally, name) + sizeof(string_id),
				    SAMPLES_MAX_ROWS)};
	if (!comparison.files)
		return error_no_memory(err);
	if (weigh_vitals(&comparison, err) < 0)
		return -1;
	weigh_methods(&comparison);
	weigh_findings(&comparison);
	if (comparison.tallies.overflow)
		return error_no_memory(err);

	/* Those with a finding of their own come first. */
	unsigned reported = 0;
	for (uint32_t i = 0; i < 2 * comparison.count; i++) {
		uint32_t index = i < comparison.count ? i : i - comparison.count;
		if ((comparison.files[index].finding != NULL) != (i < comparison.count))
			continue;
		struct replica *replica = table_row(&fleet->replicas, index);
		struct finding finding;
		const char *site;
		replica->differs = describe(&comparison, index, &finding, &site);
		if (replica->differs && reported++ < MOST_REPORTED)
			fleet_report(fleet, &finding, site);
	}
	return 0;
}

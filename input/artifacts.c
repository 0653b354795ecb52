#include "input/artifacts.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analysis/fleet/fleet.h"
#include "artifact/envelope.h"
#include "core/format.h"
#include "core/text.h"
#include "input/import.h"
#include "input/load.h"
#include "retention/access.h"
#include "retention/hold.h"
#include "retention/seal.h"
#include "retention/tags.h"

#define MAX_FILES 1000000 /* that are looked at; fewer can be merged */
#define WARNINGS 5

struct candidate {
	char *path;
	bool is_named;
	struct input_file *file; /* if it has been read already */
};

struct walk {
	struct invocation *invocation;
	struct tour *tour;
	struct table candidates;
	int64_t since_unix_ns, until_unix_ns;
	size_t unchosen;
	bool met_schedule;
	struct error first_failure;
};

static void walk_deinit(struct walk *walk)
{
	const struct candidate *candidate;
	for (uint32_t i = 0; (candidate = table_row(&walk->candidates, i)); i++)
		free(candidate->path);
	table_deinit(&walk->candidates);
}

bool artifacts_are_selected(const struct options *options)
{
	return options->since || options->until || options->selectors.count;
}

static int parse_moment(const char *option, const char *text, int64_t *unix_ns, struct error *err)
{
	static const char midnight[] = "0000-00-00T00:00:00Z";
	int64_t age_ns;
	if (!text)
		return 0;
	if (clock_parse_duration(text, &age_ns)) {
		*unix_ns = clock_unix_ns() - age_ns;
		return 0;
	}
	char whole[sizeof midnight] = "";
	size_t length = strlen(text) - text_ends_with(text, "Z"),
	       date_length = strlen("0000-00-00");
	if (length == date_length || length == strlen("0000-00-00T00:00") ||
	    length == strlen(midnight) - 1)
		snprintf(whole, sizeof whole, "%.*s%s", (int)length, text, midnight + length);
	if (whole[date_length] == ' ')
		whole[date_length] = 'T';
	if (clock_parse_utc(whole, unix_ns))
		return 0;
	return error_set(err, ERROR_USAGE,
			 "write it like 2h, 2027-01-14 or 2027-01-14T02:00, in UTC",
			 "%s needs an age or a date, not '%.60s'", option, text);
}

static int add_candidate(struct walk *walk, const char *folder, const char *name,
			 struct input_file *file, struct error *err)
{
	if (text_ends_with(name, HOLD_SUFFIX))
		return 0;
	struct candidate candidate = {.is_named = !*folder, .file = file};
	const char *slash = *folder && !text_ends_with(folder, "/") ? "/" : "";
	if (asprintf(&candidate.path, "%s%s%s", folder, slash, name) < 0)
		return error_no_memory(err);

	/* Anything but a regular file could block, or never end. */
	struct stat status;
	bool is_wanted = candidate.is_named || (stat(candidate.path, &status) == 0 &&
						S_ISREG(status.st_mode) && status.st_size);
	if (is_wanted && table_append(&walk->candidates, &candidate) != TABLE_NONE)
		return 0;
	free(candidate.path);
	return is_wanted ? error_set(err, ERROR_LIMIT, "name fewer", "there are more than %s files",
				     format_count(MAX_FILES).text)
			 : 0;
}

static int add_operand(struct walk *walk, size_t index, struct error *err)
{
	const char *path = walk->tour->operands->words[index];
	if (!foreign_input_is_folder(path))
		return add_candidate(walk, "", path, index ? NULL : walk->tour->first_file, err);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, alphasort), result = 0;
	if (count < 0)
		return error_from_errno(err, "check your right to read it", "%s: cannot list",
					path);
	for (int i = 0; i < count; i++) {
		if (result == 0 && entries[i]->d_name[0] != '.')
			result = add_candidate(walk, path, entries[i]->d_name, NULL, err);
		free(entries[i]);
	}
	return result;
}

static bool matches(const struct text_list *selectors, const json_t *tags)
{
	for (size_t i = 0; selectors && i < selectors->count; i++) {
		const char *pair = selectors->words[i], *pattern = strchr(pair, '=') + 1;
		AUTO_FREE char *key = strndup(pair, (size_t)(pattern - pair) - 1);
		const char *value = key ? tags_get(tags, key) : NULL;
		if (!value || (strcmp(pattern, value) != 0 && fnmatch(pattern, value, 0) != 0))
			return false;
	}
	return true;
}

static bool is_in_time(const struct walk *walk, const struct retention_label *label)
{
	return label->created_unix_ns >= walk->since_unix_ns &&
	       label->created_unix_ns < walk->until_unix_ns;
}

/* Leaves `tags` NULL if it is not chosen. */
static int open_if_chosen(struct walk *walk, const struct candidate *candidate,
			  struct artifact *artifact, struct capture **capture, json_t **tags,
			  struct error *err)
{
	struct invocation *invocation = walk->invocation;
	const char *path = candidate->path;
	AUTO_INPUT_FILE struct input_file own = {0};
	struct input_file *file = candidate->file ? candidate->file : &own;
	audit_log_end_action(
		&invocation->audit); /* a fault in this file is none of an earlier one's */
	if (!candidate->file && input_read(path, file, err) < 0)
		return -1;
	if (!file->is_read)
		return error_set(err, ERROR_UNSUPPORTED, "leave it out", "%s: it is a heap dump",
				 path);

	/* The public label saves opening most of a large folder. */
	struct retention_label label;
	struct error doubt = {0};
	if ((invocation->options->since || invocation->options->until) &&
	    envelope_recognise(file->bytes.data, file->bytes.length) &&
	    envelope_inspect(&file->bytes, 0, &label, &doubt, err) == 0 && !doubt.code &&
	    !is_in_time(walk, &label))
		return 0;
	if (input_open(invocation, path, file, artifact, err) < 0)
		return -1;
	if (!is_in_time(walk, &artifact->label))
		return 0;
	if (input_admit(invocation, path, artifact, capture, err) < 0)
		return -1;
	json_auto_t *found =
		tags_of_artifact(capture_model(*capture), artifact->manifest, &invocation->policy);
	if (!found)
		return error_no_memory(err);
	if (matches(&invocation->options->selectors, found) &&
	    matches(walk->tour->selectors, found))
		*tags = json_incref(found);
	return 0;
}

static int pass_over(struct walk *walk, const struct candidate *candidate, struct error *err)
{
	bool has_expired =
		err->code == ERROR_REFUSED && err->rule && strcmp(err->rule, "retention") == 0;
	bool is_fatal = err->code == ERROR_MEMORY || err->code == ERROR_USAGE ||
			(err->code == ERROR_REFUSED && !has_expired);
	if (candidate->is_named || is_fatal)
		return -1;
	if (err->code == ERROR_UNSUPPORTED &&
	    !text_starts_with(basename(candidate->path), "jdiag-"))
		return 0;
	if (!walk->first_failure.code)
		walk->first_failure = *err;
	walk->tour->expired += has_expired;
	if (!has_expired && walk->tour->unreadable++ < WARNINGS)
		diagnostics_warn(&walk->invocation->console->diag, NULL, "passed over %s",
				 err->message);
	return 0;
}

static int consider(struct walk *walk, const struct candidate *candidate, struct error *err)
{
	AUTO_ARTIFACT struct artifact artifact = {0};
	AUTO_CAPTURE struct capture *capture = NULL;
	json_auto_t *tags = NULL;
	if (open_if_chosen(walk, candidate, &artifact, &capture, &tags, err) < 0)
		return pass_over(walk, candidate, err);
	walk->unchosen += !tags;
	if (!tags)
		return 0;
	struct tour *tour = walk->tour;
	if (++tour->visited > FLEET_MAX_CAPTURES)
		return error_set(err, ERROR_LIMIT, "choose fewer with --since, --until or --label",
				 "there are more than %s artifacts",
				 format_count(FLEET_MAX_CAPTURES).text);
	const struct model *model = capture_model(capture);
	bool is_incident = model_fact(model, FACT_TRIGGER_AT_NS);
	walk->met_schedule |= !is_incident && model_fact(model, FACT_TRIGGER);
	const struct visit visit = {candidate->path,
				    &artifact.label,
				    &capture,
				    tags,
				    is_incident && walk->met_schedule,
				    walk->candidates.count};
	if (opening_record(walk->invocation, tour->purpose, err) < 0)
		return -1;
	return tour->visit(tour->context, &visit, err);
}

int artifacts_tour(struct invocation *invocation, struct tour *tour, struct error *err)
{
	__attribute__((cleanup(walk_deinit))) struct walk walk = {
		invocation, tour, table_of(sizeof(struct candidate), 0, MAX_FILES),
		.until_unix_ns = INT64_MAX};
	if (parse_moment("--since", invocation->options->since, &walk.since_unix_ns, err) < 0 ||
	    parse_moment("--until", invocation->options->until, &walk.until_unix_ns, err) < 0)
		return -1;
	for (size_t i = 0; i < tour->operands->count; i++)
		if (add_operand(&walk, i, err) < 0)
			return -1;

	/* Incidents come last, so that it is known whether profiles have their time too. */
	uint32_t count = walk.candidates.count;
	for (uint32_t i = 0; i < 2 * count; i++) {
		const struct candidate *candidate =
			table_row(&walk.candidates, i < count ? i : i - count);
		bool is_incident = strstr(basename(candidate->path), SEAL_INCIDENT_SUFFIX);
		if (is_incident == (i >= count) && consider(&walk, candidate, err) < 0)
			return -1;
	}
	if (tour->visited)
		return 0;
	if (walk.unchosen) {
		audit_log_end_action(&invocation->audit);
		return error_set(
			err, ERROR_UNSUPPORTED,
			"times are in UTC, and the names of pods and namespaces may be pseudonyms",
			"--since, --until and --label leave none of %s",
			format_plural(walk.unchosen, "artifact").text);
	}
	*err = walk.first_failure;
	return err->code ? -1
			 : error_set(err, ERROR_UNSUPPORTED,
				     "further folders are not looked into; name them, as in DIR/*/",
				     "there is no artifact there");
}

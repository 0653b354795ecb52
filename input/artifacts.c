#include "input/artifacts.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/fleet/fleet.h"
#include "core/directory.h"
#include "core/format.h"
#include "core/text.h"
#include "input/import.h"
#include "redact/gate.h"
#include "retention/hold.h"
#include "retention/seal.h"
#include "retention/tags.h"

#define MAX_FILES 1000000 /* before filtering; FLEET_MAX_CAPTURES applies after it */
#define MAX_WARNINGS 5

struct candidate {
	char *path;
	bool is_named;		 /* by the user, and not found in a directory */
	struct input_file *file; /* if it has been read already */
};

struct iteration {
	const struct input_config *config;
	artifact_callback *callback;
	void *context;
	struct artifact_counts *counts;

	struct table candidates;
	int64_t since_unix_ns, until_unix_ns;
	size_t filtered_out;
	bool has_scheduled_profile;
	struct error first_failure;
};

static void iteration_deinit(struct iteration *iteration)
{
	const struct candidate *candidate;
	for (uint32_t i = 0; (candidate = table_row(&iteration->candidates, i)); i++)
		free(candidate->path);
	table_deinit(&iteration->candidates);
}

static int parse_time(const char *option, const char *text, int64_t *unix_ns, struct error *err)
{
	static const char midnight[] = "0000-00-00T00:00:00Z";
	int64_t age_ns;
	if (!text)
		return 0;
	if (clock_parse_duration(text, &age_ns)) {
		*unix_ns = clock_unix_ns() - age_ns;
		return 0;
	}
	char padded[sizeof midnight] = "";
	size_t length = strlen(text) - text_ends_with(text, "Z"),
	       date_length = strlen("0000-00-00");
	if (length == date_length || length == strlen("0000-00-00T00:00") ||
	    length == strlen(midnight) - 1)
		snprintf(padded, sizeof padded, "%.*s%s", (int)length, text, midnight + length);
	if (padded[date_length] == ' ')
		padded[date_length] = 'T';
	if (clock_parse_utc(padded, unix_ns))
		return 0;
	return error_set(err, ERROR_USAGE,
			 "write it like 2h, 2027-01-14 or 2027-01-14T02:00, in UTC",
			 "%s needs an age or a date, not '%.60s'", option, text);
}

/* `directory` is "" for a file that was named. */
static int add_candidate(struct iteration *iteration, const char *directory, const char *name,
			 struct input_file *file, struct error *err)
{
	if (text_ends_with(name, HOLD_SUFFIX))
		return 0;
	struct candidate candidate = {.is_named = !*directory, .file = file};
	const char *slash = *directory && !text_ends_with(directory, "/") ? "/" : "";
	if (asprintf(&candidate.path, "%s%s%s", directory, slash, name) < 0)
		return error_no_memory(err);

	/* Reading anything but a regular file could block, or never end. */
	struct stat status;
	bool is_wanted = candidate.is_named || (stat(candidate.path, &status) == 0 &&
						S_ISREG(status.st_mode) && status.st_size);
	if (is_wanted && table_append(&iteration->candidates, &candidate) != TABLE_NONE)
		return 0;
	free(candidate.path);
	return is_wanted ? error_set(err, ERROR_LIMIT, "name fewer files",
				     "there are more than %s files", format_count(MAX_FILES).text)
			 : 0;
}

static int add_path(struct iteration *iteration, size_t index, struct error *err)
{
	const char *path = iteration->config->paths.words[index];
	if (!input_is_directory(path))
		return add_candidate(iteration, "", path,
				     index ? NULL : iteration->config->first_file, err);
	AUTO_DIRECTORY struct directory directory = {0};
	if (directory_open(&directory, AT_FDCWD, path,
			   DIRECTORY_SORT_BY_NAME | DIRECTORY_SKIP_HIDDEN) < 0)
		return error_from_errno(err, "check its permissions", "%s: cannot list", path);
	for (const struct dirent *entry; (entry = directory_next(&directory));)
		if (add_candidate(iteration, path, entry->d_name, NULL, err) < 0)
			return -1;
	return 0;
}

static bool matches(const struct text_list *selectors, const json_t *tags)
{
	for (size_t i = 0; i < selectors->count; i++) {
		const char *pair = selectors->words[i], *pattern = strchr(pair, '=') + 1;
		AUTO_FREE char *key = strndup(pair, (size_t)(pattern - pair) - 1);
		const char *value = key ? tags_get(tags, key) : NULL;
		if (!value || (strcmp(pattern, value) != 0 && fnmatch(pattern, value, 0) != 0))
			return false;
	}
	return true;
}

static bool is_in_time_range(const struct iteration *iteration, const struct retention_label *label)
{
	return label->created_unix_ns >= iteration->since_unix_ns &&
	       label->created_unix_ns < iteration->until_unix_ns;
}

/* The retention label is not encrypted, so most of a large directory need not be decrypted. */
static bool header_is_out_of_range(const struct iteration *iteration, struct input_file *file)
{
	struct retention_label label;
	struct error header_error = {0};
	return (iteration->config->since || iteration->config->until) &&
	       envelope_peek_label(file->bytes.data, file->bytes.length, &label, &header_error) &&
	       !header_error.code && !is_in_time_range(iteration, &label);
}

int artifacts_load_capture(const struct artifact *artifact, const char *path,
			   const struct policy *policy, struct capture **capture, struct error *err)
{
	if (artifact_load(artifact, capture, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	AUTO_GATE struct gate gate;
	gate_init(&gate, policy);
	return gate_redact_again(&gate, capture, err);
}

/* Leaves `tags` NULL if the artifact does not match the filters. */
static int open_if_matching(const struct iteration *iteration, const struct candidate *candidate,
			    struct artifact *artifact, struct capture **capture, json_t **tags,
			    struct error *err)
{
	const struct input_config *config = iteration->config;
	const struct policy *policy = config->access.policy;
	const char *path = candidate->path;
	AUTO_INPUT_FILE struct input_file own = {0};
	struct input_file *file = candidate->file ? candidate->file : &own;
	audit_log_end_action(config->access.audit); /* that of the previous artifact */
	if (!candidate->file && input_file_open_artifact(file, path, err) < 0)
		return -1;
	if (file->type.format != FILE_ARTIFACT)
		return error_set(err, ERROR_UNSUPPORTED, "leave it out", "%s: it is a heap dump",
				 path);
	if (header_is_out_of_range(iteration, file))
		return 0;
	if (access_open(&config->access, path, file, artifact, err) < 0)
		return -1;
	if (!is_in_time_range(iteration, &artifact->label))
		return 0;
	if (artifacts_load_capture(artifact, path, policy, capture, err) < 0)
		return -1;
	json_auto_t *found = tags_of_artifact(capture_model(*capture), artifact->manifest, policy);
	if (!found)
		return error_no_memory(err);
	if (matches(&config->selectors, found) && matches(&config->extra_selectors, found))
		*tags = json_incref(found);
	return 0;
}

/* Returns -1 if the error must end the iteration. */
static int skip_after_error(struct iteration *iteration, const struct candidate *candidate,
			    struct error *err)
{
	bool has_expired = access_failed_by_expiry(err);
	bool is_fatal = err->code == ERROR_MEMORY || err->code == ERROR_USAGE ||
			(err->code == ERROR_REFUSED && !has_expired);
	if (candidate->is_named || is_fatal)
		return -1;
	if (err->code == ERROR_UNSUPPORTED &&
	    !text_starts_with(basename(candidate->path), "jdiag-"))
		return 0;
	if (!iteration->first_failure.code)
		iteration->first_failure = *err;
	iteration->counts->expired += has_expired;
	if (!has_expired && iteration->counts->unreadable++ < MAX_WARNINGS)
		diagnostics_warn(iteration->config->access.diag, NULL, "skipped %s", err->message);
	return 0;
}

static int visit(struct iteration *iteration, const struct candidate *candidate, struct error *err)
{
	AUTO_ARTIFACT struct artifact artifact = {0};
	AUTO_CAPTURE struct capture *capture = NULL;
	json_auto_t *tags = NULL;
	if (open_if_matching(iteration, candidate, &artifact, &capture, &tags, err) < 0)
		return skip_after_error(iteration, candidate, err);
	iteration->filtered_out += !tags;
	if (!tags)
		return 0;
	if (++iteration->counts->visited > FLEET_MAX_CAPTURES)
		return error_set(err, ERROR_LIMIT, "choose fewer with --since, --until or --label",
				 "there are more than %s artifacts",
				 format_count(FLEET_MAX_CAPTURES).text);
	const struct model *model = capture_model(capture);
	bool is_incident = model_fact(model, FACT_TRIGGER_AT_NS);
	iteration->has_scheduled_profile |= !is_incident && model_fact(model, FACT_TRIGGER);
	const struct input_artifact item = {
		.path = candidate->path,
		.label = &artifact.label,
		.capture = &capture,
		.tags = tags,
		.is_duplicate = is_incident && iteration->has_scheduled_profile,
		.file_count = iteration->candidates.count,
	};
	if (access_record(&iteration->config->access, iteration->config->audit_what, err) < 0)
		return -1;
	return iteration->callback(iteration->context, &item, err);
}

static int visit_all(struct iteration *iteration, bool wants_incidents, struct error *err)
{
	const struct candidate *candidate;
	for (uint32_t i = 0; (candidate = table_row(&iteration->candidates, i)); i++) {
		bool is_incident = strstr(basename(candidate->path), SEAL_INCIDENT_SUFFIX);
		if (is_incident == wants_incidents && visit(iteration, candidate, err) < 0)
			return -1;
	}
	return 0;
}

static int explain_no_artifact(const struct iteration *iteration, struct error *err)
{
	if (iteration->filtered_out) {
		audit_log_end_action(iteration->config->access.audit);
		return error_set(
			err, ERROR_UNSUPPORTED,
			"times are in UTC, and the names of pods and namespaces may be pseudonyms",
			"--since, --until and --label match none of %s",
			format_plural(iteration->filtered_out, "artifact").text);
	}
	*err = iteration->first_failure;
	return err->code ? -1
			 : error_set(err, ERROR_UNSUPPORTED,
				     "subdirectories are not searched; name them, as in DIR/*/",
				     "no artifact was found");
}

int artifacts_for_each(const struct input_config *config, artifact_callback *callback,
		       void *context, struct artifact_counts *counts, struct error *err)
{
	*counts = (struct artifact_counts){0};
	__attribute__((cleanup(iteration_deinit))) struct iteration iteration = {
		config,
		callback,
		context,
		counts,
		table_of(sizeof(struct candidate), 0, MAX_FILES),
		.until_unix_ns = INT64_MAX};
	if (parse_time("--since", config->since, &iteration.since_unix_ns, err) < 0 ||
	    parse_time("--until", config->until, &iteration.until_unix_ns, err) < 0)
		return -1;
	for (size_t i = 0; i < config->paths.count; i++)
		if (add_path(&iteration, i, err) < 0)
			return -1;

	/* Incidents come last, when it is known whether there are scheduled profiles. */
	if (visit_all(&iteration, false, err) < 0 || visit_all(&iteration, true, err) < 0)
		return -1;
	return counts->visited ? 0 : explain_no_artifact(&iteration, err);
}

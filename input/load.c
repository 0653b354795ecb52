#include "input/load.h"

#include "analysis/fleet/findings.h"
#include "input/artifacts.h"
#include "input/import.h"

int input_read_first(struct input_config *config, struct input_file *file, struct error *err)
{
	const char *path = config->paths.words[0];
	if (input_is_directory(path))
		return 0;
	config->first_file = file;
	return input_file_read(file, path, err);
}

static int load_one_artifact(const struct input_config *config, struct input *input,
			     struct error *err)
{
	const char *path = config->paths.words[0];
	AUTO_ARTIFACT struct artifact artifact = {0};
	if (access_open(&config->access, path, config->first_file, &artifact, err) < 0 ||
	    access_record(&config->access, config->audit_what, err) < 0)
		return -1;
	input->expires_unix_ns = artifact.label.expires_unix_ns;
	return artifacts_load_capture(&artifact, path, config->access.policy, &input->capture, err);
}

int input_load(const struct input_config *config, struct input *input, struct error *err)
{
	if (config->since || config->until || config->selectors.count ||
	    config->extra_selectors.count)
		return input_merge_artifacts(config, input, err);

	audit_log_end_action(config->access.audit); /* that of an earlier input */
	struct input_config with_first = *config;
	AUTO_INPUT_FILE struct input_file first = {0};
	if (input_read_first(&with_first, &first, err) < 0)
		return -1;
	if (first.stream && first.type.format == FILE_ARTIFACT)
		return config->paths.count > 1 ? input_merge_artifacts(&with_first, input, err)
					       : load_one_artifact(&with_first, input, err);
	uint64_t other_lines;
	int result =
		input_import(&with_first, IMPORT_ANY_FORMAT, &input->capture, &other_lines, err);
	if (result == 0 && config->access.audit->is_in_action) /* a sealed heap dump was opened */
		input->expires_unix_ns = config->access.audit->label.expires_unix_ns;
	return result > 0 ? input_merge_artifacts(config, input, err) : result;
}

int input_analyse(struct analysis_result *result, struct input *input,
		  const struct view_filter *filter, const struct roles *roles, struct error *err)
{
	if (analysis_result_init(result, input->capture, filter, roles, err) < 0)
		return -1;
	return input->fleet.captures.count > 1 && !view_is_timed(&result->view)
		       ? fleet_analyse(&input->fleet, &result->verdict, err)
		       : 0;
}

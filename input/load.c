#include "input/load.h"

#include "cli/commands.h"
#include "input/artifacts.h"
#include "input/import.h"
#include "input/merge.h"
#include "redact/gate.h"
#include "retention/access.h"
#include "retention/keys.h"

int input_read(const char *path, struct input_file *file, struct error *err)
{
	if (input_file_read(file, path, 1U << FILE_ARTIFACT, err) < 0)
		return -1;
	if (file->is_read || file->type.format == FILE_ENCRYPTED_HEAP_DUMP)
		return 0;
	return error_set(err, ERROR_UNSUPPORTED,
			 "give a file that 'jdiag attach' or 'jdiag threaddump -o' wrote",
			 "%s: not a jdiag artifact: it seems to be %s", input_name(path),
			 file->type.name);
}

/* Once, since they may come from a pipe. A failure leaves none. */
static int load_identities(struct invocation *invocation, struct error *err)
{
	if (invocation->identities.identity_count ||
	    keys_find_identities(invocation->options, &invocation->identities, err) == 0)
		return 0;
	age_keyring_deinit(&invocation->identities);
	return -1;
}

int input_open(struct invocation *invocation, const char *path, struct input_file *file,
	       struct artifact *artifact, struct error *err)
{
	opening_attempt(invocation, file->sha256);
	bool sealed = !tar_recognise(file->bytes.data, file->bytes.length);
	if ((sealed && load_identities(invocation, err) < 0) ||
	    artifact_open(artifact, &file->bytes, &invocation->identities, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	return opening_permit(invocation, path, &artifact->label, file->sha256, err);
}

int input_admit(struct invocation *invocation, const char *path, const struct artifact *artifact,
		struct capture **capture, struct error *err)
{
	if (artifact_load(artifact, capture, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	AUTO_GATE struct gate gate;
	gate_init(&gate, &invocation->policy);
	return gate_redact_again(&gate, capture, err);
}

static int load_artifact(struct invocation *invocation, const char *path, struct input_file *file,
			 struct input *loaded, struct error *err)
{
	AUTO_ARTIFACT struct artifact artifact = {0};
	if (input_open(invocation, path, file, &artifact, err) < 0 ||
	    opening_record(invocation, NULL, err) < 0)
		return -1;
	loaded->expires_unix_ns = artifact.label.expires_unix_ns;
	return input_admit(invocation, path, &artifact, &loaded->capture, err);
}

int input_read_first(const struct text_list *operands, struct input_file *file, struct error *err)
{
	const char *first = operands->words[0];
	if (foreign_input_is_folder(first))
		return 0;
	return input_file_read(file, first, 1U << FILE_ARTIFACT | 1U << FILE_UNDETERMINED, err);
}

static int import_operands(const struct text_list *operands, struct input_file *first,
			   struct foreign_input *input, struct error *err)
{
	bool has_first = first->type.name;
	if (has_first && foreign_input_add_file(input, operands->words[0], first, err) < 0)
		return -1;
	buffer_deinit(&first->bytes);
	for (size_t i = has_first; i < operands->count; i++)
		if (foreign_input_add(input, operands->words[i], err) < 0)
			return -1;
	return import_finish(&input->import, err);
}

/* Folded stacks need little of a recording, which makes reading it several times faster. */
static struct jfr_import_options wish_of(const struct options *options)
{
	struct jfr_import_options wish = {0};
	if (options->format != FORMAT_FOLDED || options->fail_on)
		return wish;
	wish.only_stacks = !options->from_ns && options->to_ns == INT64_MAX &&
			   options->profile != PROFILE_HOLDER;
	wish.only_first_profile = options->profile == PROFILE_COUNT;
	if (options->profile != PROFILE_COUNT && options->profile != PROFILE_HOLDER)
		wish.skipped_profiles = ~(1U << options->profile);
	return wish;
}

/* Returns 1 if there is nothing but artifacts where it has looked. */
static int load_foreign(struct invocation *invocation, const struct text_list *operands,
			struct input_file *first, struct capture **capture, uint64_t *other_lines,
			struct error *err)
{
	const struct options *options = invocation->options;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	enum profile_kind asked = (enum profile_kind)options->profile;
	struct foreign_input input = {
		.import = {.raw = &raw,
			   .profile = asked == PROFILE_COUNT ? PROFILE_CPU : asked,
			   .options = wish_of(options)},
		.only_dumps = options->command->id == COMMAND_REDACT,
	};
	int result = import_operands(operands, first, &input, err);
	import_deinit(&input.import);
	*other_lines = input.import.stats.other_lines;
	if (result < 0 && input.met_artifact && !input.met_other && !input.only_dumps)
		return 1;
	if (result == 0 && input.met_artifact && !input.only_dumps)
		diagnostics_warn(&invocation->console->diag,
				 "to read those, name them, as in FOLDER/*.age",
				 "artifacts were passed over, as they lie among dumps or profiles");
	return result < 0 ? -1 : gate_redact_once(&raw, &invocation->policy, capture, err);
}

int input_load_redacted(struct invocation *invocation, const struct input_request *request,
			struct input *loaded, struct error *err)
{
	const struct text_list *operands = request->operands;
	if (artifacts_are_selected(invocation->options) ||
	    (request->selectors && request->selectors->count))
		return merging_load(invocation, request, NULL, loaded, err);
	uint64_t other_lines;
	AUTO_INPUT_FILE struct input_file first = {0};
	audit_log_end_action(
		&invocation->audit); /* a fault in this file is none of an earlier one's */
	if (input_read_first(operands, &first, err) < 0)
		return -1;
	if (first.is_read && first.type.format == FILE_ARTIFACT)
		return operands->count > 1
			       ? merging_load(invocation, request, &first, loaded, err)
			       : load_artifact(invocation, operands->words[0], &first, loaded, err);
	int result =
		load_foreign(invocation, operands, &first, &loaded->capture, &other_lines, err);
	return result > 0 ? merging_load(invocation, request, NULL, loaded, err) : result;
}

void input_deinit(struct input *loaded)
{
	capture_cleanup(&loaded->capture);
	fleet_deinit(&loaded->fleet);
}

int input_load_dumps(struct invocation *invocation, struct input_file *first,
		     struct capture **capture, uint64_t *other_lines, struct error *err)
{
	return load_foreign(invocation, &invocation->options->operands, first, capture, other_lines,
			    err);
}

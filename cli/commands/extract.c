/* jdiag extract: decrypts an artifact or a heap dump into a folder. */
#include <string.h>

#include "artifact/envelope.h"
#include "artifact/unpack.h"
#include "cli/capture.h"
#include "core/format.h"
#include "input/load.h"
#include "redact/gate.h"
#include "retention/access.h"
#include "retention/keys.h"

static uint64_t count_changes(const struct capture *capture)
{
	uint64_t count = 0;
	for (size_t kind = 0; kind < STRING_KIND_COUNT; kind++)
		count += capture_redaction(capture)->changed[kind];
	return count;
}

static const json_t *stored_policy(const struct artifact *artifact, const char *key)
{
	return json_object_get(json_object_get(artifact->manifest, "policy"), key);
}

/* The members come out as they are stored, so they must show no more than the policy would. */
static int check_redaction(const struct artifact *artifact, const struct policy *policy,
			   struct error *err)
{
	if (policy->allow_unredacted)
		return 0;
	AUTO_CAPTURE struct capture *capture = NULL;
	if (artifact_load(artifact, &capture, err) < 0)
		return -1;
	bool is_histogram = tar_find(&artifact->members, HISTOGRAM_MEMBER);
	bool is_enough = capture_redaction(capture)->applied;
	if (is_enough && policy_restricts_stored(policy)) {
		uint64_t before = count_changes(capture);
		AUTO_GATE struct gate gate;
		gate_init(&gate, policy);
		if (gate_redact_again(&gate, &capture, err) < 0)
			return -1;
		/* A histogram's names are not in the capture, so its policy's name must tell. */
		const char *name = json_string_value(stored_policy(artifact, "name"));
		is_enough = count_changes(capture) == before &&
			    (!is_histogram || (name && strcmp(name, policy->name) == 0));
	}
	if (is_enough)
		return 0;
	return policy_refuse(policy, "allow.unredacted",
			     is_histogram ? "take the histogram again under this policy"
					  : "make a copy with jdiag redact FILE, and extract that",
			     err, "hides more than this artifact does");
}

/* Both return the number of files, or -1. */

static int extract_artifact(struct invocation *invocation, const char *path,
			    struct input_file *file, struct error *err)
{
	AUTO_ARTIFACT struct artifact artifact = {0};
	if (input_open(invocation, path, file, &artifact, err) < 0 ||
	    check_redaction(&artifact, &invocation->policy, err) < 0 ||
	    opening_record(invocation,
			   json_is_true(stored_policy(&artifact, "redacted"))
				   ? "members"
				   : "members unredacted",
			   err) < 0 ||
	    artifact_unpack(&artifact, invocation->options->output, err) < 0)
		return -1;
	return (int)artifact.members.count;
}

/* The record comes before the opening, so the SHA-256 of a pipe stays unknown. */
static void measure(int fd, char sha256[DIGEST_TEXT_BYTES])
{
	struct digest_sink digest;
	digest_sink_init(&digest, NULL);
	uint8_t block[65536];
	ssize_t count;
	while ((count = pread(fd, block, sizeof block, (off_t)digest.count)) > 0)
		sink_write(&digest.sink, block, (size_t)count, &(struct error){0});
	if (count == 0)
		digest_sink_finish(&digest, sha256);
}

static int extract_heap(struct invocation *invocation, const char *path, struct input_file *file,
			struct error *err)
{
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	AUTO_AGE_DECRYPTOR struct age_decryptor opener = {0};
	AUTO_GZIP_SOURCE struct gzip_source gzip = {0};
	struct retention_label label;
	measure(file->stored.fd, file->sha256);
	opening_attempt(invocation, file->sha256);
	if (keys_find_identities(invocation->options, &keys, err) < 0 ||
	    envelope_open_stream(&file->bytes, file->stream, &keys, &label, &opener, err) < 0 ||
	    retention_label_check(&label, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	age_keyring_deinit(&keys);
	const struct policy *policy = &invocation->policy;
	if (opening_permit(invocation, path, &label, file->sha256, err) < 0)
		return -1;
	if (!policy->allow_heap_dump && policy_restricts_stored(policy))
		return policy_refuse(policy, "allow.heap_dump",
				     "jdiag policy shows what is allowed", err,
				     "does not allow heap dumps");
	if (opening_record(invocation, "heap", err) < 0)
		return -1;
	if (gzip_source_init(&gzip, &opener.source, err) < 0 ||
	    artifact_unpack_stream(&gzip.source, "heap.hprof", invocation->options->output, err) <
		    0)
		return error_prefix(err, "%s", input_name(path));
	return 1;
}

int extract_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	const char *folder = options->output;
	if (!folder || !*folder || strcmp(folder, "-") == 0)
		return error_set(err, ERROR_USAGE, "for example: jdiag extract FILE -o evidence",
				 "extract needs a folder: -o DIR");

	AUTO_INPUT_FILE struct input_file file = {0};
	const char *path = options->operands.words[0];
	if (input_read(path, &file, err) < 0)
		return -1;
	int count = (file.stream ? extract_heap : extract_artifact)(invocation, path, &file, err);
	if (count < 0)
		return -1;

	char expires[CLOCK_TEXT_BYTES];
	diagnostics_notice(&console->diag, "Extracted %s to %s. %s not encrypted; delete %s by %s.",
			   format_plural((unsigned)count, "file").text, folder,
			   count == 1 ? "It is" : "They are", count == 1 ? "it" : "them",
			   clock_format_utc(invocation->audit.label.expires_unix_ns, expires));
	return STATUS_DONE;
}

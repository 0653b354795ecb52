#include "retention/extract.h"

#include <string.h>

#include "artifact/unpack.h"
#include "redact/gate.h"
#include "retention/seal.h"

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

/* Members are not redacted when they are extracted, so they must already be as redacted as the
 * policy requires. */
static int check_redaction(const struct artifact *artifact, const struct policy *policy,
			   struct error *err)
{
	if (policy->allow_unredacted)
		return 0;
	AUTO_CAPTURE struct capture *capture = NULL;
	if (artifact_load(artifact, &capture, err) < 0)
		return -1;
	bool is_histogram = artifact_find(artifact, HISTOGRAM_MEMBER);
	bool is_enough = capture_redaction(capture)->applied;
	if (is_enough && policy_restricts_stored(policy)) {
		uint64_t before = count_changes(capture);
		AUTO_GATE struct gate gate;
		gate_init(&gate, policy);
		if (gate_redact_again(&gate, &capture, err) < 0)
			return -1;
		/*
		 * A histogram's class names are not in the capture, so compare the policies' names.
		 */
		const char *name = json_string_value(stored_policy(artifact, "name"));
		is_enough = count_changes(capture) == before &&
			    (!is_histogram || (name && strcmp(name, policy->name) == 0));
	}
	if (is_enough)
		return 0;
	return policy_refuse(policy, "allow.unredacted",
			     is_histogram ? "take the histogram again under this policy"
					  : "make a copy with jdiag redact FILE, and extract that",
			     err, "requires stricter redaction than this artifact has");
}

static int extract_artifact(const struct access_config *access, const char *path,
			    struct input_file *file, const char *directory, struct error *err)
{
	AUTO_ARTIFACT struct artifact artifact = {0};
	if (access_open(access, path, file, &artifact, err) < 0 ||
	    check_redaction(&artifact, access->policy, err) < 0)
		return -1;
	bool is_redacted = json_is_true(stored_policy(&artifact, "redacted"));
	if (access_record(access, is_redacted ? "members" : "members unredacted", err) < 0 ||
	    artifact_unpack(&artifact, directory, err) < 0)
		return -1;
	return (int)artifact.members.rows.count;
}

static int extract_heap_dump(const struct access_config *access, const char *path,
			     struct input_file *file, const char *directory, struct error *err)
{
	AUTO_ENVELOPE_READER struct envelope_reader opener = {0};
	AUTO_GZIP_SOURCE struct gzip_source gzip = {0};
	if (access_open_heap_dump(access, path, file, &opener, err) < 0)
		return -1;
	keys_deinit(access->keys); /* extracting a heap dump takes long, and needs them no more */
	if (!access->policy->allow_heap_dump && policy_restricts_stored(access->policy))
		return policy_refuse(access->policy, "allow.heap_dump", POLICY_NEXT_SHOW, err,
				     "does not allow heap dumps");
	if (access_record(access, "heap", err) < 0)
		return -1;
	if (gzip_source_init(&gzip, &opener.source, err) < 0 ||
	    artifact_unpack_stream(&gzip.source, "heap.hprof", directory, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	return 1;
}

int extract_to_directory(const struct access_config *access, const char *path,
			 struct input_file *file, const char *directory, struct error *err)
{
	return (file->type.format == FILE_ARTIFACT ? extract_artifact : extract_heap_dump)(
		access, path, file, directory, err);
}

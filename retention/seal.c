#include "retention/seal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "artifact/age/armor.h"
#include "core/directory.h"
#include "core/text.h"
#include "redact/gate.h"
#include "retention/prune.h"
#include "retention/recipients.h"

#define NAME_BYTES 128
#define CHECKPOINT_SUFFIX "-part"

static int check_labels(const struct text_list *labels, struct error *err)
{
	if (labels->count > SEAL_MAX_LABELS)
		return error_set(err, ERROR_USAGE, "give fewer labels",
				 "there are more than %d labels", SEAL_MAX_LABELS);
	for (size_t i = 0; i < labels->count; i++) {
		const char *label = labels->words[i];
		size_t key_length = strcspn(label, "=");
		for (size_t earlier = 0; earlier < i; earlier++)
			if (strncmp(labels->words[earlier], label, key_length + 1) == 0)
				return error_set(err, ERROR_USAGE, "give each key once",
						 "--label %.*s is given twice", (int)key_length,
						 label);
	}
	return 0;
}

/* Appends the redacted text and a NUL. The first `key_length` bytes are not redacted. */
static int append_redacted(struct seal *seal, const char *text, size_t key_length,
			   struct error *err)
{
	buffer_append(&seal->redacted_text, text, key_length);
	if (text && gate_redact_text(seal->config.policy, STRING_OPERATOR, text + key_length,
				     &seal->redacted_text, err) < 0)
		return -1;
	buffer_append_byte(&seal->redacted_text, 0);
	return buffer_check(&seal->redacted_text, err);
}

static int redact_texts(struct seal *seal, struct error *err)
{
	const struct seal_config *config = &seal->config;
	if (append_redacted(seal, config->reason, 0, err) < 0 ||
	    append_redacted(seal, config->incident, 0, err) < 0)
		return -1;
	for (size_t i = 0; i < config->labels.count; i++) {
		const char *label = config->labels.words[i];
		if (append_redacted(seal, label, strcspn(label, "=") + 1, err) < 0)
			return -1;
	}
	const char *at = buffer_text(&seal->redacted_text);
	seal->reason = config->reason ? at : NULL;
	at += strlen(at) + 1;
	seal->incident = config->incident ? at : NULL;
	for (size_t i = 0; i < config->labels.count; i++)
		seal->labels[i] = at += strlen(at) + 1;
	return 0;
}

static int prepare_checkpoints(const char *directory, struct output *output, struct error *err)
{
	if (output_prepare(output, directory, err) < 0 || output->kind != OUTPUT_DIRECTORY)
		return error_set(err, ERROR_USAGE, "name a directory that you can write to",
				 "--checkpoints needs a directory that exists");
	return 0;
}

int seal_prepare(struct seal *seal, const struct seal_config *config, struct error *err)
{
	*seal = (struct seal){.config = *config};
	if (check_labels(&config->labels, err) < 0 || redact_texts(seal, err) < 0)
		return -1;
	int lacks_own_key = config->is_plaintext ? 0
						 : recipients_choose(config->policy, config->keys,
								     &seal->recipients, err);
	if (lacks_own_key < 0 || output_prepare(&seal->output, config->output, err) < 0)
		return -1;
	seal->lacks_own_key = lacks_own_key;
	AUTO_OUTPUT struct output probe = {0};
	return config->checkpoint_directory
		       ? prepare_checkpoints(config->checkpoint_directory, &probe, err)
		       : 0;
}

void seal_deinit(struct seal *seal)
{
	output_deinit(&seal->output);
	buffer_deinit(&seal->redacted_text);
	artifact_parts_deinit(&seal->compressed);
	*seal = (struct seal){0};
}

bool seal_is_prepared(const struct seal *seal)
{
	return seal->config.policy;
}

void seal_close_output(struct seal *seal)
{
	output_deinit(&seal->output);
}

int seal_renew(struct seal *seal, struct error *err)
{
	seal_close_output(seal);
	return output_prepare(&seal->output, seal->config.output, err);
}

bool seal_uses_stdout(const struct seal *seal)
{
	return seal->output.kind == OUTPUT_STDOUT;
}

const char *seal_file(const struct seal *seal)
{
	return seal->output.kind == OUTPUT_FILE ? seal->output.path : NULL;
}

static bool is_copy(const struct seal *seal)
{
	return *seal->copy_label.id;
}

/* Writes a name like "jdiag-20270114T093000Z-1a2b3c4d". Returns its length. */
static size_t write_stem(const struct retention_label *label, char name[NAME_BYTES])
{
	char time[CLOCK_TEXT_BYTES], *end = time;
	for (const char *at = clock_format_utc(label->created_unix_ns, time); *at; at++)
		if (*at != '-' && *at != ':')
			*end++ = *at;
	*end = 0;
	return (size_t)snprintf(name, NAME_BYTES, "jdiag-%s-%s", time, label->id);
}

static const char *default_name(const struct seal *seal, const char *extension,
				char name[NAME_BYTES])
{
	size_t used = write_stem(&seal->label, name);
	if (seal->checkpoint)
		used += (size_t)snprintf(name + used, NAME_BYTES - used, CHECKPOINT_SUFFIX "%u",
					 seal->checkpoint);
	else if (is_copy(seal))
		used += (size_t)snprintf(name + used, NAME_BYTES - used, "-%s", seal->label.class);
	snprintf(name + used, NAME_BYTES - used, "%s.%s%s",
		 seal->name_suffix ? seal->name_suffix : "", extension,
		 seal->config.is_plaintext ? "" : ".age");
	return name;
}

/* Removes this capture's checkpoints, except the one that has just been written. */
static void remove_checkpoints(const struct seal *seal)
{
	char stem[NAME_BYTES], newest[NAME_BYTES];
	size_t length = write_stem(&seal->label, stem);
	default_name(seal, "tar", newest);
	AUTO_DIRECTORY struct directory directory = {0};
	if (directory_open(&directory, AT_FDCWD, seal->config.checkpoint_directory, 0) < 0)
		return;
	for (const struct dirent *entry; (entry = directory_next(&directory));)
		if (text_starts_with(entry->d_name, stem) &&
		    text_starts_with(entry->d_name + length, CHECKPOINT_SUFFIX) &&
		    strcmp(entry->d_name, newest) != 0)
			unlinkat(directory.fd, entry->d_name, 0);
}

struct retention_label seal_label(const struct seal *seal, const struct capture *capture)
{
	const struct seal_config *config = &seal->config;
	if (is_copy(seal))
		return seal->copy_label;
	return retention_label_for(capture_model(capture), config->policy->data_class,
				   config->retain_ns ? config->retain_ns
						     : config->policy->default_retention_ns);
}

int seal_record_begin(struct seal *seal, struct audit_log *audit, int pid, const char *what,
		      struct error *err)
{
	seal->pid = pid;
	const struct audit_event event = {seal_is_prepared(seal) ? "begin" : "capture", what,
					  .pid = pid};
	return audit_log_add(audit, &event, err);
}

/* The sinks in front of the output: armor if asked for, then the SHA-256. Must not be moved. */
struct output_chain {
	struct sink *sink;
	struct age_armor armor;
	struct digest_sink digest;
	bool prunes_directory;
};

static int begin(struct seal *seal, const struct capture *capture, const char *extension,
		 struct output_chain *chain, struct error *err)
{
	seal->label = seal_label(seal, capture);
	chain->prunes_directory = seal->output.kind == OUTPUT_DIRECTORY && !seal->checkpoint &&
				  !seal->name_suffix && !is_copy(seal);
	char name[NAME_BYTES];
	digest_sink_init(&chain->digest, &seal->output.sink.sink);
	chain->armor = age_armor_to(&chain->digest.sink);
	chain->sink = seal->config.is_armored ? &chain->armor.sink : &chain->digest.sink;
	return output_begin(&seal->output, default_name(seal, extension, name), err);
}

static int record_artifact(struct seal *seal, const struct capture *capture, struct error *err)
{
	char what[64];
	snprintf(what, sizeof what, "%s %s", seal->config.is_plaintext ? "plaintext" : "sealed",
		 capture_redaction(capture)->applied ? "redacted" : "unredacted");
	const char *action = seal->checkpoint ? "checkpoint" : "capture";
	const struct audit_event event = {
		.action = is_copy(seal) ? "export" : action,
		.what = what,
		.pid = seal->pid,
		.label = &seal->label,
		.sha256 = seal->sha256,
		.recipients = &seal->recipients,
	};
	audit_log_set_artifact(seal->config.audit, &seal->label, seal->sha256);
	return audit_log_add(seal->config.audit, &event, err);
}

static int commit(struct seal *seal, const struct capture *capture, struct output_chain *chain,
		  struct error *err)
{
	const struct seal_config *config = &seal->config;
	if (config->is_armored && age_armor_finish(&chain->armor, err) < 0)
		return -1;
	seal->size = chain->digest.count;
	digest_sink_finish(&chain->digest, seal->sha256);
	if (record_artifact(seal, capture, err) < 0)
		return -1;
	if (output_commit_numbered(&seal->output, err) < 0) {
		/* Recorded here, because a watch or a capture with checkpoints continues. */
		audit_log_add_failure(config->audit, err);
		return -1;
	}
	if (config->checkpoint_directory)
		remove_checkpoints(seal);
	if (chain->prunes_directory) {
		prune_after_capture(config->audit, config->diag, seal->output.directory_fd,
				    basename(seal->output.path));
		audit_log_set_artifact(config->audit, &seal->label, seal->sha256);
	}
	return 0;
}

void seal_compress(struct seal *seal, const struct capture *capture)
{
	artifact_parts_deinit(&seal->compressed);
	if (artifact_compress(&seal->compressed, capture, &(struct error){0}) < 0)
		artifact_parts_deinit(&seal->compressed);
}

int seal_write(struct seal *seal, const struct capture *capture, const struct tar_member *extras,
	       size_t extra_count, struct error *err)
{
	AUTO_ARTIFACT_PARTS struct artifact_parts compressed = seal->compressed;
	seal->compressed = (struct artifact_parts){0};
	struct output_chain chain;
	if (begin(seal, capture, "tar", &chain, err) < 0)
		return -1;
	const struct artifact_contents contents = {
		.capture = capture,
		.label = seal->label,
		.reason = seal->reason,
		.incident = seal->incident,
		.labels = seal->labels,
		.label_count = seal->config.labels.count,
		.extras = extras,
		.extra_count = extra_count,
		.compressed = compressed.rows.count ? &compressed : NULL,
	};
	if (artifact_write(&contents, seal->config.is_plaintext ? NULL : &seal->recipients,
			   chain.sink, err) < 0)
		return -1;
	return commit(seal, capture, &chain, err);
}

int seal_write_capture(struct seal *seal, const struct capture *capture,
		       const struct buffer *summary, const struct buffer *page,
		       const struct buffer *recording, struct error *err)
{
	struct tar_member extras[] = {
		{.name = SUMMARY_MEMBER}, {.name = "report.html"}, {.name = RECORDING_MEMBER}};
	const struct buffer *contents[] = {summary, page, recording};
	size_t count = 0;
	for (size_t i = 0; i < COUNT_OF(extras); i++) {
		if (!contents[i] || !contents[i]->length)
			continue;
		extras[i].bytes = contents[i]->data;
		extras[i].size = contents[i]->length;
		extras[count++] = extras[i];
	}
	return seal_write(seal, capture, extras, count, err);
}

int seal_write_checkpoint(struct seal *seal, const struct capture *capture, uint32_t number,
			  struct error *err)
{
	seal->checkpoint = number;
	output_deinit(&seal->output);
	if (prepare_checkpoints(seal->config.checkpoint_directory, &seal->output, err) < 0)
		return -1;
	return seal_write(seal, capture, NULL, 0, err);
}

int seal_write_heap(struct seal *seal, const struct capture *capture, struct heap_file *file,
		    struct error *err)
{
	struct output_chain chain;
	if (begin(seal, capture, "hprof.gz", &chain, err) < 0)
		return -1;
	int written = seal->config.is_plaintext ? heap_file_write(file, true, chain.sink, err)
						: heap_file_encrypt(file, &seal->recipients,
								    &seal->label, chain.sink, err);
	return written < 0 ? -1 : commit(seal, capture, &chain, err);
}

void seal_append_wrote(const struct seal *seal, struct buffer *out)
{
	buffer_append_text(out, seal_uses_stdout(seal) ? "Wrote to " : "Wrote ");
	text_append_printable(out, seal->output.path);
	if (seal->size < 1000 * 1000)
		buffer_printf(out, " (%" PRIu64 " KB, ", (seal->size + 500) / 1000);
	else
		buffer_printf(out, " (%.1f MB, ", (double)seal->size / 1e6);

	size_t count = seal->recipients.recipient_count;
	if (seal->config.is_plaintext)
		buffer_append_text(out, "NOT encrypted");
	else
		buffer_printf(out, "%zu recipient%s", count, count == 1 ? "" : "s");
	char expires[CLOCK_TEXT_BYTES];
	clock_format_utc(seal->label.expires_unix_ns, expires);
	buffer_printf(out, ", expires %.*s)\n", (int)strcspn(expires, "T"), expires);
}

#include "retention/seal.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "artifact/age/armor.h"
#include "collectors/kubernetes.h"
#include "core/text.h"
#include "redact/gate.h"
#include "retention/keys.h"
#include "retention/prune.h"
#include "retention/recipients.h"

#define NAME_BYTES 128
#define CHECKPOINT_MARK "-part"

static int check_labels(const struct text_list *labels, struct error *err)
{
	if (labels->count > SEAL_MAX_LABELS)
		return error_set(err, ERROR_USAGE, "give fewer", "there are more than %d labels",
				 SEAL_MAX_LABELS);
	for (size_t i = 0; i < labels->count; i++) {
		const char *label = labels->words[i];
		if (call_check_text("--label", label, err) < 0)
			return -1;
		size_t key_length = strcspn(label, "=");
		for (size_t earlier = 0; earlier < i; earlier++)
			if (strncmp(labels->words[earlier], label, key_length + 1) == 0)
				return error_set(err, ERROR_USAGE, "give each key once",
						 "--label %.*s is given twice", (int)key_length,
						 label);
	}
	return 0;
}

static int check_options(const struct options *options, struct error *err)
{
	if (options->plaintext && (options->recipients.count || options->recipient_files.count))
		return error_set(err, ERROR_USAGE, "leave out one of them",
				 "--plaintext cannot go with a recipient");
	return check_labels(&options->labels, err);
}

/* Appends the text and a NUL. The first `kept` bytes are a label's key, and stay. */
static int pass_text(struct seal *seal, const char *text, size_t kept, struct error *err)
{
	buffer_append(&seal->record, text, kept);
	if (text && gate_redact_text(&seal->invocation->policy, STRING_OPERATOR, text + kept,
				     &seal->record, err) < 0)
		return -1;
	buffer_append_byte(&seal->record, 0);
	return buffer_check(&seal->record, err);
}

static int pass_record(struct seal *seal, struct error *err)
{
	const struct options *options = seal->options;
	if (pass_text(seal, options->reason, 0, err) < 0 ||
	    pass_text(seal, options->incident, 0, err) < 0)
		return -1;
	for (size_t i = 0; i < options->labels.count; i++) {
		const char *label = options->labels.words[i];
		if (pass_text(seal, label, strcspn(label, "=") + 1, err) < 0)
			return -1;
	}
	const char *at = buffer_text(&seal->record);
	seal->reason = options->reason ? at : NULL;
	at += strlen(at) + 1;
	seal->incident = options->incident ? at : NULL;
	for (size_t i = 0; i < options->labels.count; i++)
		seal->labels[i] = at += strlen(at) + 1;
	return 0;
}

static int prepare_checkpoints(const char *folder, struct output *output, struct error *err)
{
	if (output_prepare(output, folder, err) < 0 || output->kind != OUTPUT_DIRECTORY)
		return error_set(err, ERROR_USAGE, "give it one that you can write to",
				 "--checkpoints needs a folder that exists");
	return 0;
}

bool seal_is_asked_for(const struct options *options)
{
	return options->recipients.count || options->recipient_files.count || options->retain_ns ||
	       options->plaintext || options->armor || options->checkpoints;
}

static void warn_of_misleading_name(const struct options *options, enum seal_load load,
				    struct console *console)
{
	static const char *const endings[] = {".txt", ".log", ".json", ".html", ".jfr", ".hprof"};
	const char *hint = "jdiag report or jdiag extract gives what is in it";
	if (load == SEAL_HEAP_DUMP)
		hint = options->plaintext ? "it is a gzipped heap dump: name it .hprof.gz"
					  : "jdiag extract gives the heap dump in it";
	for (size_t i = 0; options->output && i < COUNT_OF(endings); i++)
		if (text_ends_with(options->output, endings[i]))
			diagnostics_warn(&console->diag, hint,
					 "-o writes %s artifact, and no %s file",
					 options->plaintext ? "an" : "an encrypted", endings[i]);
}

static int ask_for_recipients(struct seal *seal, enum seal_load load, struct error *err)
{
	if (seal->keys.recipient_count) /* the policy's */
		return 0;
	bool may_decline = load == SEAL_OPTIONAL_CAPTURE && !seal->options->checkpoints;
	if (keys_ask_for_recipients(seal->invocation->console, may_decline, &seal->keys, err) < 0)
		return -1;
	seal->is_declined = !seal->keys.recipient_count;
	return 0;
}

int seal_prepare(struct seal *seal, struct invocation *invocation, enum seal_load load,
		 struct error *err)
{
	const struct options *options = invocation->options;
	*seal = (struct seal){.invocation = invocation, .options = options};
	if (check_options(options, err) < 0 || pass_record(seal, err) < 0)
		return -1;
	int lacks_own = options->plaintext ? 0 : recipients_choose(invocation, &seal->keys, err);
	AUTO_OUTPUT struct output trial = {0};
	if (lacks_own < 0 || output_prepare(&seal->output, options->output, err) < 0 ||
	    (options->checkpoints && prepare_checkpoints(options->checkpoints, &trial, err) < 0))
		return -1;
	if (isatty(seal->output.sink.fd) && !options->armor)
		return error_set(err, ERROR_USAGE,
				 "redirect it to a file or a pipe, or add --armor; with kubectl or "
				 "docker, leave out -t",
				 "an artifact is binary, and %s is a terminal", seal->output.path);
	if (seal->output.kind != OUTPUT_DIRECTORY)
		warn_of_misleading_name(options, load, invocation->console);
	if (!lacks_own)
		return 0;
	if (kubernetes_is_ephemeral())
		return ask_for_recipients(seal, load, err);

	/* Last, so that a command that fails for another reason leaves no key behind. */
	struct age_recipient recipient;
	if (keys_ensure_default(invocation->console, &recipient, err) < 0)
		return -1;
	return age_keyring_add_recipient(&seal->keys, &recipient, err);
}

void seal_deinit(struct seal *seal)
{
	output_deinit(&seal->output);
	buffer_deinit(&seal->record);
}

int seal_renew(struct seal *seal, struct error *err)
{
	output_deinit(&seal->output);
	return output_prepare(&seal->output, seal->options->output, err);
}

bool seal_uses_stdout(const struct seal *seal)
{
	return seal->output.kind == OUTPUT_STDOUT;
}

const char *seal_file(const struct seal *seal)
{
	return seal->output.kind == OUTPUT_FILE ? seal->output.path : NULL;
}

/* "jdiag-20270114T093000Z-1a2b3c4d". Returns its length. */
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
		used += (size_t)snprintf(name + used, NAME_BYTES - used, CHECKPOINT_MARK "%u",
					 seal->checkpoint);
	else if (*seal->copied.id)
		used += (size_t)snprintf(name + used, NAME_BYTES - used, "-%s", seal->label.class);
	snprintf(name + used, NAME_BYTES - used, "%s.%s%s", seal->mark ? seal->mark : "", extension,
		 seal->options->plaintext ? "" : ".age");
	return name;
}

/* Those of this capture, but for the one that has just been written. */
static void remove_checkpoints(const struct seal *seal)
{
	char stem[NAME_BYTES], own[NAME_BYTES];
	size_t length = write_stem(&seal->label, stem);
	default_name(seal, "tar", own);
	DIR *folder = opendir(seal->options->checkpoints);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (text_starts_with(entry->d_name, stem) &&
		    text_starts_with(entry->d_name + length, CHECKPOINT_MARK) &&
		    strcmp(entry->d_name, own) != 0)
			unlinkat(dirfd(folder), entry->d_name, 0);
	closedir(folder);
}

struct retention_label seal_label(const struct seal *seal, const struct capture *capture)
{
	if (*seal->copied.id)
		return seal->copied;
	return retention_label_for(capture_model(capture), seal->invocation->policy.data_class,
				   invocation_retention_ns(seal->invocation));
}

/* The way to the output. Not to be moved. */
struct outlet {
	struct sink *sink;
	struct age_armor armor;
	struct digest_sink digest;
	bool prunes; /* the folder, afterwards */
};

static int begin(struct seal *seal, const struct capture *capture, const char *extension,
		 struct outlet *outlet, struct error *err)
{
	seal->label = seal_label(seal, capture);
	outlet->prunes = seal->output.kind == OUTPUT_DIRECTORY && !seal->checkpoint &&
			 !seal->mark && !*seal->copied.id;
	char name[NAME_BYTES];
	digest_sink_init(&outlet->digest, &seal->output.sink.sink);
	outlet->armor = age_armor_to(&outlet->digest.sink);
	outlet->sink = seal->options->armor ? &outlet->armor.sink : &outlet->digest.sink;
	return output_begin(&seal->output, default_name(seal, extension, name), err);
}

static int commit(struct seal *seal, const struct capture *capture, struct outlet *outlet,
		  struct error *err)
{
	if (seal->options->armor && age_armor_finish(&outlet->armor, err) < 0)
		return -1;
	seal->size = outlet->digest.count;
	digest_sink_finish(&outlet->digest, seal->sha256);

	char what[64];
	snprintf(what, sizeof what, "%s %s", seal->options->plaintext ? "plaintext" : "sealed",
		 capture_redaction(capture)->applied ? "redacted" : "unredacted");
	const char *action = seal->checkpoint ? "checkpoint" : "capture";
	const struct audit_event event = {*seal->copied.id ? "export" : action,
					  what,
					  seal->pid,
					  &seal->label,
					  seal->sha256,
					  &seal->keys,
					  NULL};
	audit_log_set_artifact(&seal->invocation->audit, &seal->label, seal->sha256);
	if (audit_log_add(&seal->invocation->audit, &event, err) < 0)
		return -1;
	if (output_commit_numbered(&seal->output, err) < 0) {
		audit_log_add_failure(&seal->invocation->audit,
				      err); /* a watch, or a checkpoint, goes on */
		return -1;
	}
	if (seal->options->checkpoints)
		remove_checkpoints(seal);
	if (outlet->prunes) {
		autoprune_folder(seal->invocation, seal->output.directory_fd,
				 basename(seal->output.path));
		audit_log_set_artifact(&seal->invocation->audit, &seal->label, seal->sha256);
	}
	return 0;
}

int seal_write(struct seal *seal, const struct capture *capture, const struct tar_member *extras,
	       size_t extra_count, struct error *err)
{
	const struct options *options = seal->options;
	struct outlet outlet;
	if (begin(seal, capture, "tar", &outlet, err) < 0)
		return -1;
	const struct artifact_contents contents = {
		.capture = capture,
		.label = seal->label,
		.reason = seal->reason,
		.incident = seal->incident,
		.labels = seal->labels,
		.label_count = options->labels.count,
		.extras = extras,
		.extra_count = extra_count,
	};
	if (artifact_write(&contents, options->plaintext ? NULL : &seal->keys, outlet.sink, err) <
	    0)
		return -1;
	return commit(seal, capture, &outlet, err);
}

int seal_write_checkpoint(struct seal *seal, const struct capture *capture, uint32_t number,
			  struct error *err)
{
	seal->checkpoint = number;
	output_deinit(&seal->output);
	if (prepare_checkpoints(seal->options->checkpoints, &seal->output, err) < 0)
		return -1;
	return seal_write(seal, capture, NULL, 0, err);
}

int seal_write_heap(struct seal *seal, const struct capture *capture, struct heap_file *file,
		    struct error *err)
{
	struct outlet outlet;
	if (begin(seal, capture, "hprof.gz", &outlet, err) < 0)
		return -1;
	int written = seal->options->plaintext ? heap_file_write(file, true, outlet.sink, err)
					       : heap_file_encrypt(file, &seal->keys, &seal->label,
								   outlet.sink, err);
	return written < 0 ? -1 : commit(seal, capture, &outlet, err);
}

void seal_append_wrote(const struct seal *seal, struct buffer *out)
{
	buffer_append_text(out, seal_uses_stdout(seal) ? "Wrote to " : "Wrote ");
	text_append_printable(out, seal->output.path);
	if (seal->size < 1000 * 1000)
		buffer_printf(out, " (%" PRIu64 " KB, ", (seal->size + 500) / 1000);
	else
		buffer_printf(out, " (%.1f MB, ", (double)seal->size / 1e6);

	size_t count = seal->keys.recipient_count;
	if (seal->options->plaintext)
		buffer_append_text(out, "NOT encrypted");
	else
		buffer_printf(out, "%zu recipient%s", count, count == 1 ? "" : "s");
	char expires[CLOCK_TEXT_BYTES];
	clock_format_utc(seal->label.expires_unix_ns, expires);
	buffer_printf(out, ", expires %.*s)\n", (int)strcspn(expires, "T"), expires);
}

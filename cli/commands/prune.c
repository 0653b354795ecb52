/* jdiag prune: lists the artifacts that have expired, or deletes them. */
#include "retention/prune.h"
#include "cli/commands.h"
#include "core/format.h"
#include "core/text.h"

static const char *const state_names[PRUNE_COUNT] = {
	[PRUNE_UNRELATED] = "unrelated",
	[PRUNE_DAMAGED] = "damaged",
	[PRUNE_CURRENT] = "current",
	[PRUNE_HELD] = "held",
};

/* The list of expired artifacts, as text or as JSON. */
struct expired_list {
	const struct invocation *invocation;
	struct buffer text;
	struct json_state json;
	json_t *rows;
};

static void expired_list_deinit(struct expired_list *list)
{
	buffer_deinit(&list->text);
	json_decref(list->rows);
}

static void add_expired(void *context, const char *path, const struct artifact_info *info)
{
	struct expired_list *list = context;
	const struct options *options = list->invocation->options;
	if (options->format == FORMAT_JSON) {
		json_t *row = artifact_info_put_json(&list->json, list->rows, path, info);
		json_put(&list->json, row, "deleted", json_boolean(options->deletes));
		return;
	}
	char date[CLOCK_TEXT_BYTES];
	buffer_printf(&list->text, "%s  expired %s  ", info->label.id,
		      clock_format_utc(info->label.expires_unix_ns, date));
	text_append_printable(&list->text, path);
	buffer_append_byte(&list->text, '\n');
}

static void print_error(void *context, const struct error *err)
{
	console_error(((struct expired_list *)context)->invocation->console, err);
}

static int print_list(struct expired_list *list, struct error *err)
{
	if (list->invocation->options->format == FORMAT_JSON &&
	    json_write_document(&list->json, list->rows, &list->text, err) < 0)
		return -1;
	return console_print(list->invocation->console, &list->text, err);
}

static void print_summary(const struct prune_config *config, const struct prune_counts *counts)
{
	uint64_t expired = counts->files[PRUNE_EXPIRED];
	AUTO_BUFFER struct buffer text = {0};
	if (config->deletes)
		buffer_printf(&text, "Deleted %s.", format_plural(expired, "artifact").text);
	else
		buffer_printf(&text, "%s expired%s.", format_plural(expired, "artifact").text,
			      expired ? "; nothing is deleted without --delete" : "");
	const char *separator = " Skipped: ";
	for (enum prune_state state = PRUNE_EXPIRED; state-- > 0;) {
		if (!counts->files[state])
			continue;
		buffer_printf(&text, "%s%s %s", separator, format_count(counts->files[state]).text,
			      state_names[state]);
		separator = ", ";
	}
	if (counts->skipped_directories)
		buffer_printf(&text, "%s%s %s (see --recursive)", separator,
			      format_count(counts->skipped_directories).text,
			      counts->skipped_directories == 1 ? "directory" : "directories");
	diagnostics_notice(config->diag, "%s", buffer_text(&text));
}

int prune_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	/* Pruning needs no key, but a key that was named must exist. */
	if (keys_load_identities(&invocation->keys, err) < 0 &&
	    keys_names_identities(&invocation->keys))
		return -1;

	__attribute__((cleanup(expired_list_deinit))) struct expired_list list = {
		invocation, .rows = json_array()};
	const struct prune_config config = {
		.audit = &invocation->audit,
		.diag = &invocation->console->diag,
		.identities = &invocation->keys.identities,
		.deletes = options->deletes,
		.is_recursive = options->recursive,
		.on_expired = add_expired,
		.on_error = print_error,
		.context = &list,
	};
	struct prune_counts counts = {0};
	for (size_t i = 0; i < options->operands.count; i++)
		if (prune_directory(&config, options->operands.words[i], &counts, err) < 0) {
			print_list(&list,
				   &(struct error){0}); /* what was deleted before the refusal */
			return -1;
		}
	if (counts.unreadable_roots == options->operands.count)
		return STATUS_FAILED;
	if (print_list(&list, err) < 0)
		return -1;
	print_summary(&config, &counts);
	return counts.errors ? STATUS_PARTIAL : STATUS_DONE;
}

#include "cli/select_jvm.h"

#include <stdio.h>
#include <string.h>

#include "core/format.h"
#include "core/text.h"

/* A cell that is too long shifts the rest of its line to the right. */
#define ROW_FORMAT "%7s  %-13s  %-10s  %-12s  %7s  %6s  "

int jvm_list_init(struct jvm_list *list, const char *part, const struct policy *policy,
		  struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	if (collect_discover_jvms(part, &raw, &list->jvms, err) < 0)
		return -1;
	return gate_redact_once(&raw, policy, &list->capture, err);
}

void jvm_list_deinit(struct jvm_list *list)
{
	capture_cleanup(&list->capture);
	table_deinit(&list->jvms);
}

static const char *cell(const struct model *model, string_id id, struct buffer *text)
{
	text_append_printable(text, model_text(model, id));
	return text->length ? buffer_text(text) : "-";
}

static void append_row(const struct model *model, const struct discovered_jvm *jvm,
		       struct buffer *out)
{
	AUTO_BUFFER struct buffer user = {0};
	AUTO_BUFFER struct buffer version = {0};
	AUTO_BUFFER struct buffer container = {0};
	AUTO_BUFFER struct buffer main = {0};
	char pid[16];
	snprintf(pid, sizeof pid, "%d", jvm->pid);
	if (!*model_text(model, jvm->user))
		buffer_printf(&user, "%u", jvm->uid);
	buffer_printf(out, ROW_FORMAT "%s\n", pid, cell(model, jvm->user, &user),
		      cell(model, jvm->version, &version), cell(model, jvm->container, &container),
		      format_age(jvm->uptime_ns).text, format_percent(jvm->cpu_percent, 100).text,
		      cell(model, jvm->main, &main));
}

void jvm_list_append_table(const struct jvm_list *list, struct buffer *out)
{
	buffer_printf(out, ROW_FORMAT "MAIN\n", "PID", "USER", "JAVA", "CONTAINER", "UPTIME",
		      "CPU");
	const struct discovered_jvm *jvm;
	for (uint32_t i = 0; (jvm = table_row(&list->jvms, i)); i++)
		append_row(capture_model(list->capture), jvm, out);
}

int select_jvm(const struct options *options, const struct policy *policy, struct console *console,
	       int *pid, struct error *err)
{
	const char *argument = options->operands.count ? options->operands.words[0] : NULL;
	bool ambiguous;
	if (collect_choose_pid(argument, pid, &ambiguous, err) == 0)
		return 0;

	AUTO_JVM_LIST struct jvm_list list = {0};
	AUTO_BUFFER struct buffer table = {0};
	if (ambiguous && jvm_list_init(&list, argument, policy, &(struct error){0}) == 0)
		jvm_list_append_table(&list, &table);
	console_print_stderr(console, &table);
	return -1;
}

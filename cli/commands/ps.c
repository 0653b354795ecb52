/* jdiag ps: lists the running JVMs. */
#include "cli/select_jvm.h"
#include "core/clock.h"
#include "core/json.h"

static const char *text_or_null(const struct model *model, string_id id)
{
	return *model_text(model, id) ? model_text(model, id) : NULL;
}

static int append_json(const struct jvm_list *list, struct buffer *out, struct error *err)
{
	const struct model *model = capture_model(list->capture);
	struct json_state state = {0};
	json_auto_t *rows = json_array();
	const struct discovered_jvm *jvm;
	for (uint32_t i = 0; (jvm = table_row(&list->jvms, i)); i++) {
		json_t *row = json_put(&state, rows, NULL, json_object());
		json_put_number(&state, row, "pid", jvm->pid);
		json_put_text(&state, row, "main", text_or_null(model, jvm->main));
		json_put_text(&state, row, "java_version", text_or_null(model, jvm->version));
		json_put_number(&state, row, "uid", jvm->uid);
		json_put_number(&state, row, "gid", jvm->gid);
		json_put_text(&state, row, "user", text_or_null(model, jvm->user));
		json_put_text(&state, row, "container", text_or_null(model, jvm->container));
		json_put_number(&state, row, "uptime_seconds", jvm->uptime_ns / NS_PER_SECOND);
		json_put(&state, row, "cpu_percent", json_real(jvm->cpu_percent));
	}
	json_append(out, rows, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
	buffer_append_byte(out, '\n');
	return state.no_memory ? error_no_memory(err) : 0;
}

int ps_run(struct invocation *invocation, struct error *err)
{
	struct console *console = invocation->console;
	AUTO_JVM_LIST struct jvm_list list = {0};
	if (jvm_list_init(&list, NULL, &invocation->policy, err) < 0)
		return -1;

	AUTO_BUFFER struct buffer out = {0};
	if (invocation->options->format != FORMAT_JSON)
		jvm_list_append_table(&list, &out);
	else if (append_json(&list, &out, err) < 0)
		return -1;
	if (!list.jvms.count)
		diagnostics_notice(&console->diag,
				   "jdiag: no JVM found; a debug container must share the JVM's "
				   "process namespace: use kubectl debug --target");
	return console_print(console, &out, err);
}

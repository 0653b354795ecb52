/* jdiag doctor: checks what a capture would do, and what would prevent it. */
#include "cli/request.h"
#include "cli/select_jvm.h"
#include "report/json.h"
#include "report/text/text.h"

int doctor_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct collect_request request = request_from_options(options, &invocation->policy, NULL);
	if (select_jvm(options, &invocation->policy, console, &request.pid, err) < 0) {
		if (options->operands.count)
			return -1;
		model_add_outcome(&raw.model, "jvm", OUTCOME_FAILED, err->message, err->next);
	}

	AUTO_CAPTURE struct capture *capture = NULL;
	if (collect_doctor(&request, &raw, err) < 0 ||
	    gate_redact_once(&raw, &invocation->policy, &capture, err) < 0)
		return -1;
	AUTO_BUFFER struct buffer out = {0};
	if (options->format != FORMAT_JSON)
		report_append_doctor_text(capture, &out);
	else if (report_append_doctor_json(capture, &out, err) < 0)
		return -1;
	return console_print(console, &out, err);
}

#include "report/attachments.h"

#include <string.h>

#include "report/page/page.h"
#include "report/text/text.h"

struct child_input {
	const struct attachments *attachments;
	const struct capture *capture;
	int64_t expires_unix_ns;
};

/* Writes the summary, a NUL and the HTML report. */
static int run_child(const void *context, struct sink *out, struct error *err)
{
	const struct child_input *input = context;
	const struct attachments *attachments = input->attachments;
	AUTO_ANALYSIS_RESULT struct analysis_result result = {0};
	AUTO_BUFFER struct buffer text = {0};
	if (analysis_result_init(&result, input->capture, &VIEW_WHOLE, attachments->roles, err) <
		    0 ||
	    report_append_text(&result.verdict, &TEXT_VERDICT, &text, err) < 0)
		return -1;
	buffer_append_byte(&text, 0);
	const struct page_style style = {input->expires_unix_ns, .profile = PROFILE_COUNT};
	if (sink_drain(out, &text, err) < 0 ||
	    (attachments->wants_page &&
	     report_append_page(&result.verdict, &style, &text, err) < 0))
		return -1;
	return sink_drain(out, &text, err);
}

void attachments_make(struct attachments *attachments, const struct capture *capture,
		      int64_t expires_unix_ns)
{
	const struct child_input input = {attachments, capture, expires_unix_ns};
	struct buffer *output = &attachments->page; /* starts with the summary, for the moment */
	struct error err;
	bool is_complete = isolation_run(run_child, &input, attachments->is_urgent,
					 attachments->meanwhile, output, &err) == 0;
	size_t summary_length = strlen(buffer_text(output));
	if (summary_length < output->length)
		buffer_append(&attachments->summary, output->data, summary_length);
	attachments->has_verdict = attachments->summary.length > 0;
	if (is_complete)
		buffer_consume(output, summary_length + 1);
	else
		buffer_deinit(output);
	if (!is_complete || buffer_check(&attachments->summary, &err) < 0)
		attachments_warn_missing(attachments->diag,
					 attachments->has_verdict ? "HTML report" : "verdict",
					 &err);
}

void attachments_deinit(struct attachments *attachments)
{
	buffer_deinit(&attachments->summary);
	buffer_deinit(&attachments->page);
}

void attachments_warn_missing(const struct diagnostics *diag, const char *what,
			      const struct error *cause)
{
	diagnostics_warn(diag, "the capture is not affected; try jdiag report on its artifact",
			 "no %s: %s", what, cause->message);
}

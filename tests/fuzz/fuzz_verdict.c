/* Any dump gets a verdict, a summary and a page without control characters, and equals itself. */
#include "analysis/verdict/result.h"
#include "core/model/capture_private.h"
#include "formats/threaddump/threaddump.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/text/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct roles roles;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	if (threaddump_parse(data, size, 0, &raw, &err) < 0 || !model_dump_count(&raw.model))
		return 0;

	AUTO_CAPTURE struct capture *capture = NULL;
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	AUTO_BUFFER struct buffer text = {0};
	const struct verdict *verdict = &analysed.verdict;
	if ((!roles.patterns.count && roles_init(&roles, &err) < 0) ||
	    capture_mark_redacted(&raw, &(struct redaction){0}, &capture, &err) < 0 ||
	    analysis_result_init(&analysed, capture, &VIEW_WHOLE, &roles, &err) < 0 ||
	    report_append_text(verdict, &(struct text_style){PROFILE_COUNT, .summary = true}, &text,
			       &err) < 0 ||
	    report_append_json(verdict, &(struct json_extras){.profile = PROFILE_COUNT}, &text,
			       &err) < 0)
		abort();
	AUTO_DIFF struct diff diff = {0};
	if (report_append_page(verdict, &(struct page_style){.profile = PROFILE_COUNT}, &text,
			       &err) < 0 ||
	    diff_init(&diff, &(struct diff_request){{verdict, verdict}, PROFILE_COUNT, true},
		      &err) < 0 ||
	    diff.severity || diff.changes.count ||
	    report_append_diff_text(&diff, true, &text, &err) < 0 ||
	    report_append_diff_page(&diff, 0, &text, &err) < 0)
		abort();
	for (size_t at = 0; at < text.length; at++)
		if (text.data[at] < ' ' && text.data[at] != '\n')
			abort();
	return 0;
}

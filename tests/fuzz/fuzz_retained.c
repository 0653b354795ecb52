/*
 * Any retention paths get every report, without control characters, and equal themselves. The input
 * is the folded stacks of the four profiles of the heap walks, with a form feed between them.
 */
#include "analysis/verdict/result.h"
#include "core/model/capture_private.h"
#include "formats/folded/folded.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/text/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_walks(struct span text, struct raw_capture *raw)
{
	struct error err;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (profile_kinds[kind].is_heap_walk &&
		    folded_read(span_take_until(&text, '\f'), kind, raw, &err) < 0)
			return false;
	struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&raw->model.samples, i)); i++) {
		sample->time_ns = !profile_is_of_first_walk(sample->profile);
		sample->count = (uint32_t)(sample->weight % 100000);
	}
	struct profile_totals totals[PROFILE_COUNT];
	return model_profile_totals(&raw->model, totals, &err) == 0 &&
	       totals[PROFILE_RETAINED].total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct roles roles;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	if (!read_walks(span_over(data, size), &raw))
		return 0;

	AUTO_CAPTURE struct capture *capture = NULL;
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	AUTO_DIFF struct diff diff = {0};
	AUTO_BUFFER struct buffer text = {0};
	const struct verdict *verdict = &analysed.verdict;
	struct error err;
	if ((!roles.patterns.count && roles_init(&roles, &err) < 0) ||
	    capture_mark_redacted(&raw, &(struct redaction){0}, &capture, &err) < 0 ||
	    analysis_result_init(&analysed, capture, &VIEW_WHOLE, &roles, &err) < 0 ||
	    report_append_text(verdict, &(struct text_style){PROFILE_COUNT, .details = true}, &text,
			       &err) < 0 ||
	    report_append_text(verdict,
			       &(struct text_style){PROFILE_RETAINED_BEFORE, .details = true},
			       &text, &err) < 0 ||
	    report_append_json(verdict, &(struct json_extras){.profile = PROFILE_COUNT}, &text,
			       &err) < 0 ||
	    report_append_page(verdict, &(struct page_style){.profile = PROFILE_COUNT}, &text,
			       &err) < 0 ||
	    diff_init(&diff, &(struct diff_request){{verdict, verdict}, PROFILE_COUNT, true},
		      &err) < 0 ||
	    diff.changes.count)
		abort();
	for (size_t at = 0; at < text.length; at++)
		if (text.data[at] < ' ' && text.data[at] != '\n')
			abort();
	return 0;
}

#include "report/text/text.h"

#include "report/text/dump_list_text.h"
#include "report/text/dump_summary.h"
#include "report/text/facts_text.h"
#include "report/text/fleet_text.h"
#include "report/text/profile_text.h"
#include "report/text/thread_cpu_text.h"
#include "report/text/verdict_text.h"

static bool is_idle(const struct sample *sample, const void *study)
{
	return study_finds_idle(study, sample);
}

static bool is_shown(const struct view *view, enum profile_kind kind,
		     const struct text_style *style)
{
	if (style->profile != PROFILE_COUNT)
		return kind == style->profile;
	return view->model.profiles[kind].taken &&
	       (profile_kinds[kind].is_primary ||
		(kind == PROFILE_HOLDER && view->totals[kind].samples));
}

static int append_profiles(const struct study *study, const struct text_style *style,
			   struct buffer *out, struct error *err)
{
	AUTO_VIEW struct view view = {0};
	if (view_init(&view, study->view->capture, &study->view->filter, err) < 0 ||
	    (!style->idle && view_drop_samples(&view, is_idle, study, err) < 0))
		return -1;
	unsigned shown = 0;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		shown += is_shown(&view, kind, style);
	if (!shown)
		return thread_cpu_text_append(&view, out, err);

	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		struct ranking ranking = {&view, &study->cast.methods, kind, style->by_thread,
					  style->by_samples};
		if (is_shown(&view, kind, style) &&
		    profile_text_append(&ranking, shown == 1, out, err) < 0)
			return -1;
		if (is_shown(&view, kind, style) &&
		    view.totals[kind].total < study->view->totals[kind].total)
			buffer_append_text(
				out,
				"  Idle threads are left out; jdiag report --idle shows them.\n");
	}
	return 0;
}

static int append_details(const struct study *study, const struct text_style *style,
			  struct buffer *out, struct error *err)
{
	if (append_profiles(study, style, out, err) < 0)
		return -1;
	if (style->profile == PROFILE_COUNT)
		dump_list_text_append(study->view, out);
	buffer_append_byte(out, '\n');
	facts_text_append_capture(study, out);
	facts_text_append_quality(study->view, out);
	return 0;
}

int report_append_text(const struct verdict *verdict, const struct text_style *style,
		       struct buffer *out, struct error *err)
{
	const struct study *study = &verdict->study;
	const struct view *view = study->view;
	verdict_text_append_headline(verdict, out);
	verdict_text_append_load(verdict, out);
	verdict_text_append_trigger(verdict, out);
	facts_text_append_condition(&view->model, out);
	if (view_is_narrowed(view))
		facts_text_append_filter(&view->filter, out);
	if (style->profile == PROFILE_COUNT)
		verdict_text_append_findings(verdict, style->details, out);
	if (style->profile == PROFILE_COUNT && verdict->fleet)
		fleet_text_append_tables(verdict->fleet, style->details, out);

	if (style->summary)
		return dump_summary_append(study, style->idle, out, err);
	if (!style->details)
		facts_text_append_brief_quality(view, out);
	else if (append_details(study, style, out, err) < 0)
		return -1;
	facts_text_append_cost(&view->model, out);
	facts_text_append_undercount(&study->load, out);
	facts_text_append_outcomes(&view->model, out);
	return buffer_check(out, err);
}

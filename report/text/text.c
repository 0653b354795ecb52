#include "report/text/text.h"

#include "report/memory/memory_report.h"
#include "report/text/account_text.h"
#include "report/text/dump_list_text.h"
#include "report/text/dump_summary.h"
#include "report/text/facts_text.h"
#include "report/text/fleet_text.h"
#include "report/text/profile_text.h"
#include "report/text/retained_text.h"
#include "report/text/thread_cpu_text.h"
#include "report/text/verdict_text.h"
#include "report/text/waits_text.h"

static bool is_idle(const struct sample *sample, const void *analysis)
{
	return wall_sample_is_idle(analysis, sample);
}

static bool is_shown(const struct view *view, enum profile_kind kind,
		     const struct text_style *style)
{
	if (style->profile != PROFILE_COUNT)
		return kind == style->profile;
	return view->model.profiles[kind].taken &&
	       (profile_kinds[kind].is_primary ||
		((kind == PROFILE_HOLDER || kind == PROFILE_OFF_CPU) &&
		 view->totals[kind].samples));
}

static int append_profiles(const struct thread_analysis *analysis, const struct text_style *style,
			   struct buffer *out, struct error *err)
{
	if (style->profile != PROFILE_COUNT && profile_kinds[style->profile].is_heap_walk)
		return retained_text_append_profile(analysis->view, style->profile, out, err);
	AUTO_VIEW struct view view = {0};
	if (view_init(&view, analysis->view->capture, &analysis->view->filter, err) < 0 ||
	    (!style->idle && view_drop_samples(&view, is_idle, analysis, err) < 0))
		return -1;
	unsigned shown = 0;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		shown += is_shown(&view, kind, style);
	if (!shown)
		return thread_cpu_text_append(&view, out, err);

	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		struct ranking ranking = {&view, &analysis->classifier.methods, kind,
					  style->by_thread, style->by_samples};
		if (is_shown(&view, kind, style) &&
		    profile_text_append(&ranking, shown == 1, out, err) < 0)
			return -1;
		if (is_shown(&view, kind, style) && kind == PROFILE_WALL && view.totals[kind].total)
			waits_text_append(analysis, style->idle, shown == 1, out);
		if (is_shown(&view, kind, style) &&
		    view.totals[kind].total < analysis->view->totals[kind].total)
			buffer_append_text(
				out,
				"  Idle threads are left out; jdiag report --idle shows them.\n");
	}
	return 0;
}

static int append_details(const struct thread_analysis *analysis, const struct text_style *style,
			  struct buffer *out, struct error *err)
{
	if (append_profiles(analysis, style, out, err) < 0)
		return -1;
	if (style->profile == PROFILE_COUNT)
		dump_list_text_append(analysis->view, out);
	buffer_append_byte(out, '\n');
	facts_text_append_capture(analysis, out);
	facts_text_append_quality(analysis->view, out);
	return 0;
}

static int append_memory(const struct verdict *verdict, const struct text_style *style,
			 struct buffer *out, struct error *err)
{
	bool details = style->details;
	if (!details && !style->memory && !memory_matters(verdict))
		return 0;
	AUTO_MEMORY_REPORT struct memory_report report = {0};
	if (memory_report_init(&report, verdict, err) < 0)
		return -1;
	size_t start = out->length;
	if (report.has_account && report.account.resident.count)
		account_text_append(&report.account, out);
	retained_text_append_heap(&report.retainers, details, out);
	if (details && retained_text_append_details(&report.retainers, report.view, out, err) < 0)
		return -1;
	retained_text_append_resources(&report.retainers, details, out);
	buffer_append_text(out, out->length > start && !details ? "\n" : "");
	return 0;
}

int report_append_text(const struct verdict *verdict, const struct text_style *style,
		       struct buffer *out, struct error *err)
{
	const struct thread_analysis *analysis = &verdict->analysis;
	const struct view *view = analysis->view;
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
		return dump_summary_append(analysis, style->idle, out, err);
	if (style->profile == PROFILE_COUNT && append_memory(verdict, style, out, err) < 0)
		return -1;
	if (!style->details)
		facts_text_append_brief_quality(view, out);
	else if (append_details(analysis, style, out, err) < 0)
		return -1;
	facts_text_append_cost(&view->model, out);
	facts_text_append_allocation_note(&analysis->metrics, out);
	facts_text_append_outcomes(&view->model, out);
	return buffer_check(out, err);
}

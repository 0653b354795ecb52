#include "report/memory/memory_report.h"

#include "analysis/fleet/fleet.h"

int memory_report_init(struct memory_report *report, const struct verdict *verdict,
		       struct error *err)
{
	const struct view *view = report->view = verdict->analysis.view;
	report->account = memory_account_of(view);
	report->has_account = report->account.resident.total.trend.points &&
			      (!verdict->fleet || verdict->fleet->replicas.count == 1);
	return retainers_init(&report->retainers, &view->model, err);
}

void memory_report_deinit(struct memory_report *report)
{
	retainers_deinit(&report->retainers);
}

static bool has_threads(const struct model *model)
{
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (model->profiles[kind].taken)
			return true;
	return model_dump_count(model);
}

bool memory_matters(const struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].is_about_memory && verdict->findings[i].severity)
			return true;
	return !has_threads(verdict->analysis.model);
}

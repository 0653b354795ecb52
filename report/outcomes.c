#include "report/outcomes.h"

void outcomes_report(const struct model *model, enum outcome_status least,
		     const struct diagnostics *diag)
{
	bool has_collectors = model->level != LEVEL_FILE; /* imported files have none to name */
	const char *separator = has_collectors ? ": " : "";
	const struct outcome *outcome;
	for (uint32_t i = 0; (outcome = table_row(&model->outcomes, i)); i++) {
		if (outcome->status < least)
			continue;
		const char *collector = has_collectors ? model_text(model, outcome->collector) : "";
		const char *message = outcome->message ? model_text(model, outcome->message)
						       : outcome_status_name(outcome->status);
		if (outcome->status != OUTCOME_OK)
			diagnostics_warn(diag, model_text(model, outcome->next), "%s%s%s",
					 collector, separator, message);
		else if (outcome->message)
			diagnostics_notice(diag, "jdiag: %s%s%s", collector, separator, message);
	}
}

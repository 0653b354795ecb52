#include "analysis/verdict/result.h"

int analysis_result_init(struct analysis_result *analysed, const struct capture *capture,
			 const struct view_filter *filter, const struct roles *roles,
			 struct error *err)
{
	if (view_init(&analysed->view, capture, filter, err) < 0)
		return -1;
	return verdict_init(&analysed->verdict, &analysed->view, roles, err);
}

void analysis_result_deinit(struct analysis_result *analysed)
{
	verdict_deinit(&analysed->verdict);
	view_deinit(&analysed->view);
}

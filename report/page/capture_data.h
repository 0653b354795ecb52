/* Exports a view's samples, metrics and thread dumps for the HTML report's scripts. */
#ifndef JDIAG_REPORT_PAGE_CAPTURE_DATA_H
#define JDIAG_REPORT_PAGE_CAPTURE_DATA_H

#include "report/page/page.h"
#include "report/page/tables.h"

int capture_data_fill(struct page_tables *tables, const struct verdict *verdict,
		      const struct page_style *style, struct error *err);

#endif

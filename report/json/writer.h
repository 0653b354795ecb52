/* The parts of a JSON report that several documents share, and the state of building one. */
#ifndef JDIAG_REPORT_JSON_WRITER_H
#define JDIAG_REPORT_JSON_WRITER_H

#include "core/json.h"
#include "report/json.h"

struct writer {
	const struct view *view; /* these two are of the report that is being filled */
	const struct model *model;
	struct json_state json;
};

/* capture.c */
void writer_fill_report(struct writer *writer, json_t *root, const struct verdict *verdict,
			const struct json_extras *extras);
void writer_fill_finding(struct writer *writer, json_t *object, const struct finding *finding);

/* fleet.c */
void writer_fill_fleet(struct writer *writer, json_t *object, const struct fleet *fleet);

#endif

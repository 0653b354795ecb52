/* The `memory` object of the JSON report. docs/memory.md lists its fields. */
#ifndef JDIAG_REPORT_MEMORY_MEMORY_JSON_H
#define JDIAG_REPORT_MEMORY_MEMORY_JSON_H

#include "core/json.h"
#include "report/memory/memory_report.h"

/* Adds nothing if the capture has neither an account nor a heap walk. */
void memory_json_put(struct json_state *json, json_t *root, const struct verdict *verdict);

#endif

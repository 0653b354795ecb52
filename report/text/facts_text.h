/*
 * The lines of a report about the JVM and the capture. Each function appends whole lines, or
 * nothing.
 */
#ifndef JDIAG_REPORT_TEXT_FACTS_TEXT_H
#define JDIAG_REPORT_TEXT_FACTS_TEXT_H

#include "analysis/threads/thread_analysis.h"

void facts_text_append_headline(const struct thread_analysis *analysis, struct buffer *out);
void facts_text_append_condition(const struct model *model, struct buffer *out);
void facts_text_append_filter(const struct view_filter *filter, struct buffer *out);

/* The capture's id and date, and the JVM's limits and heap. */
void facts_text_append_capture(const struct thread_analysis *analysis, struct buffer *out);

/* Sample counts and quality: a line for each profile, or one brief line for all. */
void facts_text_append_quality(const struct view *view, struct buffer *out);
void facts_text_append_brief_quality(const struct view *view, struct buffer *out);

void facts_text_append_cost(const struct model *model, struct buffer *out);
void facts_text_append_allocation_note(const struct jvm_metrics *metrics, struct buffer *out);
void facts_text_append_outcomes(const struct model *model, struct buffer *out);

#endif

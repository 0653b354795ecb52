/*
 * Sorts the samples by time and content. A live capture has them in order of arrival, and a stored
 * one by stack. Of two things with equal weight the verdict takes the first, so both must be read
 * in the same order.
 */
#ifndef JDIAG_ANALYSIS_THREADS_SAMPLE_ORDER_H
#define JDIAG_ANALYSIS_THREADS_SAMPLE_ORDER_H

#include "analysis/classify/methods.h"

/* The indexes of all samples, by time and then by content. NULL for lack of memory. */
uint32_t *sample_order_of(const struct model *model, const struct methods *methods);

#endif

/*
 * The samples in an order that depends only on what they say. A live capture has them as they
 * arrived, and a stored one by stack; where two things weigh the same a verdict takes the first,
 * and it must be the same one in both.
 */
#ifndef JDIAG_ANALYSIS_THREADS_SAMPLE_ORDER_H
#define JDIAG_ANALYSIS_THREADS_SAMPLE_ORDER_H

#include "analysis/classify/methods.h"

/* The indexes of all samples, by time and then by content. NULL for lack of memory. */
uint32_t *sample_order_of(const struct model *model, const struct methods *methods);

#endif

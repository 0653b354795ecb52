/*
 * Folded stacks, as flame graph tools read them: "root;caller;leaf VALUE", one line for each
 * distinct stack, in byte order. An allocated class or a lock's class is the leaf.
 */
#ifndef JDIAG_FORMATS_FOLDED_FOLDED_H
#define JDIAG_FORMATS_FOLDED_FOLDED_H

#include "core/model/capture.h"
#include "core/sink.h"
#include "core/span.h"

struct folded_options {
	enum profile_kind profile;
	bool by_thread;	    /* "[thread name]" is the root */
	bool count_samples; /* the value is a count, not nanoseconds or bytes */
};

/*
 * Writes those of `samples` that belong to the profile. `samples` is a table of struct sample with
 * the capture's ids, such as a view's; NULL stands for the capture's own.
 */
int folded_write(const struct capture *capture, const struct table *samples,
		 const struct folded_options *options, struct sink *out, struct error *err);

/* Whether most of the text's first lines are folded stacks. */
bool folded_recognise(struct span text);

/*
 * Adds folded stacks from any tool to the profile `kind`, whose weights are then counts, or
 * bytes for a heap walk. Other lines are skipped, and an outcome reports them. On failure `raw` may
 * hold some of the stacks.
 */
int folded_read(struct span text, enum profile_kind kind, struct raw_capture *raw,
		struct error *err);

#endif

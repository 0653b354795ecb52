/*
 * Retention paths as short, printable text. A class has no package. A nested class also has no
 * outer class if an earlier step has named that.
 */
#ifndef JDIAG_ANALYSIS_MEMORY_RETENTION_NAMES_H
#define JDIAG_ANALYSIS_MEMORY_RETENTION_NAMES_H

#include "analysis/memory/retainers.h"

#define RETENTION_SEPARATOR " > "

/* The steps of a path, from the root. Each is the path up to there. Returns their number. */
size_t retention_steps(const struct model *model, stack_id path,
		       stack_id steps[RETENTION_MAX_DEPTH]);

/* The last step of a path: "static Shop.ORDERS", "Order.lines", "Line" or "[threads]". */
void retention_append_step(const struct model *model, stack_id path, struct buffer *out);

/* The same for a step that is a field, without "static". */
void retention_append_field(const struct model *model, stack_id path, struct buffer *out);

/* A class as it is written after `path`, which may be 0. */
void retention_append_class(const struct model *model, stack_id path, string_id class_name,
			    struct buffer *out);

/*
 * "static Shop.ORDERS > Orders.open > 1,500,000 Order". The middle of a long path becomes "...".
 * It does not say whether the retainer is shared, or in an LRU map.
 */
void retainer_append_path(const struct model *model, const struct retainer *retainer,
			  struct buffer *out);

/* The other field that keeps a shared retainer's objects, as "Class.field"; or nothing. */
void retainer_append_other_field(const struct model *model, const struct retainer *retainer,
				 struct buffer *out);

/*
 * The step that best names a retainer in a title: its last field outside the JDK, or else its last
 * field, or else its last step.
 */
stack_id retainer_owner(const struct model *model, const struct retainer *retainer);

#endif

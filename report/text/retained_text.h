/* The results of a heap walk as text: the retainers, the owners of resources and the tree. */
#ifndef JDIAG_REPORT_TEXT_RETAINED_TEXT_H
#define JDIAG_REPORT_TEXT_RETAINED_TEXT_H

#include "analysis/memory/retainers.h"
#include "analysis/view.h"
#include "core/format.h"
#include "report/text/paragraph.h"

/* The retainers to list: the largest, and then those that grow and are not among them. */
struct listed_retainers {
	const struct retainer *rows[2 * RETAINERS_MAX];
	size_t count;
	size_t largest_count;
};

struct listed_retainers retained_text_choose(const struct retainer_group *group, size_t max_each,
					     double min_share);

/* The same for a resource, without the owners that every JVM has. */
struct listed_retainers retained_text_choose_owners(const struct retainer_group *group,
						    size_t max_each);

/* Empty if the change is within the noise. */
struct formatted retained_text_growth(const struct retainers *retainers,
				      const struct retainer *retainer);

/* "932 MB in 29,000,000 objects, +1.20 MB/s" and "120 direct buffers, 383 MB, +2.00 MB/s" */
void retained_text_append_heap_total(const struct retainers *retainers, struct buffer *out);
void retained_text_append_resource_total(const struct retainers *retainers, enum resource_kind kind,
					 struct buffer *out);

/* The path, and whether it is shared or in an LRU map. */
void retained_text_append_retainer(const struct model *model, const struct retainer *retainer,
				   struct buffer *out);

/* A node of the tree: its last step, and for an element their number. */
void retained_text_append_node(const struct retention_tree *tree, uint32_t node,
			       struct buffer *out);

/* Adds a path to a paragraph. Lines break between its steps. */
void retained_text_add_path(struct paragraph *paragraph, const char *path);

/* These append a section, or nothing if there was no walk. `all` gives longer lists. */
void retained_text_append_heap(const struct retainers *retainers, bool all, struct buffer *out);
void retained_text_append_resources(const struct retainers *retainers, bool all,
				    struct buffer *out);

/* The retention tree, and the largest classes. `view` is the one that the retainers are of. */
int retained_text_append_details(const struct retainers *retainers, const struct view *view,
				 struct buffer *out, struct error *err);

/* All that one profile of a heap walk has, for --profile. */
int retained_text_append_profile(const struct view *whole, enum profile_kind kind,
				 struct buffer *out, struct error *err);

#endif

/*
 * The stacks of two captures as one call tree. Methods are matched by their stable names (see
 * stable_names.h), and line numbers are ignored.
 */
#ifndef JDIAG_ANALYSIS_DIFF_CALL_TREE_H
#define JDIAG_ANALYSIS_DIFF_CALL_TREE_H

#include "analysis/classify/classifier.h"

struct tree_method {
	const char *name;
	const char *short_name;
	enum frame_kind kind;
	enum code_origin code_origin;
	bool is_application; /* application code, and not just a helper */
};

/* Row 0 is the empty stack. A parent comes before its children. */
struct call_node {
	uint32_t parent;
	uint32_t callee;
	bool has_java;
};

struct call_tree {
	struct strings names;
	struct table methods;  /* struct tree_method, by the id of its name; row 0 is unknown */
	struct table nodes;    /* struct call_node */
	struct table branches; /* see core/prefix_tree.h */
};

void call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);

/*
 * Adds every stack of the classifier's model. Sets `of_stack` to an array that maps each stack_id
 * to its node; the caller frees it, also after a failure.
 *
 * `other` is the capture that it is compared with. If that one could not see kernel frames, the
 * time in the kernel counts for the code that entered it.
 */
int call_tree_add(struct call_tree *tree, const struct classifier *classifier,
		  const struct classifier *other, uint32_t **of_stack, struct error *err);

static inline const struct call_node *call_tree_node(const struct call_tree *tree, uint32_t node)
{
	return (const struct call_node *)tree->nodes.rows + node;
}

static inline const struct tree_method *call_tree_method(const struct call_tree *tree,
							 uint32_t callee)
{
	return (const struct tree_method *)tree->methods.rows + callee;
}

#endif

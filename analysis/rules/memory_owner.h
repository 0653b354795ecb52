/*
 * The owner of memory or of a resource, for the rules about memory: the field that keeps it, from a
 * heap walk, and the code that makes it, from samples. Either may be unknown.
 */
#ifndef JDIAG_ANALYSIS_RULES_MEMORY_OWNER_H
#define JDIAG_ANALYSIS_RULES_MEMORY_OWNER_H

#include "analysis/rules/rule.h"

#define NEXT_LOOK_AGAIN                                                                            \
	"Run jdiag memory again in a few minutes, and see whether it has grown further."

/* The call site with the most samples of making something. `site` is 0 if there is none. */
struct creation_site {
	stack_id stack;
	stack_id site;
	uint64_t samples;
	bool is_in_retainer; /* the stack has a method of a class that holds the objects */
};

struct memory_owner {
	const struct retainer *retainer; /* or NULL */
	struct creation_site creation;
};

/* Whether there are two walks, far enough apart to show growth. */
bool has_two_walks(const struct rule_context *ctx);

/* Whether the series is long enough to show growth. */
bool has_trend(const struct trend *trend);

/* How much of a series' growth has lasted. 0 if it has no trend. */
double lasting_growth(const struct trend *trend);

/* The first of the list, or NULL. */
const struct retainer *first_retainer(const struct retainer_list *list);

/* The retainer of a resource that grew most between two walks, and is not garbage; or NULL. */
const struct retainer *growing_retainer(const struct rule_context *ctx, enum resource_kind kind);

/* The retainer that has most of a resource, or NULL. */
const struct retainer *main_retainer(const struct rule_context *ctx, enum resource_kind kind);

/*
 * The retainer that has gained so many of a resource between two walks. With one walk, the main
 * retainer if it has so many: only a metric can then say whether they grow. Or NULL.
 */
const struct retainer *suspected_retainer(const struct rule_context *ctx, enum resource_kind kind,
					  int64_t least_objects);

/* The bytes that the last walk found, without those that are only softly reachable. */
double strongly_reachable_bytes(const struct rule_context *ctx);

/* Whether most of it is in a cache that evicts. `kind` is an enum resource_kind or RETENTION_HEAP.
 */
bool retainer_is_cache(const struct rule_context *ctx, const struct retainer *retainer,
		       unsigned kind);

/* Whether its path has this MARKER_. */
bool retainer_is_under(const struct rule_context *ctx, const struct retainer *retainer,
		       const char *marker);

/* Whether only soft references or cleaners keep it, so that garbage collection may free it. */
bool retainer_is_garbage(const struct rule_context *ctx, const struct retainer *retainer);

/* Whose code declares the owning field. ORIGIN_NONE if no field keeps the objects. */
enum code_origin retainer_origin(const struct rule_context *ctx, const struct retainer *retainer);

/* Whether the stack has a method of the owning field's class, or of a class below that field. */
bool stack_is_in_retainer(const struct rule_context *ctx, stack_id stack,
			  const struct retainer *retainer);

/* Whether objects of this class are a large part of the retainer. */
bool retainer_has_class(const struct rule_context *ctx, const struct retainer *retainer,
			string_id class);

/*
 * Searches the allocation, CPU and wall-clock samples for calls of a method with one of the
 * `wanted` roles, in stacks with none of the `excluded` roles. It prefers code of the retainer,
 * which may be NULL.
 */
struct creation_site find_creation_site(const struct rule_context *ctx, role_set wanted,
					role_set excluded, const struct retainer *retainer);

/* "Cache.entries" */
const char *describe_retainer(struct rule_context *ctx, const struct retainer *retainer);

/* "static Shop.CACHE > Cache.entries > 1,500 Entry", and the other field if it is shared. */
const char *describe_retention_path(struct rule_context *ctx, const struct retainer *retainer);

/* The end of a title: ", kept by Cache.entries", or ", VERB Cache.put", or "". An empty verb
 * prefers any field. */
const char *describe_owner(struct rule_context *ctx, const struct memory_owner *owner,
			   const char *verb);

/* "; at this rate the limit of 2 GB is reached in 5m07s", or "" if that is not known. */
const char *describe_time_to_limit(struct rule_context *ctx, const char *limit_text, double left,
				   double per_second);

/* Adds the method and the field as causes and as sites, and chooses the profile that shows them. */
void add_owner_causes(struct rule_context *ctx, struct finding *finding,
		      const struct memory_owner *owner);

/* Adds the causes, and a line each for the retainer of this kind of `thing` and the creation site.
 */
void add_resource_owner(struct rule_context *ctx, struct finding *finding,
			const struct memory_owner *owner, const char *thing, const char *verb);

/* Adds a line with a heap retainer's size and path. */
void add_retainer_evidence(struct rule_context *ctx, struct finding *finding,
			   const struct retainer *retainer);

/* Adds a line for each of the heap's largest retainers, and the first as a cause. */
void add_largest_retainers(struct rule_context *ctx, struct finding *finding);

#endif

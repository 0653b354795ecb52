/* Turns the dominator tree of a subgraph into retention paths, as core/model/retention_path.h has
 * them. */
#ifndef JDIAG_HEAP_PATHS_H
#define JDIAG_HEAP_PATHS_H

#include "core/model/model.h"
#include "heap/dominators.h"
#include "heap/sampler.h"

/* The ThreadLocal of an entry of a ThreadLocalMap. */
struct thread_local_key {
	vertex_id entry;
	uint32_t unused;
	uint64_t object;
};

/* What a walk has found. All of it is borrowed. */
struct paths_input {
	const struct heap_schema *schema;
	const struct subgraph *subgraph;
	const struct sampler *sampler;
	const struct table *thread_locals; /* struct thread_local_key, by entry */
};

/* Adds the samples of PROFILE_RETAINED and PROFILE_RESOURCES. */
int paths_record(const struct paths_input *input, int64_t time_ns, struct model *model,
		 struct error *err);

/* A class's name in the model, in its Java spelling. */
string_id paths_class_name(const struct heap_schema *schema, string_id name, struct model *model);

#endif

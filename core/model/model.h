/*
 * The tables of one capture. All text is in `strings`; every other table holds numbers and ids.
 * Adding a row cannot fail. Stacks are shortened (stack_budget.h) and samples are thinned
 * (thinning.h) before their tables are full. Any other row that does not fit is counted as
 * overflow. limits.h says all this to the user. Not thread-safe.
 *
 * A model says nothing about whether its text is safe to show. See core/model/capture.h for that.
 */
#ifndef JDIAG_CORE_MODEL_MODEL_H
#define JDIAG_CORE_MODEL_MODEL_H

#include "core/model/dumps.h"
#include "core/model/facts.h"
#include "core/model/samples.h"
#include "core/model/stack_budget.h"
#include "core/model/strings.h"
#include "core/span.h"

#define CAPTURE_ID_BYTES 9 /* eight hex digits and a NUL */

/* The kind of access that jdiag had to the JVM. */
enum access_level {
	LEVEL_FILE, /* none: the capture was imported from a file */
	LEVEL_OUTSIDE,
	LEVEL_ATTACH,
	LEVEL_AGENT,
	LEVEL_COUNT,
};

struct model {
	char id[CAPTURE_ID_BYTES];
	int64_t started_unix_ns;
	int64_t duration_ns;
	enum access_level level;
	struct profile profiles[PROFILE_COUNT];

	struct strings strings;
	struct table frames;   /* struct frame */
	struct table stacks;   /* struct stack_node */
	struct table branches; /* see core/prefix_tree.h */
	struct table threads;  /* struct thread */
	struct table samples;  /* struct sample */
	struct table facts;    /* struct fact */
	struct table points;   /* struct point */
	struct table outcomes; /* struct outcome */
	struct dump_tables dumps;

	struct stack_budget stack_budget;
	uint64_t thinned[PROFILE_COUNT]; /* rows that thinning.h has removed from `samples` */
	uint64_t earlier_overflow;	 /* of the captures that this one was read or merged from */
};

void model_init(struct model *model);
void model_deinit(struct model *model);

/* Gives the capture a new random id. */
void model_assign_id(struct model *model);

/* strings_intern for a C string, where NULL counts as empty, and for a span. */
string_id model_intern(struct model *model, enum string_kind kind, const char *text);
string_id model_intern_span(struct model *model, enum string_kind kind, struct span text);

/* Never NULL. */
const char *model_text(const struct model *model, string_id id);

/* Never NULL: id 0 gives a zeroed row. Ids are below the counts. */
static inline const struct frame *model_frame(const struct model *model, frame_id id)
{
	static const struct frame none;
	return id - 1 < model->frames.count ? (const struct frame *)model->frames.rows + (id - 1)
					    : &none;
}

static inline const struct stack_node *model_stack(const struct model *model, stack_id id)
{
	static const struct stack_node none;
	return id - 1 < model->stacks.count
		       ? (const struct stack_node *)model->stacks.rows + (id - 1)
		       : &none;
}

static inline uint32_t model_frame_count(const struct model *model)
{
	return model->frames.count + 1;
}

static inline uint32_t model_stack_count(const struct model *model)
{
	return model->stacks.count + 1;
}

/* Rows that did not fit, over all tables. */
uint64_t model_overflow(const struct model *model);

const char *access_level_name(enum access_level level); /* "agent" */

#endif

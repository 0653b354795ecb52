#include <ctype.h>

#include "core/model/thinning.h"
#include "formats/import_limits.h"
#include "formats/profile/imported.h"

/*
 * A row's count has 32 bits, and a folded "count" may really be nanoseconds, so one sample can need
 * several rows. The count is capped at this many rows.
 */
#define MAX_ROWS_OF_A_SAMPLE 1024

static bool has_samples(const struct model *model, enum profile_kind kind)
{
	for (uint32_t i = 0; i < model->samples.count; i++)
		if (model_sample(model, i)->profile == kind)
			return true;
	return false;
}

int imported_begin_profile(struct model *model, enum profile_kind kind, bool is_counted,
			   struct error *err)
{
	struct profile *profile = &model->profiles[kind];
	if (profile->taken && profile->is_counted != is_counted)
		return error_set(err, ERROR_UNSUPPORTED, "give these files one at a time",
				 "a %s profile in counts cannot be merged with one in %s",
				 profile_name(kind), profile_unit(kind));
	if (profile_kinds[kind].is_heap_walk && has_samples(model, kind))
		return error_set(err, ERROR_UNSUPPORTED,
				 "give these files one at a time, or compare two with jdiag diff",
				 "the sizes of two heap walks cannot be added up");
	profile->taken = true;
	profile->is_counted = is_counted;
	return 0;
}

static bool is_class_name(struct span name)
{
	if (span_take_last(&name, "[]"))
		return true;
	name = span_take_until(&name, '/');
	const char *dot = span_find_last(name, '.');
	struct span simple = {dot ? dot + 1 : name.at, name.end};
	return !span_is_empty(simple) && isupper((unsigned char)*simple.at) &&
	       span_is_alnum_or(name, dot ? "._$" : "$");
}

static void take_subject(struct model *model, struct sample *sample)
{
	const struct stack_node *leaf = model_stack(model, sample->stack);
	const struct frame *frame = model_frame(model, leaf->frame);
	const struct string *name = strings_get(&model->strings, frame->name);
	const struct frame *caller = model_frame(model, model_stack(model, leaf->parent)->frame);
	if (!caller->class_name || name->kind != STRING_SYMBOL ||
	    !is_class_name(span_of(name->text)))
		return;
	sample->subject = model_intern(model, STRING_CLASS, name->text);
	sample->stack = leaf->parent;
}

int imported_add_sample(struct model *model, struct sample sample, uint64_t count,
			struct error *err)
{
	if (!sample.subject && profile_has_class(sample.profile) &&
	    !profile_kinds[sample.profile].is_heap_walk)
		take_subject(model, &sample);

	uint64_t rows = count / ((uint64_t)UINT32_MAX + 1) + 1;
	rows += count > rows * UINT32_MAX;
	rows = rows < MAX_ROWS_OF_A_SAMPLE ? rows : MAX_ROWS_OF_A_SAMPLE;
	for (int64_t weight = sample.weight; rows; rows--) {
		sample.count = count / rows < UINT32_MAX ? (uint32_t)(count / rows) : UINT32_MAX;
		sample.weight = weight / (int64_t)rows;
		model_make_space_for_sample(model);
		model_add_sample(model, &sample);
		count -= sample.count;
		weight -= sample.weight;
	}
	return import_check_overflow(model, err);
}

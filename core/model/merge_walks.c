#include "core/model/merge_walks.h"

/* The two profiles of one walk. */
struct walk {
	enum profile_kind heap, resources;
};

static const struct walk last = {PROFILE_RETAINED, PROFILE_RESOURCES};
static const struct walk first = {PROFILE_RETAINED_BEFORE, PROFILE_RESOURCES_BEFORE};

static bool is_of(const struct sample *sample, struct walk walk)
{
	return sample->profile == walk.heap || sample->profile == walk.resources;
}

static bool has_walk(const struct model *model, struct walk walk, int64_t skip_ns)
{
	for (uint32_t i = 0; i < model->samples.count; i++)
		if (is_of(model_sample(model, i), walk))
			return !skip_ns || model_sample(model, i)->time_ns >= skip_ns;
	return false;
}

static bool has_whole_walk(const struct model *model, struct walk walk)
{
	return model->profiles[walk.heap].taken && !model_walk_is_estimate(model, walk.heap);
}

static void remove_walk(struct model *model, struct walk walk)
{
	struct sample *rows = model->samples.rows;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < model->samples.count; i++)
		if (!is_of(&rows[i], walk))
			rows[kept++] = rows[i];
	model->samples.count = kept;
	model->profiles[walk.heap] = model->profiles[walk.resources] = (struct profile){0};
}

static void make_last_the_first(struct model *model)
{
	remove_walk(model, first);
	struct sample *rows = model->samples.rows;
	for (uint32_t i = 0; i < model->samples.count; i++)
		if (is_of(&rows[i], last))
			rows[i].profile = (uint8_t)profile_of_walk(rows[i].profile, true);
	model->profiles[first.heap] = model->profiles[last.heap];
	model->profiles[first.resources] = model->profiles[last.resources];
}

static void copy_profile(const struct copier *copier, enum profile_kind kind)
{
	struct profile *profile = &copier->into->profiles[kind];
	*profile = copier->from->profiles[kind];
	profile->engine = copier->strings[profile->engine];
}

static void copy_walk(const struct copier *copier, struct walk walk, int64_t shift_ns)
{
	copy_profile(copier, walk.heap);
	copy_profile(copier, walk.resources);
	for (uint32_t i = 0; i < copier->from->samples.count; i++)
		if (is_of(model_sample(copier->from, i), walk))
			copier_add_sample(copier, *model_sample(copier->from, i), shift_ns);
}

void merge_walks(const struct copier *copier, bool is_one_jvm, int64_t skip_ns, int64_t shift_ns)
{
	struct model *into = copier->into;
	if (!has_walk(copier->from, last, skip_ns))
		return;
	if (is_one_jvm && !has_whole_walk(into, first) && has_whole_walk(into, last))
		make_last_the_first(into);
	remove_walk(into, last);
	if (!is_one_jvm || !has_whole_walk(into, first)) {
		remove_walk(into, first);
		if (has_walk(copier->from, first, skip_ns))
			copy_walk(copier, first, shift_ns);
	}
	copy_walk(copier, last, shift_ns);
}

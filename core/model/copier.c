#include "core/model/copier.h"

#include "core/model/thinning.h"
#include "core/saturating.h"

/* With its root, a stack can be a little deeper than STACK_MAX_DEPTH. */
#define MAX_DEPTH ((size_t)2 * STACK_MAX_DEPTH)

/* Copies the stacks for as long as they fit. copy_stack does the others. */
static void copy_whole_stacks(const struct copier *copier)
{
	for (stack_id id = 1; id < model_stack_count(copier->from); id++) {
		const struct stack_node *node = model_stack(copier->from, id);
		stack_id parent = copier->stacks[node->parent];
		if (node->parent && !parent)
			continue;
		frame_id frame = copier->frames[node->frame];
		copier->stacks[id] = model_has_budget_for(copier->into, 1)
					     ? model_push_frame(copier->into, parent, frame)
					     : model_find_callee(copier->into, parent, frame);
	}
}

/* `observations` is 0 for a thread of a dump. */
static stack_id copy_stack(const struct copier *copier, stack_id stack, uint32_t observations)
{
	struct model *into = copier->into;
	if (!stack || copier->stacks[stack]) {
		into->stack_budget.observations += observations;
		return copier->stacks[stack];
	}
	frame_id *frames = copier->scratch;
	size_t count = model_stack_frames(copier->from, stack, frames, MAX_DEPTH);
	for (size_t i = 0; i < count; i++)
		frames[i] = copier->frames[frames[i]];
	uint64_t shortened = into->stack_budget.shortened;
	stack_id copy = observations
				? model_intern_counted_stack(into, 0, frames, count, observations)
				: model_intern_dump_stack(into, 0, frames, count);
	if (into->stack_budget.shortened == shortened)
		copier->stacks[stack] = copy;
	return copy;
}

int copier_init(struct copier *copier, struct model *into, const struct model *from,
		struct error *err)
{
	*copier = (struct copier){into,
				  from,
				  calloc(strings_count(&from->strings), sizeof(string_id)),
				  calloc(model_frame_count(from), sizeof(frame_id)),
				  calloc(model_stack_count(from), sizeof(stack_id)),
				  calloc(model_thread_count(from), sizeof(thread_id)),
				  calloc(MAX_DEPTH, sizeof(frame_id))};
	string_id *strings = copier->strings;
	if (!strings || !copier->frames || !copier->stacks || !copier->threads || !copier->scratch)
		return error_no_memory(err);

	for (string_id id = 1; id < strings_count(&from->strings); id++) {
		const struct string *string = strings_get(&from->strings, id);
		strings[id] =
			strings_intern(&into->strings, string->kind, string->text, string->length);
	}
	for (frame_id id = 1; id < model_frame_count(from); id++) {
		const struct frame *old = model_frame(from, id);
		copier->frames[id] = model_intern_frame(
			into,
			&(struct frame){old->kind, strings[old->class_name], strings[old->name],
					strings[old->file], strings[old->module], old->line});
	}
	copy_whole_stacks(copier);
	for (thread_id id = 1; id < model_thread_count(from); id++) {
		const struct thread *thread = model_thread(from, id);
		copier->threads[id] = model_intern_thread(into, strings[thread->name], thread->tid);
	}
	return 0;
}

void copier_deinit(struct copier *copier)
{
	free(copier->strings);
	free(copier->frames);
	free(copier->stacks);
	free(copier->threads);
	free(copier->scratch);
}

void copier_add_sample(const struct copier *copier, struct sample sample, int64_t shift_ns)
{
	sample.time_ns = saturating_add(sample.time_ns, shift_ns);
	sample.thread = copier->threads[sample.thread];
	sample.stack = copy_stack(copier, sample.stack, sample.count ? sample.count : 1);
	sample.subject = copier->strings[sample.subject];
	model_make_space_for_sample(copier->into);
	model_add_sample(copier->into, &sample);
}

static void add_dump_thread(const struct copier *copier, struct dump *dump,
			    const struct dump_thread *old)
{
	struct dump_thread row = *old;
	row.thread = copier->threads[row.thread];
	row.stack = copy_stack(copier, row.stack, 0);
	row.mounted_stack = copy_stack(copier, row.mounted_stack, 0);
	row.status = copier->strings[row.status];
	row.state_detail = copier->strings[row.state_detail];
	row.task.method = copier->frames[row.task.method];
	struct dump_thread *thread = model_add_dump_thread(copier->into, dump, &row);
	for (uint32_t i = 0; i < old->lock_count; i++) {
		struct dump_lock lock = *model_dump_lock(copier->from, old, i);
		lock.class_name = copier->strings[lock.class_name];
		model_add_dump_lock(copier->into, thread, &lock);
	}
}

void copier_add_dump(const struct copier *copier, const struct dump *old, int64_t shift_ns)
{
	struct dump *dump = model_add_dump(copier->into, saturating_add(old->time_ns, shift_ns));
	if (!dump)
		return;
	dump->local_seconds = old->local_seconds;
	dump->vm = copier->strings[old->vm];
	dump->flags = old->flags;
	dump->withheld_lines = old->withheld_lines;
	dump->jni_refs = old->jni_refs;
	dump->jni_weak_refs = old->jni_weak_refs;
	for (uint32_t i = 0; i < old->thread_count; i++)
		add_dump_thread(copier, dump, model_dump_thread(copier->from, old, i));

	/* A wait refers to threads by index, so it is valid only if all threads were copied. */
	for (uint32_t i = 0; i < old->wait_count && dump->thread_count == old->thread_count; i++) {
		struct dump_wait wait = *model_dump_wait(copier->from, old, i);
		wait.class_name = copier->strings[wait.class_name];
		model_add_dump_wait(copier->into, dump, &wait);
	}
}

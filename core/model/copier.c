#include "core/model/copier.h"

#include "core/saturating.h"

int copier_init(struct copier *copier, struct model *into, const struct model *from,
		struct error *err)
{
	*copier = (struct copier){into,
				  from,
				  calloc(strings_count(&from->strings), sizeof(string_id)),
				  calloc(model_frame_count(from), sizeof(frame_id)),
				  calloc(model_stack_count(from), sizeof(stack_id)),
				  calloc(model_thread_count(from), sizeof(thread_id))};
	string_id *strings = copier->strings;
	if (!strings || !copier->frames || !copier->stacks || !copier->threads)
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
	for (stack_id id = 1; id < model_stack_count(from); id++) {
		const struct stack_node *node = model_stack(from, id);
		copier->stacks[id] = model_push_frame(into, copier->stacks[node->parent],
						      copier->frames[node->frame]);
	}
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
}

void copier_add_sample(const struct copier *copier, struct sample sample, int64_t shift_ns)
{
	sample.time_ns = saturating_add(sample.time_ns, shift_ns);
	sample.thread = copier->threads[sample.thread];
	sample.stack = copier->stacks[sample.stack];
	sample.subject = copier->strings[sample.subject];
	model_add_sample(copier->into, &sample);
}

static void add_dump_thread(const struct copier *copier, struct dump *dump,
			    const struct dump_thread *old)
{
	struct dump_thread row = *old;
	row.thread = copier->threads[row.thread];
	row.stack = copier->stacks[row.stack];
	row.mounted_stack = copier->stacks[row.mounted_stack];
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

#include "collectors/perf/stacks.h"

#include "arch/arch.h"
#include "core/secret.h"

struct kernel_node {
	uint64_t address; /* these two are the key */
	uint32_t parent;
	frame_id frame; /* 0 until it is needed */
};

void perf_stacks_init(struct perf_stacks *stacks, struct capture_session *session)
{
	*stacks = (struct perf_stacks){.session = session,
				       .nodes = table_of(sizeof(struct kernel_node),
							 offsetof(struct kernel_node, frame),
							 PERF_KERNEL_NODES_MAX),
				       .copy = secret_buffer()};
	kernel_symbols_init(&stacks->symbols);
}

void perf_stacks_deinit(struct perf_stacks *stacks)
{
	table_deinit(&stacks->nodes);
	kernel_symbols_deinit(&stacks->symbols);
	buffer_deinit(&stacks->copy);
}

/*
 * The kernel copies nothing below the stack pointer. In an epilogue, the unwind tables still say
 * that the caller's frame pointer is saved there, and by then it is also back in its register.
 */
static struct snapshot extend_below_sp(struct buffer *copy, struct snapshot snapshot)
{
	uint64_t start = arch_stack_start(snapshot.top.sp);
	for (uint64_t at = start; at != snapshot.top.sp; at += sizeof snapshot.top.fp)
		buffer_append(copy, &snapshot.top.fp, sizeof snapshot.top.fp);
	buffer_append(copy, snapshot.stack, snapshot.stack_bytes);
	snapshot.stack_address = start;
	snapshot.stack = copy->data;
	snapshot.stack_bytes = copy->failure ? 0 : copy->length;
	return snapshot;
}

/*
 * Native code without unwind tables can be passed only by the thread's JavaFrameAnchor. The present
 * one may be of a later call, but then the walker is unlikely to find valid frames there in the
 * copy.
 */
static void walk_again(struct perf_stacks *stacks, const struct snapshot *sampled,
		       uint64_t java_thread)
{
	struct capture_session *session = stacks->session;
	struct snapshot snapshot = extend_below_sp(&stacks->copy, *sampled);
	stack_reader_walk(&session->stacks, &snapshot, WALK_NATIVE_BETWEEN);
	struct vm_thread thread;
	if (session->stacks.walk.end == WALK_BROKEN && java_thread &&
	    !hotspot_code_heap_of(&session->stacks.vm, snapshot.top.pc) &&
	    vm_thread_read(&session->reader.objects, java_thread, &thread) &&
	    thread.anchor.sp > snapshot.top.sp) {
		snapshot.anchor = thread.anchor;
		stack_reader_walk(&session->stacks, &snapshot, WALK_NATIVE_BETWEEN);
	}
	if (stacks->copy.length)
		explicit_bzero(stacks->copy.data, stacks->copy.length);
	buffer_truncate(&stacks->copy, 0);
}

/* A virtual thread can block its carrier in a system call, or by parking it. */
static bool is_in_own_system_call(const struct stack_reader *reader)
{
	const struct model *model = reader->model;
	for (size_t i = 0; i < reader->walk.mounted_count; i++) {
		const struct frame *frame = model_frame(model, reader->walk.frames[i]);
		if (frame->kind == FRAME_JAVA)
			return frame->line == LINE_NATIVE_METHOD &&
			       strcmp(model_text(model, frame->name), "park") != 0;
	}
	return false;
}

struct perf_stack perf_stacks_walk(struct perf_stacks *stacks, const struct perf_record *sample,
				   uint64_t java_thread, bool goes_to_sleep)
{
	struct stack_reader *reader = &stacks->session->stacks;
	const struct snapshot *snapshot = &sample->snapshot;
	stack_reader_walk(reader, snapshot, WALK_NATIVE_BETWEEN);
	if (reader->walk.end == WALK_BROKEN && snapshot->stack_bytes)
		walk_again(stacks, snapshot, java_thread);
	if (goes_to_sleep)
		stack_reader_keep_carrier(reader, is_in_own_system_call(reader));

	struct perf_stack stack = {
		stack_reader_stack(reader, snapshot->stack_bytes ? "not walked" : "not read"),
		TABLE_NONE};
	for (size_t i = sample->kernel_frame_count; i--;) {
		struct kernel_node node = {sample->kernel_frames[i], stack.kernel, 0};
		uint32_t row = table_intern(&stacks->nodes, &node);
		if (row == TABLE_NONE) {
			stacks->session->model->stacks.overflow++;
			break;
		}
		stack.kernel = row;
	}
	return stack;
}

bool perf_stacks_prepare(struct perf_stacks *stacks, int64_t until_ns)
{
	return !stacks->nodes.count || stacks->omits_kernel ||
	       kernel_symbols_load(&stacks->symbols, until_ns);
}

void perf_stacks_give_up_symbols(struct perf_stacks *stacks)
{
	stacks->omits_kernel = !stacks->symbols.is_loaded;
}

stack_id perf_stacks_resolve(struct perf_stacks *stacks, struct perf_stack stack)
{
	struct model *model = stacks->session->model;
	if (stacks->omits_kernel)
		return stack.user;
	frame_id frames[PERF_MAX_KERNEL_FRAMES];
	size_t count = 0;
	for (struct kernel_node *node = table_row(&stacks->nodes, stack.kernel); node;
	     node = table_row(&stacks->nodes, node->parent)) {
		if (!node->frame)
			node->frame = kernel_symbols_frame(&stacks->symbols, node->address, model);

		/* A run of functions without names is one frame. */
		if (!count || frames[count - 1] != node->frame ||
		    model_frame(model, node->frame)->name)
			frames[count++] = node->frame;
	}
	return count ? model_intern_stack(model, stack.user, frames, count) : stack.user;
}

#include "analysis/threads/dump_graph.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/thresholds.h"
#include "core/saturating.h"
#include "core/text.h"

struct entry {
	uint64_t key;
	uint32_t node;
};

static struct table index_of_nodes(void)
{
	return table_of(sizeof(struct entry), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS);
}

static uint32_t node_at(const struct table *index, uint64_t key)
{
	const struct entry *entry = table_row(index, table_find(index, &key));
	return entry ? entry->node : TABLE_NONE;
}

/* HotSpot's native methods have a suffix on some releases, as in "wait0". */
static bool is_in_method(const struct model *model, stack_id stack, const char *class,
			 const char *prefix)
{
	const struct frame *frame = model_frame(model, model_stack(model, stack)->frame);
	return strcmp(model_text(model, frame->class_name), class) == 0 &&
	       text_starts_with(model_text(model, frame->name), prefix);
}

static bool is_in_object_wait(const struct model *model, stack_id stack)
{
	return is_in_method(model, stack, "java.lang.Object", "wait");
}

/* A dump lists as locked the monitor that a thread is waiting on, or is about to get. */
static uint64_t find_unheld(const struct model *model, const struct dump_thread *thread)
{
	uint64_t innermost = 0;
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(model, thread, i);
		if (lock->object && (lock->kind == LOCK_WAITING_ON || lock->kind == LOCK_ENTERING ||
				     lock->kind == LOCK_REENTERING))
			return lock->object;
		if (!innermost && lock->kind == LOCK_HELD)
			innermost = lock->object;
	}
	return is_in_object_wait(model, thread->stack) ? innermost : 0;
}

static void index_locks(const struct dump_graph *graph, const struct model *model,
			struct table *index)
{
	for (uint32_t n = 0; n < graph->count; n++) {
		const struct dump_thread *thread = graph->nodes[n].thread;
		uint64_t unheld = find_unheld(model, thread);
		for (uint32_t i = 0; i < thread->lock_count; i++) {
			const struct dump_lock *lock = model_dump_lock(model, thread, i);
			if (lock->kind == LOCK_SYNCHRONIZER ||
			    (lock->kind == LOCK_HELD && lock->object != unheld))
				table_intern(index, &(struct entry){lock->object, n});
		}
	}
}

static void index_initialisers(const struct dump_graph *graph, const struct model *model,
			       struct table *index)
{
	for (uint32_t n = 0; n < graph->count; n++) {
		for (stack_id stack = graph->nodes[n].stack; stack;
		     stack = model_stack(model, stack)->parent) {
			const struct frame *frame =
				model_frame(model, model_stack(model, stack)->frame);
			if (strcmp(model_text(model, frame->name), "<clinit>") == 0)
				table_intern(index, &(struct entry){frame->class_name, n});
		}
	}
}

static struct dump_node read_node(const struct model *model, const struct dump_thread *thread)
{
	struct dump_node node = {
		thread, thread->mounted_stack ? thread->mounted_stack : thread->stack,
		thread->mounted_stack ? STATE_UNKNOWN : thread->state, .holder = TABLE_NONE};
	const struct dump_lock *awaited = model_awaited_lock(model, thread);

	/* JDK 11 says "waiting to re-lock" of every thread in Object.wait, notified or not. */
	if (awaited && awaited->kind == LOCK_REENTERING && thread->state != STATE_BLOCKED)
		awaited = NULL;
	if (awaited) {
		node.awaits = awaited->kind == LOCK_PARKED_ON ? AWAITS_LOCK : AWAITS_MONITOR;
		node.subject = awaited->class_name;
	}
	for (uint32_t i = 0; !awaited && i < thread->lock_count; i++) {
		if (model_dump_lock(model, thread, i)->kind == LOCK_CLASS_INIT) {
			node.awaits = AWAITS_CLASS;
			node.subject = model_dump_lock(model, thread, i)->class_name;
		}
	}

	/* JDK 5 gives no states; and HotSpot calls a thread that waits for a class RUNNABLE. */
	const char *status = model_text(model, thread->status);
	if (node.awaits == AWAITS_MONITOR || (!node.state && strstr(status, "monitor entry")))
		node.state = STATE_BLOCKED;
	else if (!node.awaits && node.state == STATE_RUNNABLE && strstr(status, "Object.wait") &&
		 !is_in_object_wait(model, node.stack))
		node.awaits = AWAITS_CLASS;
	if (node.awaits == AWAITS_CLASS)
		node.state = STATE_NATIVE_WAIT;
	return node;
}

static void add_edges_from_dump(struct dump_graph *graph, const struct model *model)
{
	AUTO_TABLE struct table locks = index_of_nodes();
	AUTO_TABLE struct table classes = index_of_nodes();
	bool knows_classes = false;
	index_locks(graph, model, &locks);
	for (uint32_t n = 0; n < graph->count; n++) {
		struct dump_node *node = &graph->nodes[n];
		if (node->awaits == AWAITS_CLASS && !knows_classes)
			index_initialisers(graph, model, &classes);
		knows_classes |= node->awaits == AWAITS_CLASS;
		if (node->awaits == AWAITS_CLASS)
			node->holder = node_at(&classes, node->subject);
		else if (node->awaits)
			node->holder =
				node_at(&locks, model_awaited_lock(model, node->thread)->object);
	}
	for (uint32_t i = 0; i < graph->dump->wait_count; i++) {
		const struct dump_wait *wait = model_dump_wait(model, graph->dump, i);
		if (wait->waiter >= graph->count || wait->holder >= graph->count)
			continue;
		struct dump_node *node = &graph->nodes[wait->waiter];
		node->holder = wait->holder;
		node->awaits = wait->kind == WAIT_SYNCHRONIZER ? AWAITS_LOCK : AWAITS_MONITOR;
		node->subject = node->subject ? node->subject : wait->class_name;
	}
}

/* A thread that waits for an exclusive lock does not hold it, whatever a later sample says. */
static bool await_one_exclusive_lock(const struct model *model, const struct dump_node *a,
				     const struct dump_node *b)
{
	const struct dump_lock *first = model_awaited_lock(model, a->thread);
	const struct dump_lock *second = model_awaited_lock(model, b->thread);
	return first && second && (a == b || (first->object && first->object == second->object)) &&
	       (a->awaits == AWAITS_MONITOR ||
		text_starts_with(model_text(model, first->class_name),
				 "java.util.concurrent.locks.ReentrantLock$"));
}

/*
 * Whether the dump shows a wait that can have a holder. If it shows the thread asleep, running or
 * waiting for a notification, then a sample of it as a waiter is from another moment.
 */
static bool may_have_holder(const struct model *model, const struct dump_node *node)
{
	if (node->state == STATE_RUNNABLE)
		return false;
	if (node->awaits || node->state == STATE_BLOCKED)
		return true;
	for (stack_id stack = node->stack; stack; stack = model_stack(model, stack)->parent)
		if (is_in_method(model, stack, "java.lang.Thread", "join") ||
		    is_in_method(model, stack, "java.util.concurrent.locks.LockSupport", "park"))
			return true;
	return false;
}

static int64_t end_of(const struct sample *sample)
{
	return saturating_add(sample->time_ns, sample->span_ns);
}

static int64_t last_round_ns(const struct model *model)
{
	int64_t last_ns = 0;
	for (uint32_t i = 0; i < model->samples.count; i++)
		if (model_sample(model, i)->profile == PROFILE_HOLDER)
			last_ns = MAX(last_ns, end_of(model_sample(model, i)));
	return last_ns;
}

/* A sample covers all the time since the previous round, so a long one may be a single read. */
static void add_edges_from_samples(struct dump_graph *graph, const struct model *model)
{
	AUTO_TABLE struct table tids = index_of_nodes();
	for (uint32_t n = 0; n < graph->count; n++)
		table_intern(&tids,
			     &(struct entry){
				     model_thread(model, graph->nodes[n].thread->thread)->tid, n});

	int64_t time_ns = graph->dump->time_ns, last_ns = last_round_ns(model);
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (sample->profile != PROFILE_HOLDER || !sample->waiter ||
		    sample->time_ns > time_ns || time_ns - sample->time_ns > sample->span_ns)
			continue;
		uint32_t waiter = node_at(&tids, sample->waiter);
		uint32_t holder = node_at(&tids, model_thread(model, sample->thread)->tid);
		if (waiter == TABLE_NONE || holder == TABLE_NONE)
			continue;
		struct dump_node *node = &graph->nodes[waiter];
		if (node->holder == TABLE_NONE && may_have_holder(model, node) &&
		    (!node->subject || node->subject == sample->subject) &&
		    !await_one_exclusive_lock(model, node, &graph->nodes[holder])) {
			node->holder = holder;
			node->awaits = node->awaits ? node->awaits : AWAITS_LOCK;
			node->subject = sample->subject;
			node->is_sampled = true;
		}
		if (node->holder != holder || sample->count < 2)
			continue;
		node->is_read_twice = true;
		node->is_steady |= sample->span_ns >= STEADY_HOLDER_NS && end_of(sample) == last_ns;
	}
}

int dump_graph_init(struct dump_graph *graph, const struct model *model, const struct dump *dump,
		    struct error *err)
{
	*graph = (struct dump_graph){dump,
				     calloc((size_t)dump->thread_count + 1, sizeof *graph->nodes),
				     dump->thread_count};
	if (!graph->nodes)
		return error_no_memory(err);
	for (uint32_t n = 0; n < graph->count; n++)
		graph->nodes[n] = read_node(model, model_dump_thread(model, dump, n));
	add_edges_from_dump(graph, model);
	if (model->profiles[PROFILE_HOLDER].taken)
		add_edges_from_samples(graph, model);
	return 0;
}

void dump_graph_deinit(struct dump_graph *graph)
{
	free(graph->nodes);
	graph->nodes = NULL;
}

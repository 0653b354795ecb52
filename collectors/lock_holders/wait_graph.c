#include "collectors/lock_holders/wait_graph.h"

#include "core/cycles.h"

void wait_graph_init(struct wait_graph *graph)
{
	*graph = (struct wait_graph){
		.threads = table_of(sizeof(struct vm_thread), 0, JAVA_THREADS_MAX),
		.nodes = table_of(sizeof(struct wait_node), sizeof(uint64_t), JAVA_THREADS_MAX),
		.active = table_of(sizeof(struct listed_thread), 0, JAVA_THREADS_MAX),
	};
}

void wait_graph_deinit(struct wait_graph *graph)
{
	table_deinit(&graph->threads);
	table_deinit(&graph->nodes);
	table_deinit(&graph->active);
}

struct wait_node *wait_graph_node(const struct wait_graph *graph, uint64_t address)
{
	return table_row(&graph->nodes, table_find(&graph->nodes, &address));
}

static void add_node(struct wait_graph *graph, struct thread_reader *reader,
		     const struct listed_thread *listed)
{
	struct vm_thread thread;
	if (graph->nodes.count != graph->threads.count || wait_graph_node(graph, listed->address) ||
	    !vm_thread_read(&reader->objects, listed->address, &thread))
		return;
	struct wait_node node = {listed->address, table_append(&graph->threads, &thread),
				 listed->tid, .awaited = {0}};
	if (node.index != TABLE_NONE)
		table_intern(&graph->nodes, &node);
}

/* Returns whether a holder may be missing from `listed`. */
static bool read_threads(struct wait_graph *graph, struct thread_reader *reader,
			 const struct table *listed)
{
	table_deinit(&graph->threads);
	table_deinit(&graph->nodes);
	memory_cache_begin(&reader->target->memory);
	for (uint32_t i = 0; i < listed->count; i++)
		add_node(graph, reader, table_row(listed, i));

	bool is_missing = false;
	struct wait_node *node;
	for (uint32_t i = 0; (node = table_row(&graph->nodes, i)); i++) {
		node->awaited = waits_find(&reader->objects, &graph->threads,
					   table_row(&graph->threads, i));
		is_missing |= (node->awaited.kind == AWAITED_MONITOR || node->awaited.holder) &&
			      !wait_graph_node(graph, node->awaited.holder);
	}
	memory_cache_end(&reader->target->memory);
	return is_missing;
}

/* A waiter's holder can change while it sleeps, and a holder may sleep too. */
static void keep_waiters_and_holders(const struct wait_graph *graph, struct active_threads *active)
{
	const struct wait_node *node;
	for (uint32_t i = 0; (node = table_row(&graph->nodes, i)); i++) {
		const struct wait_node *holder = wait_graph_node(graph, node->awaited.holder);
		if (node->awaited.kind != AWAITED_NOTHING)
			active_threads_add(active, node->tid);
		if (holder)
			active_threads_add(active, holder->tid);
	}
}

/* The agent reports threads late, and the JVM unlists them late, so a change counts twice. */
static bool has_new_list(struct wait_graph *graph, const struct active_threads *active)
{
	bool had_changed = graph->had_changed;
	graph->had_changed = graph->thread_list_generation != active->thread_list_generation;
	graph->thread_list_generation = active->thread_list_generation;
	return had_changed || graph->had_changed;
}

static void select_active(struct wait_graph *graph, const struct table *listed,
			  const struct table *tids)
{
	table_deinit(&graph->active);
	const struct listed_thread *thread;
	for (uint32_t i = 0; (thread = table_row(listed, i)); i++)
		if (table_find(tids, &thread->tid) != TABLE_NONE)
			table_append(&graph->active, thread);
	graph->picked_from = tids->count;
}

void wait_graph_read(struct wait_graph *graph, struct capture_session *session, int64_t time_ns)
{
	struct thread_reader *reader = &session->reader;
	const struct table *tids = active_threads_at(&session->active, time_ns);
	bool needs_all = has_new_list(graph, &session->active) || !tids || !graph->has_baseline;
	if (needs_all)
		thread_reader_refresh(reader);
	else
		stack_reader_refresh(reader->stacks);
	if (tids && (needs_all || tids->count != graph->picked_from))
		select_active(graph, &reader->java_threads, tids);
	if (needs_all || read_threads(graph, reader, &graph->active))
		read_threads(graph, reader, &reader->java_threads);
	graph->has_baseline = tids != NULL;
	keep_waiters_and_holders(graph, &session->active);
}

bool wait_graph_waits_for_lock(const struct wait_node *node)
{
	return node->awaited.kind == AWAITED_MONITOR || node->awaited.kind == AWAITED_LOCK;
}

static uint32_t blocker_of(const struct wait_graph *graph, const struct wait_node *node)
{
	return wait_graph_waits_for_lock(node) && node->awaited.holder != node->address
		       ? table_find(&graph->nodes, &node->awaited.holder)
		       : TABLE_NONE;
}

bool wait_graph_has_deadlock(const struct wait_graph *graph)
{
	uint32_t count = graph->nodes.count;
	AUTO_FREE uint32_t *blockers = calloc((size_t)count + 1, sizeof *blockers);
	AUTO_FREE uint32_t *ends = calloc((size_t)count + 1, sizeof *ends);
	if (!blockers || !ends)
		return false;
	for (uint32_t i = 0; i < count; i++)
		blockers[i] = blocker_of(graph, table_row(&graph->nodes, i));
	return cycles_find(blockers, count, ends);
}

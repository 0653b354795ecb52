#include "hotspot/thread_containers.h"

#include "core/clock.h"
#include "hotspot/klass.h"
#include "hotspot/vm_threads.h"

#define SETS_MAX (1U << 20)
#define BUCKET_MAX_NODES 4096
#define SCOPES_MAX 1024
#define FORWARDINGS_MAX 4
#define DONE UINT32_MAX

/* A concurrent collector can move an object and reuse its memory without another pause. */
#define STALE_AFTER_NS (100 * NS_PER_MS)

/* The hashes of ConcurrentHashMap's special nodes. */
#define HASH_FORWARDING (-1)
#define HASH_TREE (-2)

/* Identifies a set without its address, which a garbage collection can change. */
struct set_id {
	enum {
		SET_ROOT,
		SET_REGISTRY, /* holds weak references to containers; the others hold threads */
		SET_REGISTERED,
		SET_SCOPE,
		SET_PLATFORM /* HotSpot's list of platform threads, not a set in the heap */
	} kind;
	uint32_t ordinal; /* among its owner's scopes, or in its bucket of the registry */
	uint64_t owner;	  /* the owner's thread id, or the hash in the registry */
};

struct set_progress {
	struct set_id set;
	uint32_t next; /* bucket */
};

struct search {
	struct thread_containers *containers;
	struct objects *objects;
	struct set_id set;
	unsigned nesting;
};

bool thread_containers_init(struct thread_containers *containers, struct objects *objects,
			    const struct table *platform_threads)
{
	const struct hotspot *vm = objects->vm;
	memory_cache_begin(vm->memory);
	*containers = (struct thread_containers){
		.objects = objects,
		.platform_threads = platform_threads,
		.virtual_class =
			klass_find_boot_class(&vm->layout, vm->memory, "java/lang/VirtualThread"),
		.registry_class = klass_find_boot_class(&vm->layout, vm->memory,
							"jdk/internal/vm/ThreadContainers"),
		.root_class = klass_find_boot_class(
			&vm->layout, vm->memory,
			"jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer"),
		.saved_progress =
			table_of(sizeof(struct set_progress), sizeof(struct set_id), SETS_MAX),
	};
	memory_cache_end(vm->memory);
	return objects_has_field(objects, containers->virtual_class, "cont") &&
	       (!containers->registry_class ||
		objects_has_field(objects, containers->registry_class, "CONTAINER_REGISTRY")) &&
	       (!containers->root_class ||
		objects_has_field(objects, containers->root_class, "VTHREADS"));
}

void thread_containers_deinit(struct thread_containers *containers)
{
	table_deinit(&containers->saved_progress);
}

void thread_containers_restart(struct thread_containers *containers)
{
	table_deinit(&containers->saved_progress);
}

bool thread_containers_addresses_valid(const struct thread_containers *containers)
{
	return objects_gc_epoch(containers->objects) == containers->gc_epoch &&
	       clock_monotonic_ns() < containers->until_ns + STALE_AFTER_NS;
}

/* Each function below that takes part in the search returns false to end the slice. */
static bool skip_unreadable(const struct search *search)
{
	struct thread_containers *containers = search->containers;
	bool skips = containers->skips_unreadable && thread_containers_addresses_valid(containers);
	containers->skipped += skips;
	return skips;
}

static uint32_t next_bucket(const struct search *search)
{
	const struct table *saved_progress = &search->containers->saved_progress;
	const struct set_progress *saved =
		table_row(saved_progress, table_find(saved_progress, &search->set));
	return saved ? saved->next : 0;
}

static bool save_progress(const struct search *search, uint32_t next)
{
	struct thread_containers *containers = search->containers;
	if (!thread_containers_addresses_valid(containers))
		return false;
	struct table *saved_progress = &containers->saved_progress;
	struct set_progress *saved =
		table_row(saved_progress,
			  table_intern(saved_progress, &(struct set_progress){search->set, 0}));
	if (saved && next > saved->next) {
		saved->next = next;
		containers->progress++;
	}
	return clock_monotonic_ns() < containers->until_ns;
}

static bool has_field(const struct search *search, uint64_t object, const char *field)
{
	return objects_has_field(search->objects, objects_class(search->objects, object), field);
}

/* A thread's scopes contain more threads. THREAD_CONTAINERS_MAX_NESTING limits the recursion. */
/* NOLINTBEGIN(misc-no-recursion) */
static bool search_set(const struct search *search, uint64_t key_set);

static bool search_container(const struct search *outer, struct set_id set, uint64_t container)
{
	struct objects *objects = outer->objects;
	struct search search = {outer->containers, objects, set, outer->nesting + 1};
	if (search.nesting > THREAD_CONTAINERS_MAX_NESTING) {
		outer->containers->skipped++;
		return true;
	}
	uint64_t flock = objects_follow_field(objects, container, "flock");
	uint64_t key_set = objects_follow_field(objects, flock ? flock : container, "threads");
	return search_set(&search,
			  key_set ? key_set
				  : objects_follow_field(objects, container, "virtualThreads"));
}

/* A StructuredTaskScope can be reached only from the thread that opened it. */
static bool search_scopes(const struct search *search, uint64_t thread)
{
	struct objects *objects = search->objects;
	uint64_t scope = objects_reference_field(objects, thread, objects->thread_class,
						 "headStackableScopes");
	for (uint32_t i = 0; scope && i < SCOPES_MAX; i++) {
		struct set_id set = {SET_SCOPE, i, thread_object_java_id(objects, thread)};
		if (has_field(search, scope, "flock") && !search_container(search, set, scope))
			return false;
		scope = objects_follow_field(objects, scope, "previous");
	}
	return true;
}

static bool search_key(const struct search *search, uint64_t key, uint32_t hash, uint32_t ordinal)
{
	struct thread_containers *containers = search->containers;
	if (search->set.kind == SET_REGISTRY) {
		uint64_t container = objects_follow_field(search->objects, key, "referent");
		if (!has_field(search, key, "referent") ||
		    (container && !has_field(search, container, "previous")))
			return skip_unreadable(search);
		return search_container(search, (struct set_id){SET_REGISTERED, ordinal, hash},
					container);
	}
	uint64_t class = objects_class(search->objects, key);
	if (class != containers->virtual_class)
		return objects_has_field(search->objects, class, "eetop") ||
		       skip_unreadable(search);
	return containers->visit(containers->context, key) && search_scopes(search, key);
}

static bool search_bucket(const struct search *search, uint64_t node, uint32_t index,
			  unsigned forwardings);

/* During a resize, a ForwardingNode leads to the bucket's two halves in the new table. */
static bool search_halves(const struct search *search, uint64_t table, uint32_t index,
			  unsigned forwardings)
{
	uint32_t halves[] = {index, index + objects_array_length(search->objects, table) / 2};
	for (size_t i = 0; i < COUNT_OF(halves); i++) {
		uint64_t nodes[OBJECT_ELEMENTS_AT_ONCE];
		if (forwardings == FORWARDINGS_MAX ||
		    !objects_array_elements(search->objects, table, halves[i], nodes))
			return skip_unreadable(search);
		if (!search_bucket(search, nodes[0], halves[i], forwardings + 1))
			return false;
	}
	return true;
}

static bool search_bucket(const struct search *search, uint64_t node, uint32_t index,
			  unsigned forwardings)
{
	struct objects *objects = search->objects;
	for (uint32_t i = 0; node; i++) {
		uint64_t class = objects_class(objects, node);
		int32_t hash = (int32_t)objects_number_field(objects, node, class, "hash", 4);
		uint64_t key = objects_reference_field(objects, node, class, "key");
		uint64_t next = objects_reference_field(objects, node, class,
							hash == HASH_TREE ? "first" : "next");
		if (i == BUCKET_MAX_NODES || !objects_has_field(objects, class, "val"))
			return skip_unreadable(search);
		if (hash == HASH_FORWARDING)
			return search_halves(search,
					     objects_follow_field(objects, node, "nextTable"),
					     index, forwardings);
		if (hash >= 0 && !search_key(search, key, (uint32_t)hash, i))
			return false;
		node = next;
	}
	return true;
}

/* No node is missed if the table doubles between slices, as nodes only move to higher buckets. */
static bool search_set(const struct search *search, uint64_t key_set)
{
	struct objects *objects = search->objects;
	uint32_t next = key_set ? next_bucket(search) : DONE;
	if (next == DONE)
		return true;
	uint64_t map = objects_follow_field(objects, key_set, "map");
	uint64_t table = objects_follow_field(objects, map, "table");
	if (!has_field(search, map, "table"))
		return skip_unreadable(search);
	for (uint32_t length = table ? objects_array_length(objects, table) : 0; next < length;) {
		uint64_t nodes[OBJECT_ELEMENTS_AT_ONCE];
		uint32_t count = objects_array_elements(objects, table, next, nodes), done = 0;
		if (!count && !skip_unreadable(search))
			return false;
		while (done < count && search_bucket(search, nodes[done], next + done, 0))
			done++;
		next = count ? next + done : length;
		if (!save_progress(search, next) || done < count)
			return false;
	}
	return save_progress(search, DONE);
}
/* NOLINTEND(misc-no-recursion) */

static bool search_static(struct search *search, uint64_t class, const char *field)
{
	struct objects *objects = search->objects;
	return search_set(search, objects_reference_field(objects, objects_mirror(objects, class),
							  class, field));
}

static bool search_platform_threads(const struct search *search)
{
	const struct listed_thread *listed;
	for (uint32_t i = next_bucket(search);
	     (listed = table_row(search->containers->platform_threads, i)); i++) {
		struct vm_thread thread;
		if (vm_thread_read(search->objects, listed->address, &thread) &&
		    !search_scopes(search, thread.object))
			return false;
		if (!save_progress(search, i + 1))
			return false;
	}
	return true;
}

bool thread_containers_scan(struct thread_containers *containers, int64_t until_ns,
			    bool skips_unreadable)
{
	struct objects *objects = containers->objects;
	containers->until_ns = until_ns;
	containers->skips_unreadable = skips_unreadable;
	containers->gc_epoch = objects_gc_epoch(containers->objects);
	struct search root = {containers, objects, {.kind = SET_ROOT}, 0};
	struct search registry = {containers, objects, {.kind = SET_REGISTRY}, 0};
	struct search platform = {containers, objects, {.kind = SET_PLATFORM}, 0};
	memory_cache_begin(objects->vm->memory);
	bool is_complete =
		containers->gc_epoch != GC_EPOCH_IN_PAUSE &&
		search_static(&root, containers->root_class, "VTHREADS") &&
		search_static(&registry, containers->registry_class, "CONTAINER_REGISTRY") &&
		search_platform_threads(&platform) && thread_containers_addresses_valid(containers);
	memory_cache_end(objects->vm->memory);
	return is_complete;
}

#include "hotspot/thread_containers.h"

#include "core/clock.h"
#include "hotspot/metadata.h"
#include "hotspot/vm_threads.h"

#define SETS_MAX (1U << 20)
#define BUCKET_MAX_NODES 4096
#define SCOPES_MAX 1024
#define FORWARDINGS_MAX 4
#define DONE UINT32_MAX

/* A concurrent collector can move an object and use its place again without another pause. */
#define STALE_AFTER_NS (100 * NS_PER_MS)

/* The hashes of ConcurrentHashMap's special nodes. */
#define HASH_FORWARDING (-1)
#define HASH_TREE (-2)

/* What tells one set from another, wherever it is moved to. */
struct set {
	enum {
		SET_ROOT,
		SET_REGISTRY, /* of weak references to containers; the others are of threads */
		SET_REGISTERED,
		SET_SCOPE,
		SET_PLATFORM /* no set in the heap, but HotSpot's list */
	} kind;
	uint32_t ordinal; /* among its owner's scopes, or in its bucket of the registry */
	uint64_t owner;	  /* that thread's id, or the hash in the registry */
};

struct place {
	struct set set;
	uint32_t next; /* bucket */
};

struct search {
	struct containers *containers;
	struct objects *objects;
	struct set set;
	unsigned nesting;
};

bool containers_init(struct containers *containers, struct objects *objects,
		     const struct table *platform_threads)
{
	const struct hotspot *vm = objects->vm;
	uint64_t neighbour = objects->thread_class;
	memory_begin_pass(vm->memory);
	*containers = (struct containers){
		.objects = objects,
		.platform_threads = platform_threads,
		.virtual_class = metadata_find_class(vm, neighbour, "java/lang/VirtualThread"),
		.registry_class =
			metadata_find_class(vm, neighbour, "jdk/internal/vm/ThreadContainers"),
		.root_class = metadata_find_class(
			vm, neighbour,
			"jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer"),
		.places = table_of(sizeof(struct place), sizeof(struct set), SETS_MAX),
	};
	memory_end_pass(vm->memory);
	return objects_has_field(objects, containers->virtual_class, "cont") &&
	       (!containers->registry_class ||
		objects_has_field(objects, containers->registry_class, "CONTAINER_REGISTRY")) &&
	       (!containers->root_class ||
		objects_has_field(objects, containers->root_class, "VTHREADS"));
}

void containers_deinit(struct containers *containers)
{
	table_deinit(&containers->places);
}

void containers_rewind(struct containers *containers)
{
	table_deinit(&containers->places);
}

bool containers_are_fresh(const struct containers *containers)
{
	return objects_heap_age(containers->objects) == containers->heap_age &&
	       clock_monotonic_ns() < containers->until_ns + STALE_AFTER_NS;
}

/* Every function from here on returns false to end the turn. */
static bool pass_over(const struct search *search)
{
	struct containers *containers = search->containers;
	bool passes = containers->is_lenient && containers_are_fresh(containers);
	containers->missed += passes;
	return passes;
}

static uint32_t place_in(const struct search *search)
{
	const struct table *places = &search->containers->places;
	const struct place *place = table_row(places, table_find(places, &search->set));
	return place ? place->next : 0;
}

static bool move_on(const struct search *search, uint32_t next)
{
	struct containers *containers = search->containers;
	if (!containers_are_fresh(containers))
		return false;
	struct table *places = &containers->places;
	struct place *place =
		table_row(places, table_intern(places, &(struct place){search->set, 0}));
	if (place && next > place->next) {
		place->next = next;
		containers->steps++;
	}
	return clock_monotonic_ns() < containers->until_ns;
}

static bool has_field(const struct search *search, uint64_t object, const char *field)
{
	return objects_has_field(search->objects, objects_class(search->objects, object), field);
}

/* NOLINTBEGIN(misc-no-recursion): a thread's scopes have threads; CONTAINERS_MAX_NESTING ends it */
static bool search_set(const struct search *search, uint64_t view);

static bool search_container(const struct search *outer, struct set set, uint64_t container)
{
	struct objects *objects = outer->objects;
	struct search search = {outer->containers, objects, set, outer->nesting + 1};
	if (search.nesting > CONTAINERS_MAX_NESTING) {
		outer->containers->missed++;
		return true;
	}
	uint64_t flock = objects_follow(objects, container, "flock");
	uint64_t view = objects_follow(objects, flock ? flock : container, "threads");
	return search_set(&search,
			  view ? view : objects_follow(objects, container, "virtualThreads"));
}

/* A StructuredTaskScope is known only to the thread that has opened it. */
static bool search_scopes(const struct search *search, uint64_t thread)
{
	struct objects *objects = search->objects;
	uint64_t scope =
		objects_reference(objects, thread, objects->thread_class, "headStackableScopes");
	for (uint32_t i = 0; scope && i < SCOPES_MAX; i++) {
		struct set set = {SET_SCOPE, i, threads_java_id(objects, thread)};
		if (has_field(search, scope, "flock") && !search_container(search, set, scope))
			return false;
		scope = objects_follow(objects, scope, "previous");
	}
	return true;
}

static bool search_key(const struct search *search, uint64_t key, uint32_t hash, uint32_t ordinal)
{
	struct containers *containers = search->containers;
	if (search->set.kind == SET_REGISTRY) {
		uint64_t container = objects_follow(search->objects, key, "referent");
		if (!has_field(search, key, "referent") ||
		    (container && !has_field(search, container, "previous")))
			return pass_over(search);
		return search_container(search, (struct set){SET_REGISTERED, ordinal, hash},
					container);
	}
	uint64_t class = objects_class(search->objects, key);
	if (class != containers->virtual_class)
		return objects_has_field(search->objects, class, "eetop") || pass_over(search);
	return containers->visit(containers->context, key) && search_scopes(search, key);
}

static bool search_bucket(const struct search *search, uint64_t node, uint32_t index,
			  unsigned forwardings);

/* While a table grows, a bucket that has been split leads to its two halves in the new one. */
static bool search_halves(const struct search *search, uint64_t table, uint32_t index,
			  unsigned forwardings)
{
	uint32_t halves[] = {index, index + objects_length(search->objects, table) / 2};
	for (size_t i = 0; i < COUNT_OF(halves); i++) {
		uint64_t nodes[OBJECT_ELEMENTS_AT_ONCE];
		if (forwardings == FORWARDINGS_MAX ||
		    !objects_elements(search->objects, table, halves[i], nodes))
			return pass_over(search);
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
		int32_t hash = (int32_t)objects_number(objects, node, class, "hash", 4);
		uint64_t key = objects_reference(objects, node, class, "key");
		uint64_t next = objects_reference(objects, node, class,
						  hash == HASH_TREE ? "first" : "next");
		if (i == BUCKET_MAX_NODES || !objects_has_field(objects, class, "val"))
			return pass_over(search);
		if (hash == HASH_FORWARDING)
			return search_halves(search, objects_follow(objects, node, "nextTable"),
					     index, forwardings);
		if (hash >= 0 && !search_key(search, key, (uint32_t)hash, i))
			return false;
		node = next;
	}
	return true;
}

/* A table that doubles between turns loses us nothing: a bucket's nodes only move up. */
static bool search_set(const struct search *search, uint64_t view)
{
	struct objects *objects = search->objects;
	uint32_t next = view ? place_in(search) : DONE;
	if (next == DONE)
		return true;
	uint64_t map = objects_follow(objects, view, "map");
	uint64_t table = objects_follow(objects, map, "table");
	if (!has_field(search, map, "table"))
		return pass_over(search);
	for (uint32_t length = table ? objects_length(objects, table) : 0; next < length;) {
		uint64_t nodes[OBJECT_ELEMENTS_AT_ONCE];
		uint32_t count = objects_elements(objects, table, next, nodes), done = 0;
		if (!count && !pass_over(search))
			return false;
		while (done < count && search_bucket(search, nodes[done], next + done, 0))
			done++;
		next = count ? next + done : length;
		if (!move_on(search, next) || done < count)
			return false;
	}
	return move_on(search, DONE);
}
/* NOLINTEND(misc-no-recursion) */

static bool search_static(struct search *search, uint64_t class, const char *field)
{
	struct objects *objects = search->objects;
	return search_set(
		search, objects_reference(objects, objects_statics(objects, class), class, field));
}

static bool search_platform_threads(const struct search *search)
{
	const struct listed_thread *listed;
	for (uint32_t i = place_in(search);
	     (listed = table_row(search->containers->platform_threads, i)); i++) {
		struct vm_thread thread;
		if (threads_read(search->objects, listed->address, &thread) &&
		    !search_scopes(search, thread.object))
			return false;
		if (!move_on(search, i + 1))
			return false;
	}
	return true;
}

bool containers_take_turn(struct containers *containers, int64_t until_ns, bool is_lenient)
{
	struct objects *objects = containers->objects;
	containers->until_ns = until_ns;
	containers->is_lenient = is_lenient;
	containers->heap_age = objects_heap_age(containers->objects);
	struct search root = {containers, objects, {.kind = SET_ROOT}, 0};
	struct search registry = {containers, objects, {.kind = SET_REGISTRY}, 0};
	struct search platform = {containers, objects, {.kind = SET_PLATFORM}, 0};
	memory_begin_pass(objects->vm->memory);
	bool is_complete =
		containers->heap_age != HEAP_AGE_IN_PAUSE &&
		search_static(&root, containers->root_class, "VTHREADS") &&
		search_static(&registry, containers->registry_class, "CONTAINER_REGISTRY") &&
		search_platform_threads(&platform) && containers_are_fresh(containers);
	memory_end_pass(objects->vm->memory);
	return is_complete;
}

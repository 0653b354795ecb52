#include "collectors/memory/resident_reader.h"

#include <string.h>
#include <sys/param.h>

#define KIB 1024
#define LIMIT_MAX_BYTES (UINT64_C(1) << 50) /* HotSpot writes "no limit" as a huge number */

/* If another malloc replaces glibc's, the JVM's first megabytes are not in glibc's arenas. */
#define GLIBC_IN_USE_MIN_BYTES (256 << 10)

/* In one reading, of `jdiag memory` and of another capture. Each chunk takes a system call. */
#define MAX_FREE_CHUNKS 200000
#define PROFILE_MAX_FREE_CHUNKS 20000

void resident_reader_init(struct resident_reader *reader)
{
	*reader = (struct resident_reader){.pagemap.fd = -1, .direct = {.bytes = -1, .count = -1}};
}

void resident_reader_deinit(struct resident_reader *reader)
{
	fd_close(&reader->pagemap.fd);
	objects_deinit(&reader->objects);
	loader_scan_deinit(&reader->loaders);
	resident_scan_deinit(&reader->scan);
}

/* Returns the limit, or 0 if there is none. */
static uint64_t record_limit(struct capture_session *session, const char *flag, enum fact_id fact)
{
	struct target *target = &session->target;
	uint64_t bytes = memory_word(
		&target->memory, vmstructs_flag_address(&target->vmstructs, &target->memory, flag));
	if (!bytes || bytes >= LIMIT_MAX_BYTES)
		return 0;
	model_set_number(session->model, fact, (int64_t)bytes);
	return bytes;
}

static void open_vm(struct resident_reader *reader, struct capture_session *session)
{
	struct target *target = &session->target;
	reader->vm = session_readable_vm(session);
	if (!reader->vm)
		return;
	objects_init(&reader->objects, reader->vm);
	nmt_init(&reader->nmt, &target->libraries,
		 libraries_at(&target->libraries, target->jvm_library));
	reader->has_loaders = loader_scan_init(&reader->loaders, reader->vm);
	uint64_t heap_max_bytes = record_limit(session, "MaxHeapSize", FACT_HEAP_MAX);
	record_limit(session, "MaxMetaspaceSize", FACT_METASPACE_MAX);
	record_limit(session, "ReservedCodeCacheSize", FACT_CODE_CACHE_MAX);
	if (!record_limit(session, "MaxDirectMemorySize", FACT_DIRECT_MAX) && heap_max_bytes)
		model_set_number(session->model, FACT_DIRECT_MAX, (int64_t)heap_max_bytes);
	reader->allocator = NULL;
}

static void begin_reading(struct resident_reader *reader, struct capture_session *session)
{
	if (!reader->has_tried_pagemap)
		reader->pagemap.fd = target_open_proc(&session->target, "pagemap");
	reader->has_tried_pagemap = true;
	if (!reader->vm)
		open_vm(reader, session);

	/* While no class is loaded or unloaded, the last round of the loaders still holds. */
	const struct perfdata *counters = &session->target.perfdata;
	uint64_t class_events =
		(uint64_t)perfdata_number(counters, "java.cls.loadedClasses") +
		(uint64_t)perfdata_number(counters, "java.cls.sharedLoadedClasses") +
		(uint64_t)perfdata_number(counters, "java.cls.unloadedClasses");
	reader->scans_loaders =
		reader->has_loaders && ((int64_t)class_events <= 0 || reader->loaders.loaders < 0 ||
					class_events != reader->class_events);
	if (!reader->scans_loaders)
		return;
	reader->class_events = class_events;
	loader_scan_begin(&reader->loaders);
}

static const struct mapping *find_glibc_data(const struct resident_scan *scan)
{
	const struct mapping *data = resident_scan_find_file(scan, "libc.so.6", true);
	return data ? data : resident_scan_find_file(scan, "libc-2.", true);
}

static void add_known_regions(struct resident_reader *reader)
{
	const struct hotspot *vm = reader->vm;
	const struct vmstructs *vmstructs = vm->source.vmstructs;
	struct resident_scan *scan = &reader->scan;
	uint64_t reserved =
		reader->objects.heap + vmstructs_value(vmstructs, "CollectedHeap::_reserved");
	uint64_t start =
		memory_word(vm->memory, reserved + vmstructs_value(vmstructs, "MemRegion::_start"));
	uint64_t words = memory_word(
		vm->memory, reserved + vmstructs_value(vmstructs, "MemRegion::_word_size"));
	if (!scan->has_shared_heap)
		resident_scan_add_region(
			scan, (struct address_range){start, start + words * sizeof(uint64_t)},
			REGION_HEAP);
	for (size_t i = 0; i < vm->heap_count; i++)
		resident_scan_add_region(scan, vm->heaps[i].range, REGION_CODE);
	const uint64_t *block;
	for (uint32_t i = 0; (block = table_row(&reader->loaders.blocks, i)); i++)
		resident_scan_add_region(
			scan, (struct address_range){*block, *block + reader->loaders.block_bytes},
			REGION_METASPACE);

	const struct mapping *data = reader->glibc.main_arena ? NULL : find_glibc_data(scan);
	if (data)
		glibc_malloc_find(&reader->glibc, vm->memory,
				  (struct address_range){data->start, data->end});
	AUTO_TABLE struct table heaps = table_of(sizeof(struct address_range), 0, GLIBC_MAX_HEAPS);
	glibc_malloc_list_heaps(&reader->glibc, &heaps);
	const struct address_range *heap;
	for (uint32_t i = 0; (heap = table_row(&heaps, i)); i++)
		resident_scan_add_region(scan, *heap, REGION_ARENA);
}

/* By the counters. A collector with regions lets each generation have the whole heap. */
static uint64_t heap_max_bytes(const struct target *target)
{
	int64_t young =
		MAX(perfdata_number(&target->perfdata, "sun.gc.generation.0.maxCapacity"), 0);
	int64_t old = MAX(perfdata_number(&target->perfdata, "sun.gc.generation.1.maxCapacity"), 0);
	uint64_t bytes = (uint64_t)old + (young / KIB == old / KIB ? 0 : (uint64_t)young);
	return bytes < LIMIT_MAX_BYTES ? bytes - bytes % KIB : 0;
}

static void begin_pages(struct resident_reader *reader, struct capture_session *session)
{
	AUTO_BUFFER struct buffer maps = {0};
	target_read_proc(&session->target, "maps", &maps);
	resident_scan_init(&reader->scan, &maps, &reader->pagemap);
	if (reader->vm)
		add_known_regions(reader);
	else
		resident_scan_guess_regions(&reader->scan, heap_max_bytes(&session->target));
	resident_scan_start(&reader->scan, reader->glibc.main_arena ? reader->glibc.memory : NULL);
}

static const char *identify_allocator(const struct resident_scan *scan)
{
	static const char *const files[][2] = {{"libjemalloc", "jemalloc"},
					       {"libtcmalloc", "tcmalloc"},
					       {"libmimalloc", "mimalloc"},
					       {"ld-musl-", "musl"},
					       {"libc.musl-", "musl"}};

	/* tcmalloc takes its memory from brk, as glibc's main arena does. */
	bool has_tcmalloc = resident_scan_find_file(scan, "libtcmalloc", false);
	if (find_glibc_data(scan) && scan->bytes[REGION_ARENA] >= GLIBC_IN_USE_MIN_BYTES &&
	    (!has_tcmalloc || scan->has_arena_heaps))
		return "glibc";
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (resident_scan_find_file(scan, files[i][0], false))
			return files[i][1];
	return "";
}

static int64_t status_bytes(const struct buffer *status, const char *key)
{
	int64_t kib = proc_number(buffer_text(status), key);
	return kib < 0 || kib > (int64_t)(LIMIT_MAX_BYTES / KIB) ? -1 : kib * KIB;
}

/* Before Linux 4.5, status has only the total, and statm says how much of it is files. */
static void read_status(struct resident_reader *reader, struct capture_session *session)
{
	struct memory_measures *measures = &reader->measures;
	AUTO_BUFFER struct buffer status = {0};
	proc_read(session->target.proc_fd, "status", &status);
	measures->anonymous_bytes = status_bytes(&status, "RssAnon:");
	measures->file_bytes = MAX(status_bytes(&status, "RssFile:"), 0);
	measures->shared_bytes = MAX(status_bytes(&status, "RssShmem:"), 0);
	if (measures->anonymous_bytes < 0) {
		measures->anonymous_bytes = status_bytes(&status, "VmRSS:");
		measures->file_bytes = MIN(proc_resident_file_bytes(session->target.proc_fd),
					   MAX(measures->anonymous_bytes, 0));
		measures->anonymous_bytes -= measures->file_bytes;
	}
	if (measures->anonymous_bytes > 0)
		*(measures->has_shared_heap ? &measures->shared_bytes
					    : &measures->anonymous_bytes) +=
			MAX(status_bytes(&status, "HugetlbPages:"), 0);
	reader->swapped_bytes = status_bytes(&status, "VmSwap:");
}

/* No class means no buffer yet. After a failure, the last values stand in. */
static void read_direct_buffers(struct resident_reader *reader, struct capture_session *session)
{
	struct direct_buffers now = {0};
	uint64_t bits = reader->loaders.bits_class;
	if (!reader->has_loaders || (bits && !direct_buffers_read(&reader->objects, bits, &now)))
		return;
	reader->direct = now;
	if (now.limit_bytes)
		model_set_number(session->model, FACT_DIRECT_MAX, now.limit_bytes);
}

/* Takes what must be of the same moment as the pages. */
static void end_pages(struct resident_reader *reader, struct capture_session *session)
{
	const struct resident_scan *scan = &reader->scan;
	const struct perfdata *counters = &session->target.perfdata;
	const char *collector = model_fact_text(session->model, FACT_COLLECTOR);
	if (!reader->allocator)
		reader->allocator = identify_allocator(scan);
	read_direct_buffers(reader, session);
	perfdata_refresh(&session->target.perfdata);
	struct memory_measures *measures = &reader->measures;
	*measures = (struct memory_measures){
		.heap_mapped_bytes = (int64_t)scan->heap_mapped_bytes,
		.has_shared_heap = scan->has_shared_heap,
		.has_heap_aliases = scan->has_heap_aliases,
		.has_pagemap = reader->pagemap.fd >= 0,
		.finds_all_malloc = scan->memory && reader->pagemap.fd >= 0 &&
				    strcmp(reader->allocator, "glibc") == 0,
		.heap_committed_bytes = perfdata_sum(counters, "sun.gc.generation.?.capacity"),
		.metaspace_committed_bytes = perfdata_number(counters, "sun.gc.metaspace.capacity"),
		.direct_bytes = reader->direct.bytes,
		.has_mark_bitmap =
			strcmp(collector, "Serial") != 0 && strcmp(collector, "Epsilon") != 0,
		.nmt = nmt_read(&reader->nmt),
	};
	for (enum region_kind kind = 0; kind < REGION_KIND_COUNT; kind++)
		measures->regions[kind] = (int64_t)scan->bytes[kind];
	if (!scan->is_heap_measured || !measures->has_pagemap)
		measures->regions[REGION_HEAP] = -1;
	if (!reader->has_loaders || !measures->has_pagemap)
		measures->regions[REGION_METASPACE] = -1;
	if (!measures->has_pagemap)
		measures->heap_mapped_bytes = 0;
	read_status(reader, session);
	reader->free_chunks = (struct glibc_free_scan){
		.max_chunks = session->request->mode == CAPTURE_MEMORY ? MAX_FREE_CHUNKS
								       : PROFILE_MAX_FREE_CHUNKS};
}

static void record(struct resident_reader *reader, struct capture_session *session)
{
	struct memory_measures *measures = &reader->measures;
	measures->malloc_free_bytes = (int64_t)MIN(reader->free_chunks.resident_bytes,
						   (uint64_t)measures->regions[REGION_ARENA]);
	int64_t values[METRIC_COUNT], time_ns = session_time_ns(session);
	parts_split_resident(measures, values);
	parts_split_cgroup(measures, cgroup_read_memory(&session->target.cgroup), values);
	for (enum metric_id metric = METRIC_PART_HEAP; metric <= METRIC_CGROUP_KERNEL; metric++)
		session_add_metric(session, metric, time_ns, values[metric]);
	for (uint32_t i = 0; measures->nmt.is_known && i < NMT_CATEGORIES; i++)
		session_add_metric(session, METRIC_NMT_CLASSES + i, time_ns,
				   measures->nmt.malloc_bytes[i]);
	session_add_metric(session, METRIC_SWAPPED, time_ns, reader->swapped_bytes);
	session_add_metric(session, METRIC_DIRECT_BYTES, time_ns, reader->direct.bytes);
	session_add_metric(session, METRIC_DIRECT_BUFFERS, time_ns, reader->direct.count);
	if (reader->has_loaders)
		session_add_metric(session, METRIC_CLASS_LOADERS, time_ns, reader->loaders.loaders);
	model_set_text(session->model, FACT_ALLOCATOR, reader->allocator);
	model_set_number(session->model, FACT_ACCOUNT_ESTIMATED,
			 !reader->has_loaders || !measures->has_pagemap);
	reader->has_recorded = true;
}

bool resident_reader_step(struct resident_reader *reader, struct capture_session *session)
{
	switch (reader->phase) {
	case RESIDENT_IDLE:
		begin_reading(reader, session);
		break;
	case RESIDENT_LOADERS:
		if (reader->scans_loaders && loader_scan_step(&reader->loaders))
			return true;
		begin_pages(reader, session);
		break;
	case RESIDENT_PAGES:
		if (resident_scan_step(&reader->scan))
			return true;
		end_pages(reader, session);
		resident_scan_deinit(&reader->scan);
		break;
	case RESIDENT_FREE_CHUNKS:
		if (reader->measures.finds_all_malloc &&
		    glibc_malloc_scan_step(&reader->glibc, &reader->pagemap, &reader->free_chunks))
			return true;

		/* The pages of a process that exited meanwhile were only partly counted. */
		if (reader->measures.anonymous_bytes > 0 && target_refresh_stat(&session->target))
			record(reader, session);
		reader->phase = RESIDENT_IDLE;
		return false;
	}
	reader->phase++;
	return true;
}

bool resident_reader_explain(const struct resident_reader *reader,
			     const struct capture_session *session, struct error *limitation)
{
	const struct error *why_no_memory = &session->plan.why_no_memory;
	if (!reader->has_recorded)
		error_set(limitation, ERROR_GONE, NULL,
			  "the JVM's resident size could not be read");
	else if (reader->pagemap.fd < 0)
		error_set(limitation, ERROR_PERMISSION,
			  session->target.can_inspect ? NULL
						      : "run jdiag as the JVM's user, or as root",
			  "the parts are rough, because /proc/PID/pagemap cannot be read");
	else if (!reader->vm && why_no_memory->code)
		error_set(limitation, ERROR_PERMISSION, why_no_memory->next,
			  "the parts are rough, because the JVM's memory cannot be read");
	else if (!reader->has_loaders)
		error_set(limitation, ERROR_UNSUPPORTED, NULL,
			  "the parts are rough, because jdiag does not know this JVM's structures");
	else if (!reader->measures.finds_all_malloc)
		error_set(limitation, ERROR_UNSUPPORTED, NULL,
			  "malloc includes what it keeps free and all other anonymous memory, "
			  "because jdiag can look only into glibc's malloc");
	else if (reader->free_chunks.is_truncated)
		error_set(limitation, ERROR_LIMIT, NULL,
			  "malloc has more than %d free chunks, and the rest count as in use",
			  MAX_FREE_CHUNKS);
	return reader->has_recorded;
}

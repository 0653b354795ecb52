#include "hotspot/memory_events.h"

#include <stdio.h>
#include <string.h>

#define STALL_NAME "Allocation Stall"
#define MAX_CPUS 4096

/* A ZStatCriticalPhase is a vtable and then a ZStatValue: group, name, id and offset. */
#define PHASE_NAME_OFFSET 16
#define PHASE_DATA_OFFSET 28

/* In the releases with two ZGCs, only the one in use has its counters. */
static void find_stalls(struct memory_events *events, struct libraries *libraries,
			struct library *libjvm, char prefix)
{
	const struct memory *memory = events->memory;
	char symbol[64], name[sizeof STALL_NAME + 1];
	snprintf(symbol, sizeof symbol, "_ZN10%cStatValue5_baseE", prefix);
	uint64_t base = memory_word(memory, libraries_find_symbol(libraries, libjvm, symbol));
	snprintf(symbol, sizeof symbol, "_ZL29%cCriticalPhaseAllocationStall", prefix);
	uint64_t phase = libraries_find_symbol(libraries, libjvm, symbol);
	memory_read_constant_text(libraries->memory, memory_word(memory, phase + PHASE_NAME_OFFSET),
				  name, sizeof name);
	uint64_t cpus = memory_number(
		memory, libraries_find_symbol(libraries, libjvm, "_ZN2os16_processor_countE"), 4);
	if (!base || strcmp(name, STALL_NAME) != 0 || cpus > MAX_CPUS)
		return;
	snprintf(symbol, sizeof symbol, "_ZN10%cStatValue11_cpu_offsetE", prefix);
	events->stalls_stride =
		memory_number(memory, libraries_find_symbol(libraries, libjvm, symbol), 4);
	events->stalls_at = base + memory_number(memory, phase + PHASE_DATA_OFFSET, 4);
	events->cpus = events->stalls_stride ? (uint32_t)cpus : 0;
}

void memory_events_init(struct memory_events *events, struct libraries *libraries,
			struct library *libjvm, bool has_zgc)
{
	*events = (struct memory_events){
		.memory = libraries->memory,
		.gc_id_at = libraries_find_symbol(libraries, libjvm, "_ZN4GCId8_next_idE"),
		.heap_errors_at = libraries_find_symbol(
			libraries, libjvm,
			"_ZN10Exceptions37_out_of_memory_error_java_heap_errorsE"),
		.metaspace_errors_at = libraries_find_symbol(
			libraries, libjvm,
			"_ZN10Exceptions37_out_of_memory_error_metaspace_errorsE"),
		.class_space_errors_at = libraries_find_symbol(
			libraries, libjvm,
			"_ZN10Exceptions43_out_of_memory_error_class_metaspace_errorsE"),
	};
	for (const char *prefix = "ZX"; has_zgc && *prefix && !events->cpus; prefix++)
		find_stalls(events, libraries, libjvm, *prefix);
	memory_events_new_stalls(events);
}

static int64_t read_count(const struct memory_events *events, uint64_t address)
{
	uint32_t count;
	return address && memory_read(events->memory, address, &count, sizeof count)
		       ? (int64_t)count
		       : -1;
}

int64_t memory_events_metaspace_errors(const struct memory_events *events)
{
	int64_t errors = read_count(events, events->metaspace_errors_at);
	int64_t class_space_errors = read_count(events, events->class_space_errors_at);
	return errors < 0 || class_space_errors < 0 ? -1 : errors + class_space_errors;
}

int64_t memory_events_other_errors(const struct memory_events *events)
{
	return read_count(events, events->heap_errors_at);
}

int64_t memory_events_collections(const struct memory_events *events)
{
	return read_count(events, events->gc_id_at);
}

int64_t memory_events_new_stalls(struct memory_events *events)
{
	if (!events->cpus)
		return -1;
	int64_t stalls = 0, before = events->last_stalls;
	for (uint32_t cpu = 0; cpu < events->cpus; cpu++)
		stalls += (int64_t)memory_number(
			events->memory, events->stalls_at + cpu * events->stalls_stride, 4);
	events->last_stalls = stalls;
	return stalls < before ? stalls : stalls - before;
}

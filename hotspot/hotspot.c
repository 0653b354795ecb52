#include "hotspot/hotspot.h"

#include "core/text.h"
#include "hotspot/code_cache.h"
#include "hotspot/metadata.h"

#define CODE_HEAP_MAX_BYTES (UINT64_C(4) << 30)
#define SEGMENT_MAX_SHIFT 12
#define CODELETS_MAX 2048
#define METHOD_ENTRIES_MAX 256

static void add_heap(struct hotspot *vm, uint64_t address)
{
	const struct layout *layout = &vm->layout;
	uint64_t space = address + layout->heap_memory;
	struct code_heap heap = {
		.range = {memory_word(vm->memory, space + layout->space_low),
			  memory_word(vm->memory, space + layout->space_high)},
		.segment_map = memory_word(vm->memory,
					   address + layout->heap_segment_map + layout->space_low),
		.segment_shift = (unsigned)memory_number(vm->memory,
							 address + layout->heap_segment_shift, 4),
	};
	if (heap.range.begin && heap.range.end - heap.range.begin <= CODE_HEAP_MAX_BYTES &&
	    heap.segment_shift && heap.segment_shift <= SEGMENT_MAX_SHIFT)
		vm->heaps[vm->heap_count++] = heap;
}

static void find_heaps(struct hotspot *vm)
{
	const struct layout *layout = &vm->layout;
	if (layout_has(layout->code_heap_at)) {
		add_heap(vm, memory_word(vm->memory, layout->code_heap_at));
		return;
	}
	uint64_t array = memory_word(vm->memory, layout->code_heaps_at);
	uint64_t count = memory_number(vm->memory, array + layout->growable_length, 4);
	uint64_t data = memory_word(vm->memory, array + layout->growable_data);
	for (uint64_t i = 0; i < count && i < HOTSPOT_MAX_CODE_HEAPS; i++)
		add_heap(vm, memory_word(vm->memory, data + 8 * i));
}

static void find_method_entries(struct hotspot *vm)
{
	vm->method_entries = table_of(sizeof(struct arch_method_entry), 0, METHOD_ENTRIES_MAX);
	uint64_t at = vm->interpreter.begin;
	for (int i = 0; i < CODELETS_MAX && at < vm->interpreter.end; i++) {
		char description[32];
		uint64_t size = memory_number(vm->memory, at + vm->layout.codelet_size, 4);
		hotspot_read_constant(vm,
				      memory_word(vm->memory, at + vm->layout.codelet_description),
				      description, sizeof description);
		struct arch_method_entry entry = {.code = {at, at + size}};
		if (text_starts_with(description, "method entry point"))
			entry.frame_setup = arch_find_frame_setup(&vm->arch, entry.code);
		if (entry.frame_setup)
			table_append(&vm->method_entries, &entry);
		at += size;
	}
}

static size_t read_for_arch(const void *context, uint64_t address, void *out, size_t count)
{
	const struct hotspot *vm = context;
	return vm->memory->read(vm->memory, address, out, count);
}

static bool is_in_code_cache(const void *context, uint64_t address)
{
	return hotspot_code_heap_of(context, address) != NULL;
}

bool hotspot_init(struct hotspot *vm, const struct hotspot_source *source)
{
	*vm = (struct hotspot){.source = *source,
			       .memory = source->memory,
			       .model = source->model,
			       .code_epoch = 1,
			       .class_epoch = 1};
	vm->arch = (struct arch_vm){.read = read_for_arch,
				    .is_in_code_cache = is_in_code_cache,
				    .context = vm,
				    .has_mirror_slot =
					    release_has(source->major, FEATURE_MIRROR_IN_FRAME)};
	const struct layout *layout = &vm->layout;
	if (!layout_read(&vm->layout, source->vmstructs, source->major))
		return false;

	find_heaps(vm);
	uint64_t queue = memory_word(vm->memory, layout->interpreter_at);
	vm->interpreter.begin = memory_word(vm->memory, queue + layout->queue_buffer);
	vm->interpreter.end =
		vm->interpreter.begin + memory_number(vm->memory, queue + layout->queue_end, 4);
	vm->call_stub_return = memory_word(vm->memory, layout->call_stub_return_at);
	vm->return_barrier = memory_word(vm->memory, layout_has(layout->return_barrier_at)
							     ? layout->return_barrier_at
							     : source->return_barrier_at);
	if (!hotspot_code_heap_of(vm, vm->interpreter.begin) ||
	    !hotspot_code_heap_of(vm, vm->call_stub_return))
		return false;

	metadata_init(vm);
	code_cache_init(vm);
	find_method_entries(vm);
	return true;
}

void hotspot_deinit(struct hotspot *vm)
{
	struct table *tables[] = {&vm->methods,	      &vm->method_frames, &vm->blobs,
				  &vm->locations,     &vm->scopes,	  &vm->stub_names,
				  &vm->method_entries};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
	free(vm->call_sites);
	vm->call_sites = NULL;
}

void hotspot_refresh(struct hotspot *vm, bool unloading)
{
	vm->code_epoch++;
	vm->class_epoch += unloading;
	vm->call_site_epoch += unloading;
	metadata_trim_caches(vm);
	code_cache_trim_caches(vm);
}

const struct code_heap *hotspot_code_heap_of(const struct hotspot *vm, uint64_t pc)
{
	for (size_t i = 0; i < vm->heap_count; i++)
		if (range_has(vm->heaps[i].range, pc))
			return &vm->heaps[i];
	return NULL;
}

const struct arch_method_entry *hotspot_method_entry_at(const struct hotspot *vm, uint64_t pc)
{
	const struct arch_method_entry *entry;
	for (uint32_t i = 0; (entry = table_row(&vm->method_entries, i)); i++)
		if (range_has(entry->code, pc))
			break;
	return entry;
}

bool hotspot_read_constant(const struct hotspot *vm, uint64_t address, char *text, size_t size)
{
	*text = 0;
	return range_has(vm->source.library, address) &&
	       memory_read_constant_text(vm->memory, address, text, size);
}

uint32_t hotspot_read_uint(const struct hotspot *vm, struct cursor *stream)
{
	/*
	 * UNSIGNED5: up to five base-64 digits, of which the last is below 192. From JDK 20, each
	 * byte is stored plus 1, so that no byte is 0.
	 */
	uint32_t excluded = release_has(vm->layout.major, FEATURE_NONZERO_STREAMS), sum = 0;
	for (unsigned i = 0; i < 5; i++) {
		uint32_t byte = (uint32_t)cursor_le(stream, 1);
		sum += (byte - excluded) << (6 * i);
		if (byte < 192)
			break;
	}
	return stream->failed ? 0 : sum;
}

struct cursor hotspot_copy(const struct hotspot *vm, uint64_t address, uint8_t *bytes, size_t count)
{
	return cursor_over(bytes, vm->memory->read(vm->memory, address, bytes, count));
}

struct cursor hotspot_copy_metadata(const struct hotspot *vm, uint64_t address, uint8_t *bytes,
				    size_t count)
{
	return cursor_over(bytes, memory_read_through_cache(vm->memory, address, bytes, count));
}

uint64_t hotspot_field(struct cursor copy, uint64_t offset, size_t width)
{
	cursor_bytes(&copy, offset);
	return cursor_le(&copy, width);
}

#include "hotspot/hotspot.h"

#include "hotspot/code_cache.h"
#include "hotspot/metadata.h"
#include "hotspot/x86_64.h"

#define CODE_HEAP_MAX_BYTES (UINT64_C(4) << 30)
#define SEGMENT_MAX_SHIFT 12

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

bool hotspot_init(struct hotspot *vm, const struct hotspot_source *source)
{
	*vm = (struct hotspot){.source = *source,
			       .memory = source->memory,
			       .model = source->model,
			       .code_epoch = 1,
			       .class_epoch = 1};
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
	x86_64_init(vm);
	return true;
}

void hotspot_deinit(struct hotspot *vm)
{
	struct table *tables[] = {&vm->methods,	      &vm->method_frames, &vm->blobs,
				  &vm->locations,     &vm->scopes,	  &vm->stub_names,
				  &vm->method_entries};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
}

void hotspot_refresh(struct hotspot *vm, bool unloading)
{
	vm->code_epoch++;
	vm->class_epoch += unloading;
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

bool hotspot_read_constant(const struct hotspot *vm, uint64_t address, char *text, size_t size)
{
	*text = 0;
	return range_has(vm->source.library, address) &&
	       memory_read_constant_text(vm->memory, address, text, size);
}

uint32_t hotspot_read_uint(const struct hotspot *vm, struct cursor *stream)
{
	/* UNSIGNED5: up to five bytes in base 64, ended by one below 192. From JDK 20 none is 0. */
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

uint64_t hotspot_field(struct cursor copy, uint64_t offset, size_t width)
{
	cursor_bytes(&copy, offset);
	return cursor_le(&copy, width);
}

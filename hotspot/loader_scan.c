#include "hotspot/loader_scan.h"

#include "hotspot/klass.h"

#define WORD UINT64_C(8)
#define READS_PER_STEP 64

/*
 * Since JEP 387, metaspace is reserved in aligned root chunks of at least 4 MiB, so such a block
 * holds nothing else. Before, it has no alignment, and a block can reach into its neighbor.
 */
#define ROOT_CHUNK_BYTES (UINT64_C(4) << 20)
#define UNALIGNED_BLOCK_BYTES (UINT64_C(128) << 10)

/* JDK 8 describes neither field. They are checked against the boot loader's first class. */
#define JDK8_CLASSES_OFFSET 40
#define JDK8_IS_ANONYMOUS_OFFSET 34

struct known_loader {
	uint64_t loader;
	uint64_t first_class;
};

bool loader_scan_init(struct loader_scan *scan, const struct hotspot *vm)
{
	const struct vmstructs *vmstructs = vm->source.vmstructs;
	const struct layout *layout = &vm->layout;
	*scan = (struct loader_scan){
		.blocks = table_of(WORD, WORD, LOADER_SCAN_MAX_BLOCKS),
		.block_bytes = release_has(layout->major, FEATURE_ELASTIC_METASPACE)
				       ? ROOT_CHUNK_BYTES
				       : UNALIGNED_BLOCK_BYTES,
		.vm = vm,
		.first_at = vmstructs_value(vmstructs, "ClassLoaderDataGraph::_head"),
		.next_offset = vmstructs_value(vmstructs, "ClassLoaderData::_next"),
		.classes_offset = layout->loader_classes,
		.is_hidden_offset =
			vmstructs_value(vmstructs, "ClassLoaderData::_has_class_mirror_holder|"
						   "ClassLoaderData::_is_unsafe_anonymous|"
						   "ClassLoaderData::_is_anonymous"),
		.class_next_offset = layout->class_next_of_loader,
		.class_loader_offset = vmstructs_value(
			vmstructs, "Klass::_class_loader_data|InstanceKlass::_class_loader_data"),
		.known = table_of(sizeof(struct known_loader), WORD, LOADER_SCAN_MAX_LOADERS),
	};
	if (!layout_has(scan->classes_offset)) {
		scan->classes_offset = JDK8_CLASSES_OFFSET;
		scan->is_hidden_offset = JDK8_IS_ANONYMOUS_OFFSET;
		scan->class_next_offset = scan->class_loader_offset - WORD;
	}
	const struct memory *memory = vm->memory;
	uint64_t thread_class = memory_word(memory, layout->thread_class_at);
	scan->boot_loader = memory_word(memory, thread_class + scan->class_loader_offset);
	uint64_t class = memory_word(memory, scan->boot_loader + scan->classes_offset);
	class = memory_word(memory, class + scan->class_next_offset);
	return layout_has(scan->next_offset) && layout_has(scan->is_hidden_offset) && class &&
	       memory_word(memory, class + scan->class_loader_offset) == scan->boot_loader;
}

void loader_scan_deinit(struct loader_scan *scan)
{
	table_deinit(&scan->blocks);
	table_deinit(&scan->known);
}

static void add_block(struct loader_scan *scan, uint64_t address)
{
	uint64_t block = address - address % scan->block_bytes;
	if (block)
		table_intern(&scan->blocks, &block);
}

static void begin_loader(struct loader_scan *scan, uint64_t loader)
{
	const struct memory *memory = scan->vm->memory;
	scan->loader = loader;
	scan->loaders_read++;
	scan->class = memory_word(memory, loader + scan->classes_offset);
	scan->loaders += loader != scan->boot_loader &&
			 !memory_number(memory, loader + scan->is_hidden_offset, 1);
	struct known_loader *known = table_row(
		&scan->known, table_intern(&scan->known, &(struct known_loader){loader, 0}));
	scan->known_class = known ? known->first_class : 0;
	if (known)
		known->first_class = scan->class;
}

void loader_scan_begin(struct loader_scan *scan)
{
	scan->loaders = scan->loaders_read = scan->classes_read = 0;
	begin_loader(scan, memory_word(scan->vm->memory, scan->first_at));
}

/* A class can be in the class space, and its constant pool is then in the rest of metaspace. */
static void read_class(struct loader_scan *scan)
{
	const struct memory *memory = scan->vm->memory;
	const struct layout *layout = &scan->vm->layout;
	uint64_t class = scan->class;
	scan->class = 0;
	if (memory_word(memory, class + scan->class_loader_offset) != scan->loader)
		return; /* it has been unloaded */
	scan->classes_read++;
	scan->class = memory_word(memory, class + scan->class_next_offset);
	add_block(scan, class);
	if ((int32_t)memory_number(memory, class + layout->class_layout_helper, 4) < 0)
		return; /* an array class */
	add_block(scan, memory_word(memory, class + layout->class_pool));
	if (scan->loader == scan->boot_loader && !scan->bits_class &&
	    klass_has_name(layout, memory, class, "java/nio/Bits"))
		scan->bits_class = class;
}

/* The boot loader is the last in the list, so a list that ends elsewhere has changed. */
static bool read_next(struct loader_scan *scan)
{
	if (scan->class && scan->class != scan->known_class &&
	    scan->classes_read < LOADER_SCAN_MAX_CLASSES) {
		read_class(scan);
		return true;
	}
	uint64_t next = memory_word(scan->vm->memory, scan->loader + scan->next_offset);
	if (next && scan->loaders_read < LOADER_SCAN_MAX_LOADERS) {
		begin_loader(scan, next);
		return true;
	}
	if (scan->loader != scan->boot_loader)
		scan->loaders = -1;
	return false;
}

bool loader_scan_step(struct loader_scan *scan)
{
	bool has_more = true;
	memory_cache_begin(scan->vm->memory);
	for (int i = 0; has_more && i < READS_PER_STEP; i++)
		has_more = read_next(scan);
	memory_cache_end(scan->vm->memory);
	return has_more;
}

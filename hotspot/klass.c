#include "hotspot/klass.h"

#include <string.h>

#define LIST_MAX_CLASSES 100000
#define NAME_MAX_BYTES 256

bool klass_has_name(const struct layout *layout, const struct memory *memory, uint64_t class,
		    const char *name)
{
	char text[NAME_MAX_BYTES];
	size_t length = strlen(name);
	uint64_t symbol = memory_word(memory, class + layout->class_name);
	return length <= sizeof text &&
	       memory_number(memory, symbol + layout->symbol_length, 2) == length &&
	       memory_read(memory, symbol + layout->symbol_body, text, length) &&
	       memcmp(text, name, length) == 0;
}

/* Searches a linked list of Klasses, whose link is at offset `next`. Returns 0 if none matches. */
static uint64_t find_by_name(const struct layout *layout, const struct memory *memory,
			     uint64_t class, uint64_t next, const char *name)
{
	for (int i = 0; class && i < LIST_MAX_CLASSES; i++) {
		if (klass_has_name(layout, memory, class, name))
			return class;
		class = memory_word(memory, class + next);
	}
	return 0;
}

uint64_t klass_find_boot_class(const struct layout *layout, const struct memory *memory,
			       const char *name)
{
	uint64_t thread_class = memory_word(memory, layout->thread_class_at);
	uint64_t loader = memory_word(memory, thread_class + layout->class_loader);
	return find_by_name(layout, memory, memory_word(memory, loader + layout->loader_classes),
			    layout->class_next_of_loader, name);
}

static uint64_t find_subclass(const struct layout *layout, const struct memory *memory,
			      uint64_t class, const char *name)
{
	return find_by_name(layout, memory,
			    memory_word(memory, class + layout->class_first_subclass),
			    layout->class_next_sibling, name);
}

bool klass_virtual_thread_is_initialized(const struct vmstructs *vmstructs,
					 const struct memory *memory)
{
	struct layout layout;
	layout_fill(&layout, vmstructs);

	/* Thread has a few subclasses, while the boot loader has thousands of classes. */
	uint64_t class = memory_word(memory, layout.thread_class_at);
	class = find_subclass(&layout, memory, class, "java/lang/BaseVirtualThread");
	class = find_subclass(&layout, memory, class, "java/lang/VirtualThread");
	return !class || memory_number(memory, class + layout.class_init_state, 1) ==
				 layout.fully_initialized;
}

#include "hotspot/klass.h"

#include <string.h>

#define SUBCLASSES_MAX 10000

/* The subclass of `class` with this name, or 0. */
static uint64_t find_subclass(const struct vmstructs *vmstructs, const struct memory *memory,
			      uint64_t class, const char *name)
{
	class = memory_word(memory, class + vmstructs_value(vmstructs, "Klass::_subklass"));
	for (int i = 0; class && i < SUBCLASSES_MAX; i++) {
		char text[64] = "";
		uint64_t symbol =
			memory_word(memory, class + vmstructs_value(vmstructs, "Klass::_name"));
		if (memory_number(memory, symbol + vmstructs_value(vmstructs, "Symbol::_length"),
				  2) == strlen(name))
			memory_read(memory, symbol + vmstructs_value(vmstructs, "Symbol::_body"),
				    text, strlen(name));
		if (strcmp(text, name) == 0)
			return class;
		class = memory_word(memory,
				    class + vmstructs_value(vmstructs, "Klass::_next_sibling"));
	}
	return 0;
}

bool klass_virtual_thread_is_initialized(const struct vmstructs *vmstructs,
					 const struct memory *memory)
{
	uint64_t class = memory_word(memory, vmstructs_value(vmstructs, VMSTRUCTS_THREAD_CLASS));
	class = find_subclass(vmstructs, memory, class, "java/lang/BaseVirtualThread");
	class = find_subclass(vmstructs, memory, class, "java/lang/VirtualThread");
	uint64_t state = memory_number(
		memory, class + vmstructs_value(vmstructs, "InstanceKlass::_init_state"), 1);
	return !class ||
	       state == vmstructs_value(vmstructs, "const InstanceKlass::fully_initialized");
}

#include "hotspot/klass.h"

#include <string.h>

#define SUBCLASSES_MAX 10000

/* The subclass of `class` with this name, or 0. */
static uint64_t find_subclass(const struct structs *structs, const struct memory *memory,
			      uint64_t class, const char *name)
{
	class = memory_word(memory, class + structs_value(structs, "Klass::_subklass"));
	for (int i = 0; class && i < SUBCLASSES_MAX; i++) {
		char text[64] = "";
		uint64_t symbol =
			memory_word(memory, class + structs_value(structs, "Klass::_name"));
		if (memory_number(memory, symbol + structs_value(structs, "Symbol::_length"), 2) ==
		    strlen(name))
			memory_read(memory, symbol + structs_value(structs, "Symbol::_body"), text,
				    strlen(name));
		if (strcmp(text, name) == 0)
			return class;
		class = memory_word(memory, class + structs_value(structs, "Klass::_next_sibling"));
	}
	return 0;
}

bool classes_has_initialised_virtual_thread(const struct structs *structs,
					    const struct memory *memory)
{
	uint64_t class = memory_word(memory, structs_value(structs, STRUCTS_THREAD_CLASS));
	class = find_subclass(structs, memory, class, "java/lang/BaseVirtualThread");
	class = find_subclass(structs, memory, class, "java/lang/VirtualThread");
	uint64_t state = memory_number(
		memory, class + structs_value(structs, "InstanceKlass::_init_state"), 1);
	return !class || state == structs_value(structs, "const InstanceKlass::fully_initialized");
}

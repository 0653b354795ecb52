/* Finds the JDK's own classes in the JVM's memory. A class is the address of its Klass. */
#ifndef JDIAG_HOTSPOT_KLASS_H
#define JDIAG_HOTSPOT_KLASS_H

#include "hotspot/layout.h"

bool klass_has_name(const struct layout *layout, const struct memory *memory, uint64_t class,
		    const char *name);

/* The boot loader's class with this name, such as "java/lang/Thread"; 0 if it is not loaded. */
uint64_t klass_find_boot_class(const struct layout *layout, const struct memory *memory,
			       const char *name);

/*
 * Whether java.lang.VirtualThread is initialized, as it is once a virtual thread has been created.
 * Also true if the class cannot be found. This is cheap, and works where the stack walker does not.
 */
bool klass_virtual_thread_is_initialized(const struct vmstructs *vmstructs,
					 const struct memory *memory);

#endif

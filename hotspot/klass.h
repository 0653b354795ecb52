/* What the JVM's memory says of the JDK's own classes. */
#ifndef JDIAG_HOTSPOT_KLASS_H
#define JDIAG_HOTSPOT_KLASS_H

#include "hotspot/vmstructs.h"

/* True also where there is no telling. */
bool klass_virtual_thread_is_initialized(const struct vmstructs *vmstructs,
					 const struct memory *memory);

#endif

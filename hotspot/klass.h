/* What the JVM's memory says of the JDK's own classes. */
#ifndef JDIAG_HOTSPOT_KLASS_H
#define JDIAG_HOTSPOT_KLASS_H

#include "hotspot/vmstructs.h"

/* True also where there is no telling. */
bool classes_has_initialised_virtual_thread(const struct structs *structs,
					    const struct memory *memory);

#endif

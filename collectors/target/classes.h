/* What the JVM's memory says of the JDK's own classes. */
#ifndef JDIAG_COLLECTORS_TARGET_CLASSES_H
#define JDIAG_COLLECTORS_TARGET_CLASSES_H

#include "collectors/target/target.h"

/* True also where there is no telling. */
bool classes_has_initialised_virtual_thread(struct target *target);

#endif

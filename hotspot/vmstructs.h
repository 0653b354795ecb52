/*
 * Reads VMStructs, HotSpot's description of its own data structures, from the memory of a running
 * JVM: gHotSpotVMStructs, gHotSpotVMTypes and gHotSpotVMIntConstants. This needs no JDK and no
 * debug symbols. A zeroed struct has no entries.
 */
#ifndef JDIAG_HOTSPOT_VMSTRUCTS_H
#define JDIAG_HOTSPOT_VMSTRUCTS_H

#include "core/tristate.h"
#include "proc/elf/image.h"
#include "proc/memory.h"

#define VMSTRUCTS_MAX_ENTRIES 16384
#define VMSTRUCTS_ABSENT UINT64_MAX

/* The name of the variable that points to a well-known Klass, in its new and its old spelling. */
#define VMSTRUCTS_CLASS(name)                                                                      \
	"vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]|"                   \
	"SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"

struct vmstructs {
	struct table entries;
};

bool vmstructs_read(struct vmstructs *vmstructs, struct memory *memory, const struct image *libjvm);
void vmstructs_deinit(struct vmstructs *vmstructs);

/*
 * Looks up a value by name. "Type::_field" gives an offset or a static field's address, "sizeof
 * Type" a size, and "const NAME" a constant. Separate alternative names with '|'. Returns
 * VMSTRUCTS_ABSENT if none of them exists.
 */
uint64_t vmstructs_value(const struct vmstructs *vmstructs, const char *names);

/* Whether the field exists and is declared with this type. */
bool vmstructs_has_type(const struct vmstructs *vmstructs, const char *names, const char *type);

/* The address of a -XX flag's value, or 0. */
uint64_t vmstructs_flag_address(const struct vmstructs *vmstructs, struct memory *memory,
				const char *name);
enum tristate vmstructs_flag(const struct vmstructs *vmstructs, struct memory *memory,
			     const char *name);

#endif

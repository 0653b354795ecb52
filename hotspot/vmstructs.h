/*
 * HotSpot's description of its own data structures (gHotSpotVMStructs, gHotSpotVMTypes and
 * gHotSpotVMIntConstants), read from the memory of a running JVM. It needs no JDK and no debug
 * symbols. A zeroed one has no entries.
 */
#ifndef JDIAG_HOTSPOT_VMSTRUCTS_H
#define JDIAG_HOTSPOT_VMSTRUCTS_H

#include "core/tristate.h"
#include "proc/elf/image.h"
#include "proc/memory.h"

#define STRUCTS_MAX_ENTRIES 16384
#define STRUCTS_ABSENT UINT64_MAX

/* The names of the variables that hold two well-known classes. */
#define STRUCTS_CLASS(name)                                                                        \
	"vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]|"                   \
	"SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"
#define STRUCTS_THREAD_CLASS STRUCTS_CLASS("Thread")
#define STRUCTS_STRING_CLASS STRUCTS_CLASS("String")

struct structs {
	struct table entries;
};

bool structs_read(struct structs *structs, struct memory *memory, const struct image *libjvm);
void structs_deinit(struct structs *structs);

/*
 * By name: "Type::_field" gives an offset or a static field's address, "sizeof Type" a size, and
 * "const NAME" a constant. Alternatives, for names that have changed, are set apart by '|'.
 */
uint64_t structs_value(const struct structs *structs, const char *names);

/* Whether the field is there, and is declared with this type. */
bool structs_has_type(const struct structs *structs, const char *names, const char *type);

/* The address of a -XX flag's value, or 0. */
uint64_t structs_flag_address(const struct structs *structs, struct memory *memory,
			      const char *name);
enum tristate structs_flag(const struct structs *structs, struct memory *memory, const char *name);

#endif

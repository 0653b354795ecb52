/*
 * Roles: what a known method of the JDK or of a library does, such as "waits for work". The name
 * patterns come from policies/knowledge.json and from the user's knowledge files. docs/verdict.md
 * explains each role.
 */
#ifndef JDIAG_ANALYSIS_CLASSIFY_ROLES_H
#define JDIAG_ANALYSIS_CLASSIFY_ROLES_H

#include "core/error.h"
#include "core/model/strings.h"

#define ROLES_MAX_FILE_BYTES ((size_t)1 << 20)
#define ROLES_MAX_PATTERNS 10000
#define ROLES_MAX_PATTERN_BYTES 256
#define AUTO_ROLES __attribute__((cleanup(roles_deinit)))

/* clang-format off */
#define ROLE_LIST(X) \
	/* The origin of the code. */ \
	X(LIBRARY, "library") X(APPLICATION, "application") X(PLUMBING, "plumbing") \
	/* What a thread is doing while this method is on its stack. */ \
	X(IDLE, "idle") X(TASK, "task") X(REQUEST, "request") X(EVENT_LOOP, "event_loop") \
	/* Ways to wait. */ \
	X(CONDITION, "condition") X(SLEEP, "sleep") X(LOCK, "lock") X(PERMIT, "permit") \
	X(FUTURE, "future") X(TAKE, "take") X(PUT, "put") X(LISTEN, "listen") X(SELECT, "select") \
	X(NETWORK, "network") X(FILE, "file") \
	/* The purpose of a wait inside this method. */ \
	X(POOL, "pool") X(DATABASE, "database") X(REMOTE, "remote") \
	/* Categories of work. */ \
	X(REGEX, "regex") X(SERIALISATION, "serialisation") X(LOGGING, "logging") \
	X(EXCEPTIONS, "exceptions") X(CRYPTO, "crypto") X(COMPRESSION, "compression") \
	X(FORCES_GC, "forces_gc") X(STARTS_THREAD, "starts_thread") \
	X(CONNECTS, "connects") X(PINNED, "pinned") \
	/* What a method makes outside the heap. */ \
	X(ALLOCATES_DIRECT, "allocates_direct") X(ALLOCATES_NATIVE, "allocates_native") \
	X(MAPS_FILE, "maps_file") X(DEFINES_CLASS, "defines_class") X(LOADS_CLASS, "loads_class") \
	X(OPENS_FILE, "opens_file") X(OPENS_DIRECTORY, "opens_directory") \
	X(OPENS_SOCKET, "opens_socket") X(OPENS_PIPE, "opens_pipe") \
	/* A field of a cache that evicts its entries, or of a library's collection. */ \
	X(CACHE, "cache") X(COLLECTION, "collection")
/* clang-format on */

enum role_bit {
#define X(id, key) ROLE_BIT_##id,
	ROLE_LIST(X)
#undef X
	ROLE_BIT_COUNT
};

/* Any combination of enum role. */
typedef uint64_t role_set;

_Static_assert(ROLE_BIT_COUNT <= 64, "each role needs a bit of role_set");

/* GCC and Clang allow enumerators that are wider than int. */
__extension__ enum role {
#define X(id, key) ROLE_##id = (role_set)1 << ROLE_BIT_##id,
	ROLE_LIST(X)
#undef X
};

struct roles {
	struct strings texts;
	struct table patterns;
};

/* Starts with the built-in patterns. A zeroed or failed one may be deinitialised. */
int roles_init(struct roles *roles, struct error *err);
void roles_deinit(struct roles *roles);

/* Adds a file's patterns. The text is JSON in UTF-8 or UTF-16. */
int roles_add(struct roles *roles, const void *json, size_t length, struct error *err);

/* The roles of "pkg.Class.method", or of a native function. */
role_set roles_of(const struct roles *roles, const char *name);

#endif

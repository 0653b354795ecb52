/* Turns a thread's registers and stack bytes into native and Java frames of the model. */
#ifndef JDIAG_COLLECTORS_SESSION_STACK_READER_H
#define JDIAG_COLLECTORS_SESSION_STACK_READER_H

#include "hotspot/walk.h"
#include "proc/elf/unwinder.h"
#include "target/target.h"

/* Not to be moved once it is in use. */
struct stack_reader {
	struct target *target;
	struct model *model;
	struct unwinder *unwinder;
	int64_t maps_read_ns;

	enum tristate can_walk;
	const char *failed_check; /* what the self-check could not read */
	struct hotspot vm;
	int64_t unloaded_classes;
	int64_t methods_checked_ns;
	int64_t code_checked_ns;
	int64_t compilations; /* at code_checked_ns */
	int64_t call_sites_cleared_ns;
	bool has_older_call_sites; /* than the code epoch */
	int64_t unloaded_ns;	   /* when a refresh last found that classes had been unloaded */

	const struct snapshot *snapshot;
	struct walk walk; /* the latest */
};

enum walk_option {
	WALK_NATIVE_BETWEEN = 1, /* native frames between Java frames, as well as those on top */
	WALK_MONITORS = 2,
	WALK_JAVA_ONLY = 4, /* no native frames and no stubs, as in JVMTI */
};

void stack_reader_init(struct stack_reader *reader, struct target *target, struct model *model);
void stack_reader_deinit(struct stack_reader *reader);

/* Whether this JVM's memory can be read and its layout is known. If so, `vm` is ready. */
bool stack_reader_can_walk(struct stack_reader *reader);

/* Says why it cannot, and returns -1. */
int stack_reader_explain(const struct stack_reader *reader, struct error *err);

/* Call it before each batch of snapshots, because the JVM may have freed code since the last. */
void stack_reader_refresh(struct stack_reader *reader);

/* Whether a refresh so recently has found that classes were unloaded. */
bool stack_reader_has_unloaded(const struct stack_reader *reader, int64_t within_ns);

/* Fills `walk` with only the native frames at the top, as WALK_BROKEN. */
void stack_reader_leaves(struct stack_reader *reader, const struct snapshot *snapshot);

/* Fills `walk` with all the frames. `options` is a set of enum walk_option. */
void stack_reader_walk(struct stack_reader *reader, const struct snapshot *snapshot,
		       unsigned options);

/*
 * Makes `walk` the stack of a waiting carrier, which shows pinning. The virtual thread's frames are
 * removed, unless it is in a system call: there only those frames show what it waits for.
 */
void stack_reader_keep_carrier(struct stack_reader *reader, bool is_in_system_call);

/* Frames `from` to `to` of `walk`, called by `root`. */
stack_id stack_reader_part(struct stack_reader *reader, stack_id root, size_t from, size_t to);

/*
 * `walk` as the stack of a sample: that of the virtual thread, if one is mounted. `reason` is why
 * it is broken, if it is.
 */
stack_id stack_reader_stack(struct stack_reader *reader, const char *reason);

/* The same for a thread of a dump. */
stack_id stack_reader_dump_stack(struct stack_reader *reader, const char *reason);

#endif

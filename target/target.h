/*
 * A handle on the process that jdiag diagnoses: its /proc files, mappings, counters and memory.
 * Opening it sends no signal and changes nothing. All data from the process is untrusted.
 */
#ifndef JDIAG_TARGET_TARGET_H
#define JDIAG_TARGET_TARGET_H

#include "helper/client.h"
#include "hotspot/java_version.h"
#include "hotspot/perfdata.h"
#include "hotspot/releases.h"
#include "hotspot/vmstructs.h"
#include "proc/cgroup.h"
#include "proc/elf/libraries.h"
#include "proc/tasks.h"
#include "target/command_line.h"

#define VM_TEXT_BYTES 128
#define AUTO_TARGET __attribute__((cleanup(target_deinit)))

enum runtime {
	RUNTIME_NONE,
	RUNTIME_LAUNCHER, /* the java command, which has not loaded a JVM yet */
	RUNTIME_HOTSPOT,
	RUNTIME_OPENJ9,
	RUNTIME_NATIVE_IMAGE,
};

/* Not to be moved once it is open. */
struct target {
	int pid;
	int proc_fd;
	int own_proc_fd; /* /proc/PID in its own PID namespace, if `tasks` needs it; or -1 */
	struct helper helper;
	struct proc_stat stat;
	struct proc_status status; /* `namespace_pid` is 0 if it is unknown */
	struct command_line command_line;

	bool can_inspect; /* its mappings are readable; if not, `runtime` is a guess */
	enum runtime runtime;
	struct maps maps;
	uint64_t jvm_library; /* where libjvm is mapped */
	char vm_name[VM_TEXT_BYTES];
	char vm_version[VM_TEXT_BYTES];
	struct java_version version;

	struct perfdata perfdata;
	struct cgroup cgroup;
	struct tasks tasks;
	struct memory memory;
	struct libraries libraries;
	struct vmstructs vmstructs; /* see target_vmstructs */
};

/* Fails with ERROR_GONE if there is no such process. A zeroed target may be deinitialised. */
int target_open(struct target *target, int pid, struct error *err);
void target_deinit(struct target *target);

/* Identifies the runtime and its version again, for a process that was still starting. */
void target_inspect(struct target *target);

/* Reads `stat` again, except the CPU time. Returns false if the process has exited. */
bool target_refresh_stat(struct target *target);

bool target_refresh_status(struct target *target);

/* Slow for a process with many threads. Returns -1 if the process has exited. */
int64_t target_read_cpu_ns(const struct target *target);

/* From the counters. G1 reports 0 until its first collection; then this is the resident size. */
int64_t target_heap_used_bytes(const struct target *target);

/* Reads the mappings again, because libraries can be loaded and unloaded. */
void target_refresh_maps(struct target *target);

/* Opens the cgroup's files. */
void target_find_cgroup(struct target *target);

/* Opens or reads a file in /proc/PID, with jdiag's rights or else with the target user's. */
int target_open_proc(struct target *target, const char *name);
bool target_read_proc(struct target *target, const char *name, struct buffer *out);

/* Takes ownership of a descriptor of /proc/PID/mem, and keeps it if the target has none. */
void target_offer_memory(struct target *target, int fd);

/* Read at the first call. Empty if its memory cannot be read. */
const struct vmstructs *target_vmstructs(struct target *target);

/* A boolean -XX flag: from its memory where possible, else from the options that can be seen. */
enum tristate target_flag(struct target *target, const char *name);

static inline bool target_has(const struct target *target, enum feature feature)
{
	return release_has(target->version.major, feature);
}

/* By a signal or a debugger, as of the last target_refresh_stat. */
static inline bool target_is_stopped(const struct target *target)
{
	return target->stat.state == 'T' || target->stat.state == 't';
}

void target_set_version(struct target *target, const char *vm_name, const char *vm_version);

/* Whether the other end of a connected socket is this process. */
bool target_is_peer(const struct target *target, int socket);

/* Whether it shares our PID namespace, so that it can see our processes in its /proc. */
bool target_sees_us(const struct target *target);

#endif

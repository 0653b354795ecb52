#include "target/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "core/text.h"

#define LIBRARY_MAX_BYTES ((off_t)512 << 20)
#define SEARCH_BYTES (256 << 10)
#define BANNER_BYTES 256

int target_open_proc(struct target *target, const char *name)
{
	int fd = openat(target->proc_fd, name, O_RDONLY | O_CLOEXEC);
	return fd >= 0 ? fd : helper_call_for_fd(&target->helper, HELPER_OPEN_PROC, name);
}

bool target_read_proc(struct target *target, const char *name, struct buffer *out)
{
	struct error ignored;
	AUTO_FD int fd = target_open_proc(target, name);
	buffer_truncate(out, 0);
	return fd >= 0 && buffer_read_all(out, fd, PROC_FILE_MAX_BYTES, &ignored) == 0;
}

static int open_in_target(void *context, const char *path)
{
	return helper_call_for_fd(&((struct target *)context)->helper, HELPER_OPEN_FILE, path);
}

bool target_refresh_stat(struct target *target)
{
	/* The first thread's stat has the same fields, without adding up every thread's CPU time.
	 */
	char path[32];
	snprintf(path, sizeof path, "task/%d/stat", target->pid);
	struct proc_stat stat;
	if (!proc_read_stat(target->proc_fd, path, &stat) || stat.state == 'X' ||
	    (stat.state == 'Z' && stat.threads <= 1))
		return false;
	stat.cpu_ns = 0;
	target->stat = stat;
	return true;
}

int64_t target_read_cpu_ns(const struct target *target)
{
	struct proc_stat stat;
	return proc_read_stat(target->proc_fd, "stat", &stat) ? stat.cpu_ns : -1;
}

int64_t target_heap_used_bytes(const struct target *target)
{
	int64_t bytes = perfdata_sum(&target->perfdata, "sun.gc.generation.?.space.?.used");
	return bytes > 0 ? bytes : target->stat.resident_bytes;
}

void target_refresh_maps(struct target *target)
{
	/* An exited process has no mappings, and its samples may still need names. */
	AUTO_BUFFER struct buffer text = {0};
	if (!target_read_proc(target, "maps", &text) || !text.length)
		return;
	target->can_inspect = true;
	maps_parse(&target->maps, &text);
	libraries_update(&target->libraries, &target->maps);
}

void target_offer_memory(struct target *target, int fd)
{
	if (target->memory.fd < 0)
		target->memory.fd = fd;
	else
		fd_close(&fd);
}

const struct vmstructs *target_vmstructs(struct target *target)
{
	if (target->vmstructs.entries.count || target->memory.fd < 0)
		return &target->vmstructs;
	const struct library *jvm = libraries_at(&target->libraries, target->jvm_library);
	if (jvm)
		vmstructs_read(&target->vmstructs, &target->memory, &jvm->image);
	return &target->vmstructs;
}

static enum runtime identify_runtime(struct target *target)
{
	if (!target->can_inspect && tasks_have_name(target->proc_fd, "VM Thread"))
		return RUNTIME_HOTSPOT;
	if (maps_find(&target->maps, "/libj9vm"))
		return RUNTIME_OPENJ9; /* which has a libjvm.so too */
	if (target->jvm_library)
		return RUNTIME_HOTSPOT;
	if (target->command_line.is_launcher || maps_find_library(&target->maps, "libjli.so"))
		return RUNTIME_LAUNCHER;
	AUTO_FD int program = helper_call_for_fd(&target->helper, HELPER_OPEN_PROC, "exe");
	return program >= 0 && symbols_file_has_section(program, ".svm_heap") ? RUNTIME_NATIVE_IMAGE
									      : RUNTIME_NONE;
}

/* Opens the file only if it is the one that is mapped, and not another at the same path. */
static int open_mapped(struct target *target, const struct mapped_file *file)
{
	struct stat status;
	AUTO_FD int fd = file && !file->deleted ? open_in_target(target, file->path) : -1;
	return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == file->inode ? fd_take(&fd)
										  : -1;
}

static void open_perfdata(struct target *target)
{
	/* A JVM that runs jstat or jps has other JVMs' counters mapped as well. */
	char name[16];
	snprintf(name, sizeof name, "/%d", target->status.namespace_pid);
	const struct mapped_file *file;
	for (uint32_t i = 0; (file = maps_file(&target->maps, i)); i++)
		if (strstr(file->path, "/hsperfdata_") && text_ends_with(file->path, name))
			break;
	if (perfdata_open(&target->perfdata, open_mapped(target, file), 0))
		return;

	/* With -XX:+PerfDisableSharedMem, or with a full /tmp, they are in private memory. */
	uint64_t start = memory_word(
		&target->memory, vmstructs_value(target_vmstructs(target), "PerfMemory::_start"));
	if (start)
		perfdata_open(&target->perfdata, fcntl(target->memory.fd, F_DUPFD_CLOEXEC, 0),
			      start);
}

void target_set_version(struct target *target, const char *vm_name, const char *vm_version)
{
	if (!java_version_parse(vm_version).major)
		return;
	snprintf(target->vm_name, sizeof target->vm_name, "%s", vm_name);
	snprintf(target->vm_version, sizeof target->vm_version, "%s", vm_version);
	target->version = java_version_parse(vm_version);
}

/* "OpenJDK 64-Bit Server VM (21.0.10+7-LTS) for linux-amd64 JRE (..." */
static void parse_banner(struct target *target, char *banner)
{
	char *version = strstr(banner, " VM (");
	if (!version)
		return;
	version[strlen(" VM")] = 0;
	version += strlen(" VM (");
	version[strcspn(version, ")")] = 0;
	target_set_version(target, banner, version);
}

static void search_library_for_banner(struct target *target)
{
	static const char mark[] = ") for linux-";
	AUTO_FD int fd = open_mapped(target, maps_find_library(&target->maps, "libjvm.so"));
	AUTO_FREE char *text = fd < 0 ? NULL : malloc(SEARCH_BYTES);
	ssize_t count;
	for (off_t at = 0; text && !target->version.major && at < LIBRARY_MAX_BYTES &&
			   (count = pread(fd, text, SEARCH_BYTES, at)) > 0;
	     at += SEARCH_BYTES - BANNER_BYTES) {
		char *end = memmem(text, (size_t)count, mark, strlen(mark));
		char *before = end ? memrchr(text, 0, (size_t)(end - text)) : NULL;
		if (before) {
			*end = 0;
			parse_banner(target, before + 1);
		}
	}
}

static void find_version(struct target *target)
{
	target_set_version(target, perfdata_text(&target->perfdata, "java.property.java.vm.name"),
			   perfdata_text(&target->perfdata, "java.property.java.vm.version"));
	if (target->version.major)
		return;
	char banner[BANNER_BYTES];
	uint64_t pointer = vmstructs_value(target_vmstructs(target),
					   "Abstract_VM_Version::_s_internal_vm_info_string");
	memory_read_constant_text(&target->memory, memory_word(&target->memory, pointer), banner,
				  sizeof banner);
	parse_banner(target, banner);
	if (!target->version.major)
		search_library_for_banner(target);
}

/* Without the target user's rights nothing is sent to it, so the pid as we see it is enough. */
bool target_refresh_status(struct target *target)
{
	if (!proc_read_status(target->proc_fd, "status", &target->status))
		return false;
	if (!target->status.namespace_pid)
		target->status.namespace_pid = target->helper.can_access_target
						       ? target->helper.namespace_pid
						       : target->pid;
	return true;
}

void target_inspect(struct target *target)
{
	AUTO_BUFFER struct buffer arguments = {0};
	target_refresh_stat(target);
	target_refresh_status(target);
	proc_read(target->proc_fd, "cmdline", &arguments);
	command_line_parse(&target->command_line, &arguments);
	target_refresh_maps(target);

	const struct mapped_file *library = maps_find_library(&target->maps, "libjvm.so");
	target->jvm_library = library ? library->start : 0;
	target->runtime = identify_runtime(target);
	if (target->runtime != RUNTIME_HOTSPOT)
		return;
	if (target->memory.fd < 0)
		target->memory.fd = target_open_proc(target, "mem");
	open_perfdata(target);
	find_version(target);
}

void target_find_cgroup(struct target *target)
{
	AUTO_BUFFER struct buffer membership = {0};
	AUTO_BUFFER struct buffer mounts = {0};
	if (!proc_read(target->proc_fd, "cgroup", &membership))
		return;

	/* A container sees no group above its own, a chroot may see none, and the host sees all. */
	proc_read(target->proc_fd, "mountinfo", &mounts);
	struct cgroup_view view = {buffer_text(&mounts), open_in_target, target};
	struct cgroup from_here = {0};
	cgroup_open(&target->cgroup, buffer_text(&membership), &view);
	cgroup_open_local(&from_here, buffer_text(&membership));
	if (from_here.depth > target->cgroup.depth) {
		cgroup_deinit(&target->cgroup);
		target->cgroup = from_here;
	} else {
		cgroup_deinit(&from_here);
	}
}

static enum tristate flag_in_counter(const struct target *target, const char *counter,
				     const char *name)
{
	const char *text = perfdata_text(&target->perfdata, counter);
	return command_line_flag(text, strlen(text), name);
}

enum tristate target_flag(struct target *target, const char *name)
{
	const struct buffer *options = &target->command_line.options;
	enum tristate value = vmstructs_flag(target_vmstructs(target), &target->memory, name);
	if (value == TRISTATE_UNKNOWN)
		value = command_line_flag(buffer_text(options), options->length, name);
	if (value == TRISTATE_UNKNOWN)
		value = flag_in_counter(target, "java.rt.vmArgs", name);
	if (value == TRISTATE_UNKNOWN)
		value = flag_in_counter(target, "java.rt.vmFlags", name);
	return value;
}

bool target_is_peer(const struct target *target, int socket)
{
	struct ucred peer;
	socklen_t size = sizeof peer;
	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.pid == target->pid;
}

bool target_sees_us(const struct target *target)
{
	return target->status.namespace_pid == target->pid;
}

int target_open(struct target *target, int pid, struct error *err)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d", pid);
	*target = (struct target){.pid = pid,
				  .proc_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
				  .own_proc_fd = -1};
	memory_init(&target->memory, -1);
	libraries_init(&target->libraries, &target->memory, open_in_target, target);

	if (!target_refresh_stat(target) ||
	    !proc_read_status(target->proc_fd, "status", &target->status))
		return error_set(err, ERROR_GONE,
				 "`jdiag ps` lists the JVMs; in a debug container, use kubectl "
				 "debug --target",
				 "there is no process %d", pid);
	if (target->status.tgid != pid) {
		error_set(err, ERROR_USAGE, NULL, "%d is a thread, not a process", pid);
		return error_set_next(err, "its process is %d", target->status.tgid);
	}
	if (helper_start(&target->helper, pid, target->proc_fd, err) < 0)
		return -1;
	bool has_nspid = target->status.namespace_pid;
	target_inspect(target);
	if (!has_nspid && !target_sees_us(target)) {
		snprintf(path, sizeof path, "/proc/%d", target->status.namespace_pid);
		target->own_proc_fd =
			helper_call_for_fd(&target->helper, HELPER_OPEN_DIRECTORY, path);
	}
	tasks_init(&target->tasks, target->proc_fd, !target_sees_us(target), target->own_proc_fd);
	return 0;
}

void target_deinit(struct target *target)
{
	if (!target->pid)
		return;
	helper_stop(&target->helper);
	vmstructs_deinit(&target->vmstructs);
	libraries_deinit(&target->libraries);
	memory_deinit(&target->memory);
	tasks_deinit(&target->tasks);
	cgroup_deinit(&target->cgroup);
	perfdata_deinit(&target->perfdata);
	maps_deinit(&target->maps);
	command_line_deinit(&target->command_line);
	fd_close(&target->own_proc_fd);
	fd_close(&target->proc_fd);
	target->pid = 0;
}

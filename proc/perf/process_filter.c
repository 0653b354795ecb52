#include "proc/perf/process_filter.h"

#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "core/cleanup.h"

/* Inside the kernel, a device number has this many bits for the minor number. */
#define KERNEL_MINOR_BITS 20

#define INSTRUCTION(operation, to, from, offset, value)                                            \
	{                                                                                          \
		.code = (operation), .dst_reg = (to), .src_reg = (from), .off = (offset),          \
		.imm = (int32_t)(value)                                                            \
	}
#define SET(to, value) INSTRUCTION(BPF_ALU | BPF_MOV | BPF_K, to, 0, 0, value)
#define SKIP_UNLESS(reg, value, count) INSTRUCTION(BPF_JMP | BPF_JNE | BPF_K, reg, 0, count, value)
#define EXIT INSTRUCTION(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

int process_filter_load(int proc_fd, int namespace_pid)
{
	struct stat namespace;
	if (!namespace_pid || fstatat(proc_fd, "ns/pid", &namespace, 0) < 0 ||
	    namespace.st_ino > UINT32_MAX)
		return -1;
	uint32_t device = major(namespace.st_dev) << KERNEL_MINOR_BITS | minor(namespace.st_dev);
	const int16_t info = -(int16_t)sizeof(struct bpf_pidns_info);
	const int16_t tgid = (int16_t)(info + (int16_t)offsetof(struct bpf_pidns_info, tgid));

	/*
	 * struct bpf_pidns_info info;
	 * return !bpf_get_ns_current_pid_tgid(device, inode, &info, sizeof info) &&
	 *        info.tgid == namespace_pid;
	 */
	const struct bpf_insn program[] = {
		INSTRUCTION(BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, info, 0),
		SET(BPF_REG_1, device),
		SET(BPF_REG_2, namespace.st_ino),
		INSTRUCTION(BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_10, 0, 0),
		INSTRUCTION(BPF_ALU64 | BPF_ADD, BPF_REG_3, 0, 0, info),
		SET(BPF_REG_4, sizeof(struct bpf_pidns_info)),
		INSTRUCTION(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_ns_current_pid_tgid),
		SKIP_UNLESS(BPF_REG_0, 0, 4),
		INSTRUCTION(BPF_LDX | BPF_MEM | BPF_W, BPF_REG_1, BPF_REG_10, tgid, 0),
		SKIP_UNLESS(BPF_REG_1, namespace_pid, 2),
		SET(BPF_REG_0, 1),
		EXIT,
		SET(BPF_REG_0, 0),
		EXIT,
	};
	union bpf_attr request;
	memset(&request, 0, sizeof request);
	request.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	request.insn_cnt = COUNT_OF(program);
	request.insns = (uintptr_t)program;
	request.license = (uintptr_t) "Apache-2.0";
	strcpy(request.prog_name, "jdiag_filter");
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

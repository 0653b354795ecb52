#include "helper/credentials.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "proc/proc.h"

static int keep_only_capabilities(uint64_t wanted)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2] = {0};
	if (syscall(SYS_capget, &header, sets) < 0)
		return -1;
	for (int i = 0; i < 2; i++) {
		sets[i].permitted &= (uint32_t)(wanted >> (32 * i));
		sets[i].effective = sets[i].permitted;
		sets[i].inheritable = 0;
	}
	return (int)syscall(SYS_capset, &header, sets);
}

int credentials_assume(int proc_fd, bool keep_ptrace)
{
	struct proc_status status;
	if (!proc_read_status(proc_fd, "status", &status))
		return -1;

	/* Only a privileged process can change its groups, and only such a process needs to. */
	(void)!setgroups(status.group_count, status.groups);

	/*
	 * setns fails harmlessly if the namespace is already ours. In another namespace the ids
	 * have other values, so they are read again.
	 */
	AUTO_FD int user_namespace = openat(proc_fd, "ns/user", O_RDONLY | O_CLOEXEC);
	if (user_namespace >= 0 && setns(user_namespace, CLONE_NEWUSER) == 0 &&
	    !proc_read_status(proc_fd, "status", &status))
		return -1;

	prctl(PR_SET_KEEPCAPS, keep_ptrace);
	bool switched = (getegid() == status.gid && getgid() == status.gid) ||
			setresgid(status.gid, status.gid, status.gid) == 0;
	if (geteuid() != status.uid || getuid() != status.uid)
		switched &= setresuid(status.uid, status.uid, status.uid) == 0;
	uint64_t capabilities = status.permitted_capabilities;
	if (keep_only_capabilities(capabilities | (uint64_t)keep_ptrace << CAP_SYS_PTRACE) < 0)
		return -1;
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	errno = EPERM;
	return switched ? 0 : -1;
}

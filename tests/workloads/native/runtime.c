/*
 * Usage: runtime UID GID CAPABILITIES FILTER COMMAND...
 * The last steps of a container runtime: the user, the mask of capabilities, no new privileges, and
 * the seccomp filter in the file FILTER.
 */
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	static struct sock_filter rules[BPF_MAXINSNS];
	if (count < 6)
		return 2;
	uid_t uid = (uid_t)strtoul(arguments[1], NULL, 10);
	gid_t gid = (gid_t)strtoul(arguments[2], NULL, 10);
	unsigned long long kept = strtoull(arguments[3], NULL, 16);
	int fd = open(arguments[4], O_RDONLY | O_CLOEXEC);
	ssize_t bytes = fd < 0 ? -1 : read(fd, rules, sizeof rules);
	struct sock_fprog filter = {(unsigned short)((size_t)bytes / sizeof rules[0]), rules};
	for (int capability = 0; capability < 64; capability++)
		if (!(kept >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
	if (bytes > 0 && setgroups(1, &gid) == 0 && setgid(gid) == 0 && setuid(uid) == 0 &&
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
		execvp(arguments[5], arguments + 5);
	perror("runtime");
	return 1;
}

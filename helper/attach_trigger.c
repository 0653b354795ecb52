#include "helper/attach_trigger.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "helper/resolve_in_root.h"
#include "proc/proc.h"

#define NAME_BYTES 48

static const char *trigger_name(const struct knock *knock, char name[NAME_BYTES])
{
	snprintf(name, NAME_BYTES, ".attach_pid%d", knock->namespace_pid);
	return name;
}

static bool has_socket(const struct knock *knock)
{
	char path[NAME_BYTES];
	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, knock->namespace_pid);
	AUTO_FD int socket = jail_find(knock->root, path, S_IFSOCK);
	return socket >= 0;
}

static bool is_alive(const struct knock *knock)
{
	struct proc_stat stat;
	return proc_read_stat(knock->proc_fd, "stat", &stat) && stat.state != 'Z';
}

static int send_quit(const struct knock *knock)
{
	/* Through the descriptor, the signal cannot reach another process that got the same pid. */
	if (syscall(SYS_pidfd_send_signal, knock->proc_fd, SIGQUIT, NULL, 0) == 0)
		return 0;
	return errno != ESRCH && is_alive(knock) ? kill(knock->pid, SIGQUIT) : -1;
}

int knock_begin(struct knock *knock)
{
	if (knock->trigger >= 0)
		return 0;
	char name[NAME_BYTES];
	struct stat status;
	AUTO_FD int folder = jail_find(knock->root, "/tmp", S_IFDIR);
	AUTO_FD int trigger =
		folder < 0 ? -1
			   : openat(folder, trigger_name(knock, name),
				    O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	if (trigger < 0 || fstat(trigger, &status) < 0)
		return -1;
	errno = EEXIST;
	if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
		return -1; /* HotSpot would ignore it */
	if (flock(trigger, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return 0;

	knock->folder = fd_take(&folder);
	knock->trigger = fd_take(&trigger);
	if (knock_settle(knock, false) || send_quit(knock) == 0)
		return 0;
	int failure = errno;
	knock_settle(knock, true);
	errno = failure;
	return -1;
}

bool knock_settle(struct knock *knock, bool give_up)
{
	if (knock->trigger < 0)
		return true;
	if (!give_up && !has_socket(knock) && is_alive(knock))
		return false;
	char name[NAME_BYTES];
	unlinkat(knock->folder, trigger_name(knock, name), 0);
	fd_close(&knock->folder);
	fd_close(&knock->trigger);
	return true;
}

#include "helper/attach_trigger.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "helper/attach_wire.h"
#include "helper/resolve_in_root.h"
#include "proc/proc.h"

#define NAME_BYTES 48

static const char *trigger_name(const struct attach_trigger *trigger, char name[NAME_BYTES])
{
	snprintf(name, NAME_BYTES, ".attach_pid%d", trigger->namespace_pid);
	return name;
}

static bool has_socket(const struct attach_trigger *trigger)
{
	char path[NAME_BYTES];
	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, trigger->namespace_pid);
	AUTO_FD int socket = resolve_in_root(trigger->root, path, S_IFSOCK);
	return socket >= 0;
}

static bool is_alive(const struct attach_trigger *trigger)
{
	struct proc_stat stat;
	return proc_read_stat(trigger->proc_fd, "stat", &stat) && stat.state != 'Z';
}

static int send_quit(const struct attach_trigger *trigger)
{
	/* A signal sent through the descriptor cannot reach another process that reuses the pid. */
	if (syscall(SYS_pidfd_send_signal, trigger->proc_fd, SIGQUIT, NULL, 0) == 0)
		return 0;
	return errno != ESRCH && is_alive(trigger) ? kill(trigger->pid, SIGQUIT) : -1;
}

int attach_trigger_send(struct attach_trigger *trigger)
{
	if (trigger->file >= 0)
		return 0;
	char name[NAME_BYTES];
	struct stat status;
	AUTO_FD int directory = resolve_in_root(trigger->root, "/tmp", S_IFDIR);
	AUTO_FD int file =
		directory < 0
			? -1
			: openat(directory, trigger_name(trigger, name),
				 O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	if (file < 0 || fstat(file, &status) < 0)
		return -1;
	errno = EEXIST;
	if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
		return -1; /* HotSpot ignores a trigger file of another user */
	if (flock(file, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return 0;

	trigger->directory = fd_take(&directory);
	trigger->file = fd_take(&file);
	if (attach_trigger_remove(trigger, false) || send_quit(trigger) == 0)
		return 0;
	int failure = errno;
	attach_trigger_remove(trigger, true);
	errno = failure;
	return -1;
}

bool attach_trigger_remove(struct attach_trigger *trigger, bool force)
{
	if (trigger->file < 0)
		return true;
	if (!force && !has_socket(trigger) && is_alive(trigger))
		return false;
	char name[NAME_BYTES];
	unlinkat(trigger->directory, trigger_name(trigger, name), 0);
	fd_close(&trigger->directory);
	fd_close(&trigger->file);
	return true;
}

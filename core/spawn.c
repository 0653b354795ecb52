#include "core/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>

static char **make_environment(const char *variable)
{
	size_t count = 0, kept = 0, name_length = variable ? strcspn(variable, "=") + 1 : 0;
	while (environ[count])
		count++;
	char **list = (char **)calloc(count + 2, sizeof(char *));
	for (size_t i = 0; list && i < count; i++)
		if (!variable || strncmp(environ[i], variable, name_length) != 0)
			list[kept++] = environ[i];
	if (list)
		list[kept] = (char *)variable;
	return list;
}

int spawn_program(const struct spawn_config *terms, pid_t *pid, struct error *err)
{
	AUTO_FREE char **environment = make_environment(terms->variable);
	if (!environment)
		return error_no_memory(err);
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	int failure = 0;
	for (int fd = 0; !failure && fd < SPAWN_FDS; fd++)
		failure = terms->fds[fd] < 0
				  ? posix_spawn_file_actions_addopen(&files, fd, "/dev/null",
								     O_RDWR, 0)
				  : posix_spawn_file_actions_adddup2(&files, terms->fds[fd], fd);

	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_t settings;
	posix_spawnattr_init(&settings);
	posix_spawnattr_setsigmask(&settings, &none);
	posix_spawnattr_setsigdefault(&settings, &all);
	posix_spawnattr_setflags(&settings,
				 (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
					 (terms->has_own_group ? POSIX_SPAWN_SETPGROUP : 0)));
	if (!failure)
		failure = posix_spawnp(pid, terms->words[0], &files, &settings,
				       (char *const *)terms->words, environment);
	posix_spawnattr_destroy(&settings);
	posix_spawn_file_actions_destroy(&files);
	errno = failure;
	return failure ? error_from_errno(err, "install it, and put it on the PATH",
					  "cannot run %s", terms->words[0])
		       : 0;
}

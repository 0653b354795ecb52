#include "core/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>

/* The caller frees the array. The strings are borrowed. */
static char **environment_with(const char *variable)
{
	size_t count = 0;
	while (environ[count])
		count++;
	char **list = (char **)calloc(count + 2, sizeof(char *));
	if (!list)
		return NULL;
	size_t kept = 0, prefix_length = variable ? strcspn(variable, "=") + 1 : 0;
	for (size_t i = 0; i < count; i++)
		if (!variable || strncmp(environ[i], variable, prefix_length) != 0)
			list[kept++] = environ[i];
	list[kept] = (char *)variable;
	return list;
}

/* Returns 0 or an errno value. */
static int add_descriptors(posix_spawn_file_actions_t *actions, const int fds[SPAWN_FDS])
{
	int failure = 0;
	for (int fd = 0; !failure && fd < SPAWN_FDS; fd++)
		failure = fds[fd] < 0 ? posix_spawn_file_actions_addopen(actions, fd, "/dev/null",
									 O_RDWR, 0)
				      : posix_spawn_file_actions_adddup2(actions, fds[fd], fd);
	return failure;
}

static void init_attributes(posix_spawnattr_t *attributes, bool new_process_group)
{
	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(attributes);
	posix_spawnattr_setsigmask(attributes, &none);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setflags(attributes,
				 (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
					 (new_process_group ? POSIX_SPAWN_SETPGROUP : 0)));
}

int spawn_program(const struct spawn_config *config, pid_t *pid, struct error *err)
{
	AUTO_FREE char **environment = environment_with(config->extra_variable);
	if (!environment)
		return error_no_memory(err);
	posix_spawnattr_t attributes;
	init_attributes(&attributes, config->new_process_group);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);

	int failure = add_descriptors(&actions, config->fds);
	if (!failure)
		failure = posix_spawnp(pid, config->argv[0], &actions, &attributes,
				       (char *const *)config->argv, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (!failure)
		return 0;
	errno = failure;
	return error_from_errno(err, "check that it is installed and on the PATH", "cannot run %s",
				config->argv[0]);
}

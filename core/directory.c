#include "core/directory.h"

#include <stdbool.h>
#include <string.h>

#define SORT_FLAGS (DIRECTORY_SORT_BY_NAME | DIRECTORY_SORT_BY_VERSION)

int directory_open(struct directory *directory, int parent, const char *path, unsigned flags)
{
	int no_follow = flags & DIRECTORY_NO_FOLLOW ? O_NOFOLLOW : 0;
	return directory_adopt(directory,
			       openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | no_follow),
			       flags);
}

int directory_adopt(struct directory *directory, int fd, unsigned flags)
{
	*directory = (struct directory){
		.fd = fd, .stream = fd < 0 ? NULL : fdopendir(fd), .flags = flags};
	if (!directory->stream) {
		fd_close(&directory->fd);
		return -1;
	}
	if (flags & SORT_FLAGS)
		directory->sorted_count =
			scandirat(fd, ".", &directory->sorted, NULL,
				  flags & DIRECTORY_SORT_BY_VERSION ? versionsort : alphasort);
	if (directory->sorted_count >= 0)
		return 0;
	directory_close(directory);
	return -1;
}

void directory_close(struct directory *directory)
{
	int saved = errno;
	for (int i = 0; i < directory->sorted_count; i++)
		free(directory->sorted[i]);
	free((void *)directory->sorted);
	if (directory->stream)
		closedir(directory->stream);
	*directory = (struct directory){.fd = -1};
	errno = saved;
}

static const struct dirent *read_entry(struct directory *directory)
{
	if (!(directory->flags & SORT_FLAGS))
		return directory->stream ? readdir(directory->stream) : NULL;
	return directory->next_sorted < directory->sorted_count
		       ? directory->sorted[directory->next_sorted++]
		       : NULL;
}

static bool is_skipped(const struct directory *directory, const char *name)
{
	if (directory->flags & DIRECTORY_SKIP_HIDDEN)
		return name[0] == '.';
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

const struct dirent *directory_next(struct directory *directory)
{
	const struct dirent *entry = read_entry(directory);
	while (entry && is_skipped(directory, entry->d_name))
		entry = read_entry(directory);
	return entry;
}

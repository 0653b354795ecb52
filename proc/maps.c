#include "proc/maps.h"

#include <string.h>

#include "core/text.h"

#define DELETED " (deleted)"

static bool take_hex(const char **at, uint64_t *value, char separator)
{
	return text_take_number(at, 16, value) && *(*at)++ == separator;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static void add_line(struct maps *maps, char *line)
{
	struct mapped_file file = {0};
	uint64_t offset, device;
	const char *at = line;
	if (!take_hex(&at, &file.start, '-') || !take_hex(&at, &file.end, ' ') ||
	    strnlen(at, 5) < 5)
		return;
	file.executable = at[2] == 'x';
	at += 5;
	if (!take_hex(&at, &offset, ' ') || !take_hex(&at, &device, ':') ||
	    !take_hex(&at, &device, ' ') || !text_take_number(&at, 10, &file.inode))
		return;
	file.path = at + strspn(at, " ");
	if (file.path[0] != '/' && strcmp(file.path, "[vdso]") != 0)
		return;
	file.deleted = text_ends_with(file.path, DELETED);
	if (file.deleted)
		line[strlen(line) - strlen(DELETED)] = 0;

	struct mapped_file *last = table_row(&maps->files, maps->files.count - 1);
	if (offset && last && last->inode == file.inode && strcmp(last->path, file.path) == 0) {
		last->end = file.end;
		last->executable |= file.executable;
	} else if (!offset) {
		table_append(&maps->files, &file);
	}
}

void maps_parse(struct maps *maps, struct buffer *text)
{
	maps_deinit(maps);
	maps->text = *text;
	*text = (struct buffer){0};
	maps->files = table_of(sizeof(struct mapped_file), 0, MAPS_MAX_FILES);
	maps->count = 0;
	for (char *rest = (char *)maps->text.data, *line; (line = strsep(&rest, "\n"));
	     maps->count++)
		add_line(maps, line);
}

void maps_deinit(struct maps *maps)
{
	buffer_deinit(&maps->text);
	table_deinit(&maps->files);
}

const struct mapped_file *maps_file(const struct maps *maps, uint32_t index)
{
	return table_row(&maps->files, index);
}

const struct mapped_file *maps_find(const struct maps *maps, const char *text)
{
	const struct mapped_file *file;
	for (uint32_t i = 0; (file = maps_file(maps, i)) && !strstr(file->path, text);)
		i++;
	return file;
}

const struct mapped_file *maps_find_library(const struct maps *maps, const char *name)
{
	const struct mapped_file *file;
	for (uint32_t i = 0; (file = maps_file(maps, i)); i++) {
		const char *slash = strrchr(file->path, '/');
		if (file->executable && slash && strcmp(slash + 1, name) == 0)
			break;
	}
	return file;
}

#include "proc/maps.h"

#include <string.h>

#include "core/text.h"

#define DELETED " (deleted)"

static bool take_hex(const char **at, uint64_t *value, char separator)
{
	return text_take_number(at, 16, value) && *(*at)++ == separator;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
bool maps_parse_line(char *line, struct mapping *mapping)
{
	uint64_t device;
	const char *at = line;
	if (!take_hex(&at, &mapping->start, '-') || !take_hex(&at, &mapping->end, ' ') ||
	    strnlen(at, 5) < 5)
		return false;
	mapping->is_accessible = !text_starts_with(at, "---");
	mapping->is_writable = at[1] == 'w';
	mapping->is_executable = at[2] == 'x';
	mapping->is_shared = at[3] == 's';
	at += 5;
	if (!take_hex(&at, &mapping->offset, ' ') || !take_hex(&at, &device, ':') ||
	    !take_hex(&at, &device, ' ') || !text_take_number(&at, 10, &mapping->inode))
		return false;
	mapping->path = at + strspn(at, " ");
	mapping->is_deleted = text_ends_with(mapping->path, DELETED);
	if (mapping->is_deleted)
		line[strlen(line) - strlen(DELETED)] = 0;
	return true;
}

static void add_line(struct maps *maps, char *line)
{
	struct mapping mapping;
	if (!maps_parse_line(line, &mapping) ||
	    (mapping.path[0] != '/' && strcmp(mapping.path, "[vdso]") != 0))
		return;
	struct mapped_file file = {mapping.start, mapping.end,		 mapping.inode,
				   mapping.path,  mapping.is_executable, mapping.is_deleted};
	struct mapped_file *last = table_row(&maps->files, maps->files.count - 1);
	if (mapping.offset && last && last->inode == file.inode &&
	    strcmp(last->path, file.path) == 0) {
		last->end = file.end;
		last->executable |= file.executable;
	} else if (!mapping.offset) {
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

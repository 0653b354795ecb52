#include "proc/elf/libraries.h"

#include <string.h>
#include <sys/stat.h>

struct cached_frame {
	uint64_t address;
	frame_id frame;
};

void libraries_init(struct libraries *libraries, struct memory *memory,
		    int (*open_file)(void *context, const char *path), void *context)
{
	*libraries = (struct libraries){
		.memory = memory,
		.open_file = open_file,
		.context = context,
		.rows = table_of(sizeof(struct library), 0, LIBRARIES_MAX_COUNT),
		.frames = table_of(sizeof(struct cached_frame), sizeof(uint64_t),
				   LIBRARIES_MAX_CACHED_FRAMES),
	};
}

/* Returns whether any row still held a library. */
static bool free_rows(struct table *rows)
{
	bool any = false;
	struct library *library;
	for (uint32_t i = 0; (library = table_row(rows, i)); i++) {
		any |= library->path != NULL;
		free(library->path);
		symbols_deinit(&library->symbols);
	}
	table_deinit(rows);
	return any;
}

void libraries_deinit(struct libraries *libraries)
{
	free_rows(&libraries->rows);
	table_deinit(&libraries->frames);
}

static struct library *row_at(const struct table *rows, uint64_t address)
{
	for (uint32_t low = 0, high = rows->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		struct library *library = table_row(rows, middle);
		if (address < library->start)
			high = middle;
		else if (address >= library->end)
			low = middle + 1;
		else
			return library;
	}
	return NULL;
}

void libraries_update(struct libraries *libraries, const struct maps *maps)
{
	struct table old = libraries->rows;
	libraries->rows = table_of(sizeof(struct library), 0, LIBRARIES_MAX_COUNT);
	const struct mapped_file *file;
	for (uint32_t i = 0; (file = maps_file(maps, i)); i++) {
		struct library fresh = {
			.start = file->start, .end = file->end, .inode = file->inode};
		struct library *row = file->executable
					      ? table_row(&libraries->rows,
							  table_append(&libraries->rows, &fresh))
					      : NULL;
		struct library *known = row_at(&old, file->start);
		if (row && known && known->start == file->start && known->inode == file->inode) {
			*row = *known;
			*known = fresh;
		} else if (row) {
			row->path = strdup(file->path);
		}
	}
	if (free_rows(&old)) {
		libraries->generation++;
		table_deinit(&libraries->frames);
		memory_drop_constant_cache(libraries->memory);
	}
}

struct library *libraries_at(struct libraries *libraries, uint64_t address)
{
	struct library *library = row_at(&libraries->rows, address);
	if (!library || !library->path)
		return NULL;
	if (!library->image_read) {
		library->image_read = image_read(&library->image, libraries->memory, library->start,
						 library->end);
		if (!library->image_read)
			library->image.bias = library->start; /* correct for any shared library */
	}
	return library;
}

static void read_symbols(struct libraries *libraries, struct library *library)
{
	if (library->symbols_read || libraries->symbol_bytes > LIBRARIES_MAX_SYMBOL_BYTES)
		return;
	library->symbols_read = true;

	/* After a package upgrade the path leads to another build, whose symbols would be wrong. */
	struct stat status;
	AUTO_FD int fd = libraries->open_file(libraries->context, library->path);
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == library->inode)
		symbols_read_file(&library->symbols, fd);
	if (!library->symbols.rows.count) {
		symbols_deinit(&library->symbols);
		image_read_symbols(&library->image, libraries->memory, &library->symbols);
	}
	libraries->symbol_bytes += library->symbols.names.length;
}

struct address_range libraries_find_object(struct libraries *libraries, struct library *library,
					   const char *name)
{
	if (!library)
		return (struct address_range){0};
	read_symbols(libraries, library);
	struct address_range range = symbols_range_of(&library->symbols, name);
	uint64_t bias = range.begin ? library->image.bias : 0;
	return (struct address_range){range.begin + bias, range.end + bias};
}

uint64_t libraries_find_symbol(struct libraries *libraries, struct library *library,
			       const char *name)
{
	return libraries_find_object(libraries, library, name).begin;
}

frame_id libraries_frame(struct libraries *libraries, uint64_t address, struct model *model)
{
	const struct cached_frame *known =
		table_row(&libraries->frames, table_find(&libraries->frames, &address));
	if (known)
		return known->frame;
	struct frame frame = {.kind = FRAME_NATIVE};
	struct library *library = libraries_at(libraries, address);
	if (!library)
		return model_intern_frame(model, &frame);

	read_symbols(libraries, library);
	const char *name = symbols_name_at(&library->symbols, address - library->image.bias);
	AUTO_BUFFER struct buffer demangled = {0};
	symbols_append_demangled(&demangled, name ? name : "");
	frame.name = model_intern(model, STRING_SYMBOL, buffer_text(&demangled));
	if (library->path[0] == '[')
		frame.module = model_intern(model, STRING_TRUSTED, "vdso");
	else if (strstr(library->path, "libjdiag-")) /* the agent's file name varies */
		frame.module = model_intern(model, STRING_PATH, "libjdiag.so");
	else
		frame.module = model_intern(model, STRING_PATH, library->path);

	struct cached_frame row = {address, model_intern_frame(model, &frame)};
	table_intern(&libraries->frames, &row);
	return row.frame;
}

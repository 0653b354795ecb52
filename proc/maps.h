/* The mappings of a process and the files behind them, from the text of /proc/PID/maps. */
#ifndef JDIAG_PROC_MAPS_H
#define JDIAG_PROC_MAPS_H

#include "core/buffer.h"
#include "core/table.h"

#define MAPS_MAX_FILES 65536

/* One line of the text. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	const char *path; /* points into the line; "" if anonymous, or a name such as "[heap]" */
	bool is_accessible;
	bool is_writable;
	bool is_executable;
	bool is_shared;
	bool is_deleted;
};

/* Cuts " (deleted)" off the line. */
bool maps_parse_line(char *line, struct mapping *mapping);

/* Consecutive mappings of one file, joined into one range. */
struct mapped_file {
	uint64_t start;
	uint64_t end;
	uint64_t inode;
	/* The path in the process's own file system, without " (deleted)"; or "[vdso]". */
	const char *path;
	bool executable;
	bool deleted;
};

struct maps {
	struct buffer text;
	struct table files; /* struct mapped_file, sorted by address */
	uint32_t count;	    /* of all mappings, including anonymous ones */
};

/* Takes ownership of the text. */
void maps_parse(struct maps *maps, struct buffer *text);
void maps_deinit(struct maps *maps);

const struct mapped_file *maps_file(const struct maps *maps, uint32_t index);

/* The first file with `text` in its path, or NULL. */
const struct mapped_file *maps_find(const struct maps *maps, const char *text);

/* The first file with an executable mapping and exactly this base name, or NULL. */
const struct mapped_file *maps_find_library(const struct maps *maps, const char *name);

#endif

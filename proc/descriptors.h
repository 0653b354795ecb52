/*
 * Counts the open descriptors of a process by kind, and its TCP sockets by state. Paths and
 * addresses are read, and never kept. A count is made in steps, because a process can have a
 * million descriptors.
 */
#ifndef JDIAG_PROC_DESCRIPTORS_H
#define JDIAG_PROC_DESCRIPTORS_H

#include <stdio.h>

#include "core/directory.h"
#include "core/model/facts.h"

#define DESCRIPTORS_MAX (1U << 21)
#define DESCRIPTORS_MAX_TABLE_LINES (1U << 22) /* the tables list a whole network namespace */
#define DESCRIPTORS_AT_ONCE_MS 200
#define DESCRIPTORS_TCP_TABLES 2
#define DESCRIPTOR_KINDS (METRIC_FD_OTHER - METRIC_FD_FILES + 1)

/* A zeroed one may be deinitialised. */
struct descriptor_count {
	uint32_t total;
	uint32_t kinds[DESCRIPTOR_KINDS]; /* from METRIC_FD_FILES on */
	bool lacks_kinds; /* the links may not be read, so only the total is known */

	int proc_fd;
	struct directory listing;
	struct table sockets;
	uint32_t unlisted[DESCRIPTORS_TCP_TABLES]; /* sockets that each table has yet to list */
	uint32_t table_index, lines;
	FILE *table;
};

/* Borrows a descriptor of /proc/PID, and takes one of /proc/PID/fd. Fails if that is -1. */
bool descriptors_begin(struct descriptor_count *count, int proc_fd, int listing_fd);
void descriptors_deinit(struct descriptor_count *count);

/* Does a little of the work. Returns false when the count is complete. */
bool descriptors_step(struct descriptor_count *count);

/*
 * Makes a whole count, and writes its `kinds` to `out_fd`. This is for the helper process, which
 * can read the links where jdiag may not. Returns -1 with errno set if that takes too long.
 */
int descriptors_write_kinds(int proc_fd, int out_fd);

/* The kind for the target of a link in /proc/PID/fd. `socket_inode` is 0 unless it is a socket. */
enum metric_id descriptors_kind_of_link(const char *link, uint64_t *socket_inode);

/* Parses a line of /proc/PID/net/tcp or tcp6. Returns the inode, or 0. */
uint64_t descriptors_parse_socket(const char *line, enum metric_id *kind);

#endif

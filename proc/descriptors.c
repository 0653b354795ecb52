#include "proc/descriptors.h"

#include <limits.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "core/clock.h"
#include "core/text.h"

#define ENTRIES_PER_STEP 64
#define LINE_BYTES 512
#define PROTOCOL_BYTES 32

#define INET_STATE_COLUMN 3
#define INET_INODE_COLUMN 9

/* A TCP socket counts among the other sockets until a table lists it. */
struct socket {
	uint64_t inode;
	uint64_t unlisted; /* descriptors of it */
};

/* The kernel goes through a large hash table for each of these, so only one that is needed is read.
 */
static const struct {
	const char *protocol;
	const char *path;
} tables[DESCRIPTORS_TCP_TABLES] = {{"TCP", "net/tcp"}, {"TCPv6", "net/tcp6"}};

enum metric_id descriptors_kind_of_link(const char *link, uint64_t *socket_inode)
{
	*socket_inode = 0;
	if (text_starts_with(link, "socket:[")) {
		const char *at = link + strlen("socket:[");
		text_take_number(&at, 10, socket_inode);
		return METRIC_FD_OTHER_SOCKETS;
	}
	if (text_starts_with(link, "pipe:["))
		return METRIC_FD_PIPES;
	if (text_starts_with(link, "anon_inode:"))
		return strstr(link, "event") || strstr(link, "timerfd") || strstr(link, "notify")
			       ? METRIC_FD_EVENTS
			       : METRIC_FD_OTHER;
	if (link[0] != '/' || text_starts_with(link, "/memfd:"))
		return METRIC_FD_OTHER;
	return text_ends_with(link, " (deleted)") ? METRIC_FD_DELETED_FILES : METRIC_FD_FILES;
}

static uint64_t column(const char *line, int index, unsigned base)
{
	const char *at = line + strspn(line, " ");
	for (int i = 0; i < index; i++) {
		at += strcspn(at, " ");
		at += strspn(at, " ");
	}
	uint64_t value;
	return text_take_number(&at, base, &value) ? value : 0;
}

uint64_t descriptors_parse_socket(const char *line, enum metric_id *kind)
{
	uint64_t state = column(line, INET_STATE_COLUMN, 16);
	*kind = METRIC_FD_TCP_OTHER;
	if (state == TCP_LISTEN)
		*kind = METRIC_FD_TCP_LISTEN;
	else if (state == TCP_ESTABLISHED)
		*kind = METRIC_FD_TCP_ESTABLISHED;
	else if (state == TCP_CLOSE_WAIT)
		*kind = METRIC_FD_TCP_CLOSE_WAIT;
	return column(line, INET_INODE_COLUMN, 10);
}

static uint32_t *count_of(struct descriptor_count *count, enum metric_id kind)
{
	return &count->kinds[kind - METRIC_FD_FILES];
}

bool descriptors_begin(struct descriptor_count *count, int proc_fd, int listing_fd)
{
	*count = (struct descriptor_count){
		.proc_fd = proc_fd,
		.sockets = table_of(sizeof(struct socket), sizeof(uint64_t), DESCRIPTORS_MAX)};
	return directory_adopt(&count->listing, listing_fd, 0) == 0;
}

static void close_table(struct descriptor_count *count)
{
	if (count->table)
		fclose(count->table);
	count->table = NULL;
}

void descriptors_deinit(struct descriptor_count *count)
{
	directory_close(&count->listing);
	table_deinit(&count->sockets);
	close_table(count);
}

/* AT_STATX_DONT_SYNC keeps a network file system from asking its server. */
static bool is_directory(int listing, const char *name)
{
	struct statx status;
	return statx(listing, name, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
	       S_ISDIR(status.stx_mode);
}

static enum metric_id add_socket(struct descriptor_count *count, const char *name, uint64_t inode)
{
	char path[PATH_MAX], protocol[PROTOCOL_BYTES] = "";
	snprintf(path, sizeof path, "/proc/self/fd/%d/%s", count->listing.fd, name);
	getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
	if (text_starts_with(protocol, "UNIX"))
		return METRIC_FD_UNIX;
	if (text_starts_with(protocol, "UDP"))
		return METRIC_FD_UDP;
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		if (strcmp(protocol, tables[i].protocol) != 0)
			continue;
		struct socket *socket = table_row(
			&count->sockets, table_intern(&count->sockets, &(struct socket){inode, 0}));
		if (socket && !socket->unlisted++)
			count->unlisted[i]++;
	}
	return METRIC_FD_OTHER_SOCKETS;
}

static void add_descriptor(struct descriptor_count *count, const char *name)
{
	char link[PATH_MAX];
	ssize_t length =
		count->lacks_kinds ? 0 : readlinkat(count->listing.fd, name, link, sizeof link - 1);
	if (length < 0 && errno == ENOENT)
		return; /* it has been closed */
	count->lacks_kinds |= length < 0 && (errno == EACCES || errno == EPERM);
	link[length > 0 ? length : 0] = 0;
	uint64_t inode;
	count->total++;
	enum metric_id kind = descriptors_kind_of_link(link, &inode);
	if (kind == METRIC_FD_FILES && is_directory(count->listing.fd, name))
		kind = METRIC_FD_DIRECTORIES;
	else if (inode)
		kind = add_socket(count, name, inode);
	++*count_of(count, kind);
}

static void add_table_line(struct descriptor_count *count, const char *line)
{
	enum metric_id kind;
	uint64_t inode = descriptors_parse_socket(line, &kind);
	struct socket *socket = table_row(&count->sockets, table_find(&count->sockets, &inode));
	if (!socket || !socket->unlisted)
		return;
	count->unlisted[count->table_index]--;
	*count_of(count, kind) += (uint32_t)socket->unlisted;
	*count_of(count, METRIC_FD_OTHER_SOCKETS) -= (uint32_t)socket->unlisted;
	socket->unlisted = 0;
}

static void open_table(struct descriptor_count *count)
{
	int fd = openat(count->proc_fd, tables[count->table_index].path, O_RDONLY | O_CLOEXEC);
	count->table = fd < 0 ? NULL : fdopen(fd, "r");
	if (!count->table)
		fd_close(&fd);
}

/* Returns false if there is no more to read. */
static bool read_table_line(struct descriptor_count *count)
{
	if (count->table_index == COUNT_OF(tables) || count->lines++ == DESCRIPTORS_MAX_TABLE_LINES)
		return false;
	bool is_needed = count->unlisted[count->table_index];
	if (is_needed && !count->table)
		open_table(count);
	char line[LINE_BYTES];
	if (is_needed && count->table && fgets(line, sizeof line, count->table)) {
		add_table_line(count, line);
	} else {
		close_table(count);
		count->table_index++;
	}
	return true;
}

bool descriptors_step(struct descriptor_count *count)
{
	for (int i = 0; i < ENTRIES_PER_STEP; i++) {
		const struct dirent *entry =
			count->total < DESCRIPTORS_MAX ? directory_next(&count->listing) : NULL;
		if (entry) {
			add_descriptor(count, entry->d_name);
			continue;
		}
		directory_close(&count->listing);
		if (!read_table_line(count))
			return false;
	}
	return true;
}

int descriptors_write_kinds(int proc_fd, int out_fd)
{
	struct descriptor_count count;
	int64_t until_ns = clock_monotonic_ns() + DESCRIPTORS_AT_ONCE_MS * NS_PER_MS;
	bool is_open =
		descriptors_begin(&count, proc_fd, openat(proc_fd, "fd", O_RDONLY | O_CLOEXEC));
	bool has_more = is_open;
	while (has_more && clock_monotonic_ns() < until_ns)
		has_more = descriptors_step(&count);
	descriptors_deinit(&count);
	errno = has_more ? ETIMEDOUT : EACCES;
	if (!is_open || has_more || count.lacks_kinds)
		return -1;
	return pwrite(out_fd, count.kinds, sizeof count.kinds, 0) == sizeof count.kinds ? 0 : -1;
}

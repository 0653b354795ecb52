/* The envoy's state, for the handlers of its orders. Each returns the answer's number. */
#ifndef JDIAG_HELPER_ERRAND_H
#define JDIAG_HELPER_ERRAND_H

#include "helper/attach_trigger.h"
#include "helper/protocol.h"
#include "helper/tmpdir.h"

#define TEMP_FILES_MAX 8
#define CLEANUP_COMMAND_BYTES 256

struct temp_file {
	int directory;
	char name[NAME_MAX + 1];
};

struct helper_state {
	int root;
	struct attach_trigger trigger;
	struct temp_file temp_files[TEMP_FILES_MAX];
	size_t temp_file_count;
	int shared_fd;
	bool is_tracer;
	int memory;
	struct helper_tmpdir tmpdir;
	char cleanup_command[CLEANUP_COMMAND_BYTES];

	/* Of the order in hand. */
	struct helper_request request;
	int request_fd;
	int result;
};

/* serve.c */
int resolve(const struct helper_state *state, const char *path, mode_t type);
int reply_with_fd(struct helper_state *state, int fd);

/* Returns a connected socket that does not block, or -1. */
int connect_to(const struct helper_state *state, const char *name);

/* room_orders.c */
int do_open_directory(struct helper_state *state);
int do_tmpdir_remove_stale(struct helper_state *state);
int do_tmpdir_create(struct helper_state *state);
int do_tmpdir_use(struct helper_state *state);
int do_set_cleanup_command(struct helper_state *state);

/* Has the JVM run the will, if there is one, and then clears the room. */
void run_cleanup(struct helper_state *state);

#endif

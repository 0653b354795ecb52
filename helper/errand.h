/* The envoy's state, for the handlers of its orders. Each returns the answer's number. */
#ifndef JDIAG_HELPER_ERRAND_H
#define JDIAG_HELPER_ERRAND_H

#include "helper/attach_trigger.h"
#include "helper/protocol.h"
#include "helper/tmpdir.h"

#define MAX_LEFTOVERS 8
#define WILL_BYTES 256

struct leftover {
	int folder;
	char name[NAME_MAX + 1];
};

struct errand {
	int root;
	struct knock knock;
	struct leftover leftovers[MAX_LEFTOVERS];
	size_t leftover_count;
	int shown;
	bool is_tracer;
	int memory;
	struct room room;
	char will[WILL_BYTES];

	/* Of the order in hand. */
	struct envoy_order order;
	int given;
	int result;
};

/* serve.c */
int errand_find(const struct errand *errand, const char *path, mode_t type);
int errand_answer_with(struct errand *errand, int fd);

/* Returns a connected socket that does not block, or -1. */
int errand_connect(const struct errand *errand, const char *name);

/* room_orders.c */
int errand_open_folder(struct errand *errand);
int errand_sweep(struct errand *errand);
int errand_make_room(struct errand *errand);
int errand_use_room(struct errand *errand);
int errand_note_will(struct errand *errand);

/* Has the JVM run the will, if there is one, and then clears the room. */
void errand_vacate(struct errand *errand);

#endif

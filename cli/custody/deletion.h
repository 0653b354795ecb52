/* Deletes an artifact that has been judged, and records that first. */
#ifndef JDIAG_CLI_CUSTODY_DELETION_H
#define JDIAG_CLI_CUSTODY_DELETION_H

#include "cli/custody/labelled.h"
#include "cli/custody/trail.h"

enum deletion {
	DELETION_DONE,
	DELETION_HELD,
	DELETION_NEEDLESS, /* another has done it */
};

/* `fd` is the file `name` of `folder`. `why` may be NULL. Returns an enum deletion, or -1. */
int deletion_carry_out(struct trail *trail, int folder, const char *name, int fd,
		       struct labelled *found, const char *why, struct error *err);

#endif

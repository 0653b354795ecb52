/*
 * Looks up user names in a file in the format of /etc/passwd. getpwuid() does not work in a
 * statically linked program, and cannot read a container's file.
 */
#ifndef JDIAG_CORE_PASSWD_H
#define JDIAG_CORE_PASSWD_H

#include "core/buffer.h"

#define PASSWD_MAX_BYTES ((size_t)4 << 20) /* the rest of a larger file is ignored */

/*
 * Reads `fd` and appends the login name of the first entry with this uid. Appends nothing if there
 * is no such entry, or if `fd` is -1. The name is untrusted text.
 */
void passwd_append_name(int fd, uid_t uid, struct buffer *out);

#endif

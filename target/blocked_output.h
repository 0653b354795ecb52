/* Detects that a process's output pipe, socket or terminal is full, so that a write would block. */
#ifndef JDIAG_TARGET_BLOCKED_OUTPUT_H
#define JDIAG_TARGET_BLOCKED_OUTPUT_H

#include "target/target.h"

/* True if the pipe, socket or terminal stays full for 0.2 s. Returns at once if it has space. */
bool blocked_output_check(struct target *target, int descriptor);

#endif

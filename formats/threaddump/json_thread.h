/* One thread of a JSON dump, as Thread.dump_to_file or Spring Actuator writes it. */
#ifndef JDIAG_FORMATS_THREADDUMP_JSON_THREAD_H
#define JDIAG_FORMATS_THREADDUMP_JSON_THREAD_H

#include <jansson.h>

#include "formats/threaddump/lines.h"
#include "formats/threaddump/lock_holders.h"
#include "formats/threaddump/stack_parser.h"

struct json_threads {
	struct model *model;
	struct dump *dump;
	struct lock_holders holders;
	struct stack_parser stack;
};

/* Whether the value is a thread in either form. */
bool json_thread_recognise(const json_t *entry);

void json_thread_add(struct json_threads *threads, const json_t *entry);

#endif

/* Captures written as folded stacks, for the tests of analysis/ and report/. */
#ifndef JDIAG_TESTS_UNIT_CAPTURE_BUILDER_H
#define JDIAG_TESTS_UNIT_CAPTURE_BUILDER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/clock.h"
#include "core/model/capture_private.h"

/* "pkg.Class.method:LINE" is a Java frame, and a name without a dot a native one. */
static inline frame_id build_frame(struct model *model, char *text)
{
	struct frame frame = {.kind = FRAME_NATIVE};
	char *dot = strrchr(text, '.'), *colon = strrchr(text, ':');
	if (dot && colon) {
		frame.line = (int32_t)strtol(colon + 1, NULL, 10);
		*colon = 0;
	}
	if (dot) {
		*dot = 0;
		frame.kind = FRAME_JAVA;
		frame.class_name = model_intern(model, STRING_CLASS, text);
	}
	frame.name = model_intern(model, dot ? STRING_METHOD : STRING_SYMBOL, dot ? dot + 1 : text);
	return model_intern_frame(model, &frame);
}

/* Frames joined by ";", root first. A root of "!" is a broken one. */
static inline stack_id build_stack(struct model *model, const char *folded)
{
	AUTO_FREE char *copy = strdup(folded);
	stack_id stack = 0;
	for (char *rest = *folded ? copy : NULL; rest;) {
		char *name = strsep(&rest, ";");
		stack = *name == '!' ? model_broken_root(model, "test")
				     : model_push_frame(model, stack, build_frame(model, name));
	}
	return stack;
}

static inline thread_id build_thread(struct model *model, const char *name, uint32_t tid)
{
	return model_intern_thread(model, model_intern(model, STRING_THREAD_NAME, name), tid);
}

/* Marks the profile as taken for ten seconds. A count of 0 becomes 1. */
static inline void build_sample(struct model *model, const char *folded, struct sample sample)
{
	model->duration_ns = 10 * NS_PER_SECOND;
	model->profiles[sample.profile].taken = true;
	model->profiles[sample.profile].duration_ns = model->duration_ns;
	sample.stack = build_stack(model, folded);
	sample.count += !sample.count;
	model_add_sample(model, &sample);
}

static inline struct capture *build_capture(struct raw_capture *raw)
{
	struct capture *capture;
	struct error err;
	assert_int_equal(capture_mark_redacted(raw, &(struct redaction){0}, &capture, &err), 0);
	return capture;
}

/* A seeded number below `bound`. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*seed >> 33) % bound;
}

#endif

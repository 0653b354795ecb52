/*
 * Helpers for importing other tools' profiles. Such a profile gives each frame as one string, and
 * does not say whether it is a method, a symbol or a path. This module decides the kind of string,
 * and that kind decides how it is redacted.
 */
#ifndef JDIAG_FORMATS_PROFILE_IMPORTED_H
#define JDIAG_FORMATS_PROFILE_IMPORTED_H

#include "core/model/model.h"
#include "core/span.h"

/* What the profile says about a frame, besides its name. */
enum frame_hint {
	HINT_NONE,
	HINT_JAVA,
	HINT_NOT_JAVA,
	HINT_ROOT, /* it is the first of a folded stack, where perf puts the thread's name */
};

struct frame imported_frame(struct model *model, struct span name, enum frame_hint hint);

/* Whether the text is in brackets and stands for a frame, as "[unknown]" does. */
bool imported_is_bracketed_frame(struct span text);

/* Interns the reason why a stack is broken. An unknown reason is not trusted, so it is redacted. */
string_id imported_broken_reason(struct model *model, struct span text);

/* Parses a Java frame, or returns false. With `expected`, an unusual class name is accepted too. */
bool imported_java_frame(struct model *model, struct span name, bool expected, struct frame *frame);

/* Parses a step of a retention path, as the folded format has it. */
struct frame imported_retention_step(struct model *model, struct span text);

/* Whether the text is one of jdiag's own markers in a retention path, such as "[threads]". */
bool imported_is_marker(struct span text);

/* Interns a sample's class, or its resource. An unknown resource is not trusted. */
string_id imported_subject(struct model *model, enum profile_kind kind, struct span text);

/* The thread "[name tid=7]", or else the one with this whole name. */
thread_id imported_thread(struct model *model, struct span text);

/* Marks the profile as taken. Fails if it has samples in another unit, or a heap walk. */
int imported_begin_profile(struct model *model, enum profile_kind kind, bool is_counted,
			   struct error *err);

/* Adds `sample` with this count. A leaf that is the class of an object becomes its subject. */
int imported_add_sample(struct model *model, struct sample sample, uint64_t count,
			struct error *err);

#endif

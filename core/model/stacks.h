/*
 * Frames, and stacks as a prefix tree of them. Equal frames and equal stacks have equal ids, and
 * a node's parent has a lower id than the node. Id 0 is "none": the empty stack.
 */
#ifndef JDIAG_CORE_MODEL_STACKS_H
#define JDIAG_CORE_MODEL_STACKS_H

#include <stdbool.h>

#include "core/buffer.h"
#include "core/model/strings.h"

#define FRAMES_MAX_ROWS (1U << 20)
#define STACKS_MAX_ROWS (16U << 20) /* but see stack_budget.h */
#define STACK_MAX_DEPTH 16384	    /* readers refuse or cut a deeper stack */

#define FRAME_OMITTED_NAME "frames omitted"
#define FRAME_CANDIDATE_PREFIX "maybe "
#define CORE_KERNEL_MODULE "vmlinux" /* for a kernel function that is known to be in no module */

#define LINE_UNKNOWN 0
#define LINE_NATIVE_METHOD (-2)

typedef uint32_t frame_id;
typedef uint32_t stack_id;

enum frame_kind {
	FRAME_JAVA,
	FRAME_NATIVE,	 /* `name` is a symbol, or empty; `module` is the library's path */
	FRAME_STUB,	 /* code that the JVM generated; `name` is a symbol */
	FRAME_KERNEL,	 /* `name` is a symbol, or empty; `module` is the kernel module, if known */
	FRAME_BROKEN,	 /* a root: the stack was not walked to its base; `name` says why */
	FRAME_TRUNCATED, /* a root: the stack was deeper than the limit */
	FRAME_OMITTED,	 /* stands for frames in the middle of a shortened stack */
	FRAME_CANDIDATE, /* at the top: a Java method that the compiled code there may be from */

	/* The steps of a retention path. See retention_path.h. */
	FRAME_FIELD,	    /* `name` is a field that `class_name` declares */
	FRAME_STATIC_FIELD, /* the same for a static field */
	FRAME_OTHER_FIELD,  /* another field that also leads to the objects of the previous frame */
	FRAME_ELEMENT,	    /* the objects of `class_name` in a collection or an array */
	FRAME_MARKER,	    /* `name` is a STRING_TRUSTED of retention_path.h, shown in brackets */
};

static inline bool frame_kind_is_field(enum frame_kind kind)
{
	return kind == FRAME_FIELD || kind == FRAME_STATIC_FIELD || kind == FRAME_OTHER_FIELD;
}

static inline bool frame_kind_is_retention(enum frame_kind kind)
{
	return kind >= FRAME_FIELD;
}

struct frame {
	uint32_t kind; /* enum frame_kind */
	string_id class_name;
	string_id name;
	string_id file;
	string_id module;
	int32_t line;
};

struct stack_node {
	stack_id parent; /* the caller */
	frame_id frame;
};

struct model;

/*
 * In a table that is nearly full, a new frame loses its line number. A full one gives a
 * FRAME_OMITTED, and 0 is only for lack of memory.
 */
frame_id model_intern_frame(struct model *model, const struct frame *frame);

/*
 * The stack in which `parent` calls `frame`; `parent` itself if a table is full. Whatever can make
 * many stacks uses model_intern_stack instead, which leaves space for this.
 */
stack_id model_push_frame(struct model *model, stack_id parent, frame_id frame);

/* The same without adding a row: 0 if the model does not have that stack. */
stack_id model_find_callee(const struct model *model, stack_id parent, frame_id frame);

/* The one-frame stacks "[broken: REASON]" and "[truncated]". `reason` is jdiag's own text. */
stack_id model_broken_root(struct model *model, const char *reason);
stack_id model_truncated_root(struct model *model);

/* The stack without the kernel frames at its top. */
stack_id model_user_stack(const struct model *model, stack_id stack);

enum stack_mark {
	STACK_IS_BROKEN = 1,	/* it starts at a FRAME_BROKEN */
	STACK_IS_SHORTENED = 2, /* it has a FRAME_OMITTED */
};

/* The marks of each stack, by id, in memory that the caller frees; NULL for lack of memory. */
uint8_t *model_stack_marks(const struct model *model);

/* Copies the frames, leaf first, and returns how many. */
size_t model_stack_frames(const struct model *model, stack_id stack, frame_id *frames,
			  size_t capacity);

/*
 * By id: each stack's place in a depth-first order, in which similar stacks are near each other.
 * The caller frees it; NULL for lack of memory.
 */
uint32_t *model_stack_preorder(const struct model *model);

/*
 * Appends "pkg.Class.method", a symbol, "[libz.so.1]" or "[kernel]" for an unnamed function,
 * "[broken: REASON]", "[truncated]", "[frames omitted]" or "[maybe pkg.Class.method]", with control
 * characters escaped.
 */
void model_append_frame_name(const struct model *model, frame_id id, struct buffer *out);

#endif

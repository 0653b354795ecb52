/*
 * Classifies an imported frame. Redaction keeps classes, methods and symbols unchanged, so a string
 * gets one of those kinds only if it has the right syntax.
 */
#include <ctype.h>

#include "formats/profile/imported.h"

#define SYMBOL_PUNCTUATION "_$.:<>(),*&~[]{}+-!=|^%#/ "

/* What async-profiler puts in place of a stack that it could not walk. */
static const char *const walk_failures[] = {
	"no_Java_frame",
	"no_class_load",
	"GC_active",
	"unknown_not_Java",
	"not_walkable_not_Java",
	"unknown_Java",
	"not_walkable_Java",
	"unknown_state",
	"thread_exit",
	"deopt",
	"safepoint",
	"skipped",
	"frame_buffer_overflow",
	"storage_overflow",
};

/* jdiag's own reasons for a broken stack that contain a word which is not on the allow-list. */
static const char *const own_reasons[] = {
	"at a safepoint",
	"deoptimising",
	"during garbage collection",
	"Java frames not walked",
	"not walkable outside Java",
	"not walked",
	"thread exiting",
	"unknown frame outside Java",
};

static bool is_library(struct span text)
{
	return span_search(text, ".so.") || span_take_last(&text, ".so") ||
	       span_equals(text, "vdso") || span_equals(text, "kernel.kallsyms");
}

static bool is_walk_failure(struct span text)
{
	return span_is_one_of(text, walk_failures, COUNT_OF(walk_failures));
}

string_id imported_broken_reason(struct model *model, struct span text)
{
	bool is_known =
		is_walk_failure(text) || span_is_one_of(text, own_reasons, COUNT_OF(own_reasons));
	return model_intern_span(model, is_known ? STRING_TRUSTED : STRING_DUMP_PHRASE, text);
}

static bool take_brackets(struct span *text)
{
	struct span inner = *text;
	if (!span_take(&inner, "[") || !span_take_last(&inner, "]"))
		return false;
	*text = inner;
	return true;
}

bool imported_is_bracketed_frame(struct span text)
{
	return take_brackets(&text) &&
	       (span_equals(text, "unknown") || span_equals(text, "truncated") ||
		span_equals(text, FRAME_OMITTED_NAME) || span_starts_with(text, "broken: ") ||
		span_starts_with(text, FRAME_CANDIDATE_PREFIX) || is_walk_failure(text) ||
		is_library(text));
}

/* perf brackets the name of any file that has no symbols. */
static struct frame bracketed_frame(struct model *model, struct span inner, bool is_root)
{
	if (span_equals(inner, "unknown"))
		return (struct frame){.kind = FRAME_NATIVE};
	if (span_equals(inner, "truncated"))
		return (struct frame){.kind = FRAME_TRUNCATED};
	if (span_equals(inner, FRAME_OMITTED_NAME))
		return (struct frame){.kind = FRAME_OMITTED};
	if (span_take(&inner, "broken: ") || (is_root && is_walk_failure(inner)))
		return (struct frame){.kind = FRAME_BROKEN,
				      .name = imported_broken_reason(model, inner)};
	struct frame frame;
	struct span method = inner;
	if (span_take(&method, FRAME_CANDIDATE_PREFIX) &&
	    imported_java_frame(model, method, true, &frame)) {
		frame.kind = FRAME_CANDIDATE;
		return frame;
	}
	return (struct frame){.kind = FRAME_NATIVE,
			      .module = model_intern_span(model, STRING_PATH, inner)};
}

/* A slash is valid in Go's "net/http.Serve", and a space in C++'s "f(char const*) const". */
static bool is_symbol(struct span text)
{
	static const char *const stubs[] = {"itable stub", "vtable stub", "I2C/C2I adapters"};
	if (span_is_one_of(text, stubs, COUNT_OF(stubs)))
		return true;
	if (!span_is_alnum_or(text, SYMBOL_PUNCTUATION))
		return span_take_last(&text, "@plt") && span_is_alnum_or(text, "_");
	const char *slash = span_find_last(text, '/');
	if (slash)
		return isalpha((unsigned char)*text.at) && !span_find(text, ' ') &&
		       !span_find(text, ':') && !span_find(text, '=') &&
		       span_find((struct span){slash, text.end}, '.');
	if (span_find(text, ' ') || span_find(text, '='))
		return span_search(text, "::") || span_starts_with(text, "operator");
	return true;
}

/* Removes the frame type suffix, as in "read_[k]", and returns its letter or 0. */
static char take_type_suffix(struct span *name)
{
	size_t length = span_length(*name);
	if (length <= strlen("_[k]") || memcmp(name->end - 4, "_[", 2) != 0 || name->end[-1] != ']')
		return 0;
	name->end -= 4;
	return name->end[2];
}

static enum string_kind kind_of_native_name(struct span name, bool is_root)
{
	bool is_surely_code = span_starts_with(name, "_") || span_search(name, "::");
	if (is_symbol(name) && (!is_root || is_surely_code))
		return STRING_SYMBOL;
	if (!is_root) /* such as a script's function with its path */
		return STRING_SOURCE_FILE;
	return span_length(name) == STRING_KERNEL_NAME_BYTES ? STRING_KERNEL_NAME
							     : STRING_THREAD_NAME;
}

struct frame imported_frame(struct model *model, struct span name, enum frame_hint hint)
{
	char type_letter = take_type_suffix(&name);
	bool is_root = hint == HINT_ROOT && !type_letter;
	if (span_is_empty(name))
		return (struct frame){.kind = FRAME_NATIVE};
	if (type_letter == 'k' && span_equals(name, "[kernel]"))
		return (struct frame){.kind = FRAME_KERNEL};
	if (take_brackets(&name))
		return bracketed_frame(model, name, is_root);
	struct frame frame;
	/* A Java package may be called "so". */
	if (is_library(name) && imported_java_frame(model, name, false, &frame))
		return frame;
	if (span_starts_with(name, "/") || is_library(name))
		return (struct frame){.kind = FRAME_NATIVE,
				      .module = model_intern_span(model, STRING_PATH, name)};

	/* Compiled, interpreted, or compiled by C1. An inlined frame ("i") may be native too. */
	bool is_of_the_jvm = type_letter == 'j' || type_letter == '0' || type_letter == '1';
	frame = (struct frame){.kind = is_of_the_jvm ? FRAME_STUB : FRAME_NATIVE};
	if (type_letter == 'k')
		frame.kind = FRAME_KERNEL;
	if (hint == HINT_NOT_JAVA || type_letter == 'k' ||
	    !imported_java_frame(model, name, hint == HINT_JAVA || is_of_the_jvm, &frame))
		frame.name = model_intern_span(model, kind_of_native_name(name, is_root), name);
	return frame;
}

thread_id imported_thread(struct model *model, struct span text)
{
	uint64_t tid = 0;
	struct span name = text;
	const char *equals = span_find_last(text, '=');
	struct span digits = {equals ? equals + 1 : text.end, text.end};
	if (span_take_number(&digits, 10, &tid) && span_equals(digits, "]")) {
		name.end = equals;
		span_take(&name, "[");
		span_take_last(&name, "tid");
		span_take_last(&name, " ");
	} else {
		tid = 0;
	}
	string_id id = model_intern_span(model, STRING_THREAD_NAME, name);
	return id || tid ? model_intern_thread(model, id, (uint32_t)tid) : 0;
}

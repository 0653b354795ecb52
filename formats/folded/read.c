#include <inttypes.h>
#include <stdio.h>

#include "formats/folded/folded.h"
#include "formats/import_limits.h"
#include "formats/profile/imported.h"

#define SAMPLE_LINES 200
#define MIN_GOOD_PER_BAD 4
#define CACHE_SLOTS 16384

struct reader {
	struct model *model;
	/* Most frames are repeats. The spans borrow from the input. */
	struct cached_frame {
		struct span text;
		frame_id frame;
	} cache[CACHE_SLOTS];
	frame_id frames[STACK_MAX_DEPTH]; /* of the current line, leaf first */
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Takes the number from the end of a line. flamegraph.pl allows it a fraction. */
static bool take_value(struct span *line, uint64_t *value)
{
	struct span digits = {line->end, line->end};
	while (digits.at > line->at && !is_blank(digits.at[-1]))
		digits.at--;
	struct span stack = span_trimmed((struct span){line->at, digits.at});
	if (span_is_empty(stack) || !span_take_number(&digits, 10, value) || *value >= INT64_MAX)
		return false;
	if (span_take(&digits, ".") && !span_is_empty(digits)) {
		*value += *digits.at >= '5';
		while (!span_is_empty(digits) && *digits.at >= '0' && *digits.at <= '9')
			digits.at++;
	}
	*line = stack;
	return span_is_empty(digits);
}

static bool is_comment(struct span line)
{
	return span_is_empty(line) || span_starts_with(line, "# ") || span_equals(line, "#") ||
	       span_starts_with(line, "```");
}

/* Counts of the kinds of line at the start of a file. */
struct line_stats {
	unsigned stacks;
	unsigned others;
	unsigned definite_stacks; /* stacks that cannot be a line of a table or a log */
	unsigned with_two_values;
};

static struct line_stats sample_first_lines(struct span text)
{
	struct line_stats stats = {0};
	while (!span_is_empty(text) && stats.stacks + stats.others < SAMPLE_LINES) {
		struct span line = span_take_line(&text);
		uint64_t value;
		if (is_comment(line))
			continue;
		/* Prose has a space after its semicolons. */
		if (!take_value(&line, &value) || span_search(line, "; ")) {
			stats.others++;
			continue;
		}
		stats.stacks++;
		stats.definite_stacks +=
			span_find(line, ';') ||
			(span_find(line, '.') && span_is_alnum_or(line, "._$/<>[]") &&
			 (*line.at < '0' || *line.at > '9'));
		stats.with_two_values += take_value(&line, &value);
	}
	return stats;
}

bool folded_recognise(struct span text)
{
	struct line_stats stats = sample_first_lines(text);
	/* One other line may be a title, or a last line that is cut off. */
	return stats.definite_stacks && stats.definite_stacks * MIN_GOOD_PER_BAD >= stats.stacks &&
	       (stats.others <= 1 || stats.stacks >= MIN_GOOD_PER_BAD * stats.others);
}

/* async-profiler's "[name tid=7]". The name may have semicolons, or have begun on another line. */
static bool take_numbered_thread(struct span *stack, struct span *thread)
{
	const char *found;
	for (struct span rest = *stack; (found = span_search(rest, "tid="));) {
		rest.at = found + strlen("tid=");
		uint64_t tid;
		if (!span_take_number(&rest, 10, &tid) || !span_take(&rest, "]"))
			continue;
		*thread = (struct span){stack->at, rest.at};
		if (span_is_empty(rest) || span_take(&rest, ";")) {
			*stack = rest;
			return true;
		}
	}
	return false;
}

/* perf's "name-4711/4712", in which the process id may be "?". */
static thread_id read_perf_thread(struct model *model, struct span root)
{
	const char *dash = span_find_last(root, '-');
	struct span ids = {dash ? dash + 1 : root.end, root.end};
	uint64_t pid, tid = 0;
	bool is_unknown = span_take(&ids, "?");
	if (!is_unknown && !span_take_number(&ids, 10, &pid))
		return 0;
	bool has_tid = span_take(&ids, "/") && span_take_number(&ids, 10, &tid);
	if (!span_is_empty(ids) || !(is_unknown || has_tid))
		return 0;
	string_id name = strings_intern(&model->strings, STRING_KERNEL_NAME, root.at,
					(size_t)(dash - root.at));
	return model_intern_thread(model, name, (uint32_t)tid);
}

/*
 * A thread's "[name]" may contain semicolons. No part of it may be read as a frame, because frames
 * are redacted less.
 */
static struct span take_root(struct span *stack)
{
	const char *closing = span_search(*stack, "];");
	struct span root = span_take_until(stack, ';');
	if (closing && span_starts_with(root, "[") && !span_find(root, ']')) {
		root.end = closing + 1;
		stack->at = closing + 2;
	}
	return root;
}

/* Returns whether the stack began with a thread. */
static bool take_thread(struct model *model, struct span *stack, thread_id *thread)
{
	struct span rest = *stack, root;
	if (take_numbered_thread(stack, &root)) {
		*thread = imported_thread(model, root);
		return true;
	}
	root = take_root(&rest);
	if (imported_is_bracketed_frame(root))
		return false;
	if (span_take(&root, "[") && span_take_last(&root, "]"))
		*thread = span_equals(root, "unnamed thread") ? 0 : imported_thread(model, root);
	else if (!(*thread = read_perf_thread(model, root)))
		return false;
	*stack = rest;
	return true;
}

static frame_id frame_of(struct model *model, struct span text, enum frame_hint hint)
{
	struct frame frame = imported_frame(model, text, hint);
	return model_intern_frame(model, &frame);
}

static frame_id cached_frame_of(struct reader *reader, struct span text)
{
	size_t length = span_length(text);
	struct cached_frame *slot = &reader->cache[table_hash(text.at, length) % CACHE_SLOTS];
	if (!slot->frame || span_length(slot->text) != length ||
	    memcmp(slot->text.at, text.at, length) != 0)
		*slot = (struct cached_frame){text, frame_of(reader->model, text, HINT_NONE)};
	return slot->frame;
}

/* A raw perf map writes a method as "Lpkg/Class;::method". */
static struct span take_frame(struct span *stack)
{
	struct span frame = span_take_until(stack, ';');
	if (span_starts_with(*stack, "::"))
		frame.end = span_take_until(stack, ';').end;
	return frame;
}

/* The leaf is the class of the objects, or the kind of resource. */
static int read_retention_path(struct model *model, struct span text, struct sample *sample,
			       struct error *err)
{
	span_take(&text, "[unnamed thread];");
	span_take(&text, "[unknown];"); /* the empty path */
	for (size_t depth = 0; !span_is_empty(text); depth++) {
		if (depth == STACK_MAX_DEPTH)
			return import_error_too_deep(err);
		struct span name = span_take_until(&text, ';');
		bool is_leaf = span_is_empty(text);
		if (is_leaf && profile_is_of_resources(sample->profile)) {
			sample->subject = imported_subject(model, sample->profile, name);
			break;
		}
		struct frame frame = imported_retention_step(model, name);
		if (is_leaf && frame.kind == FRAME_ELEMENT)
			sample->subject = frame.class_name;
		else
			sample->stack = model_push_frame(model, sample->stack,
							 model_intern_frame(model, &frame));
	}
	return 0;
}

static int read_stack(struct reader *reader, struct span text, struct sample *sample,
		      struct error *err)
{
	struct model *model = reader->model;
	if (profile_kinds[sample->profile].is_heap_walk)
		return read_retention_path(model, text, sample, err);
	bool has_thread = take_thread(model, &text, &sample->thread);
	size_t depth = 0;
	for (struct span rest = text; !span_is_empty(rest); take_frame(&rest))
		if (++depth > IMPORT_MAX_DEPTH)
			return import_error_too_deep(err);
	stack_id root = 0;
	if (depth > STACK_MAX_DEPTH) {
		root = model_truncated_root(model);
		for (; depth >= STACK_MAX_DEPTH; depth--)
			take_frame(&text);
	}
	for (size_t i = depth; i--;) {
		struct span name = take_frame(&text);
		bool is_root = !root && i == depth - 1 &&
			       (!has_thread || imported_is_bracketed_frame(name));
		reader->frames[i] =
			is_root ? frame_of(model, name, HINT_ROOT) : cached_frame_of(reader, name);
	}
	sample->stack = model_intern_counted_stack(model, root, reader->frames, depth,
						   (uint64_t)sample->weight);
	return 0;
}

static void report_skipped_lines(struct model *model, enum profile_kind kind, uint64_t count,
				 uint64_t first)
{
	char message[128];
	snprintf(message, sizeof message,
		 "skipped %" PRIu64 " line%s with no stack and count, from line %" PRIu64, count,
		 count == 1 ? "" : "s", first);
	model_add_outcome(model, profile_name(kind), OUTCOME_PARTIAL, message,
			  "check whether the file is cut off, or has other output in it");
}

int folded_read(struct span text, enum profile_kind kind, struct raw_capture *raw,
		struct error *err)
{
	struct model *model = &raw->model;
	struct line_stats stats = sample_first_lines(text);
	if (stats.stacks && stats.with_two_values == stats.stacks)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"give one of the two profiles that it was made from",
			"the folded stacks have two counts each, as in a differential profile");
	AUTO_FREE struct reader *reader = calloc(1, sizeof *reader);
	if (!reader)
		return error_no_memory(err);
	reader->model = model;
	bool is_counted = !profile_kinds[kind].is_heap_walk;
	if (imported_begin_profile(model, kind, is_counted, err) < 0)
		return -1;

	uint64_t others = 0, first_other = 0;
	for (uint64_t number = 1, value; !span_is_empty(text); number++) {
		struct span line = span_take_line(&text);
		if (is_comment(line))
			continue;
		if (!take_value(&line, &value)) {
			first_other = others++ ? first_other : number;
			continue;
		}
		struct sample sample = {.profile = (uint8_t)kind, .weight = (int64_t)value};
		if (read_stack(reader, line, &sample, err) < 0 ||
		    imported_add_sample(model, sample, is_counted ? value : 0, err) < 0)
			return error_prefix(err, "line %" PRIu64, number);
	}
	if (others)
		report_skipped_lines(model, kind, others, first_other);
	return 0;
}

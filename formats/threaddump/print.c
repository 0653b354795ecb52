#include <inttypes.h>

#include "core/clock.h"
#include "core/text.h"
#include "formats/threaddump/thread_names.h"
#include "formats/threaddump/threaddump.h"

#define LOCK_LINE_MIN_BYTES 32

/* Where a frame's line is in `frame_lines`; empty until the frame is first printed. */
struct line_location {
	uint32_t offset;
	uint32_t length;
};

struct stack_use {
	stack_id stack; /* the key */
	uint32_t threads;
	uint32_t number; /* 0 until it is printed */
};

struct printer {
	const struct model *model;
	const struct dump *dump;
	bool escaped;
	struct sink *sink;
	struct buffer out;
	struct buffer frame_lines;
	struct line_location *locations; /* by frame id */
	struct table stack_uses;	 /* empty unless shared stacks are printed once */
	bool has_shared_stacks;
	uint32_t numbered_stacks;
};

static const char *name_of(const struct printer *printer, uint32_t index)
{
	const struct model *model = printer->model;
	thread_id thread = model_dump_thread(model, printer->dump, index)->thread;
	return model_text(model, model_thread(model, thread)->name);
}

static void print_name(struct printer *printer, uint32_t index)
{
	thread_name_print(name_of(printer, index), printer->escaped, &printer->out);
}

static void print_banner(struct printer *printer)
{
	const struct dump *dump = printer->dump;
	struct buffer *out = &printer->out;
	int64_t unix_ns = dump->local_seconds * NS_PER_SECOND;
	if (!unix_ns && printer->model->started_unix_ns)
		unix_ns = printer->model->started_unix_ns + dump->time_ns;
	if (unix_ns) {
		char stamp[CLOCK_TEXT_BYTES];
		clock_format_utc(unix_ns, stamp);
		buffer_printf(out, "%.10s %.8s\n", stamp, stamp + strlen("YYYY-MM-DDT"));
	}
	buffer_append_text(out, dump->vm ? TEXT_BANNER " " : TEXT_BANNER);
	text_append_printable(out, model_text(printer->model, dump->vm));
	buffer_append_text(out, ":\n\n");

	for (uint32_t i = 0; i < dump->thread_count && !printer->escaped; i++)
		printer->escaped = thread_name_needs_escapes(name_of(printer, i));
	if (printer->escaped)
		buffer_append_text(out, TEXT_ESCAPES "\n\n");
	if (printer->has_shared_stacks)
		buffer_append_text(out, TEXT_SHARED_STACKS "\n\n");
}

static const struct line_location *frame_line(struct printer *printer, frame_id frame)
{
	struct line_location *location = &printer->locations[frame];
	struct buffer *lines = &printer->frame_lines;
	if (!location->length) {
		location->offset = (uint32_t)lines->length;
		frame_print(printer->model, frame, lines);
		location->length = (uint32_t)lines->length - location->offset;
	}
	return location;
}

static void print_frame(struct printer *printer, frame_id frame)
{
	const struct line_location *line = frame_line(printer, frame);
	buffer_append(&printer->out, buffer_text(&printer->frame_lines) + line->offset,
		      line->length);
}

/* Without `has_frames` it prints only the locks, each with the number of its frame. */
static void print_stack(struct printer *printer, const struct dump_thread *thread, bool mounted,
			bool has_frames)
{
	const struct model *model = printer->model;
	stack_id stack = mounted ? thread->mounted_stack : thread->stack;
	uint32_t next_lock = 0, depth = 0, number = 0;
	do {
		const struct stack_node *node = model_stack(model, stack);
		if (stack && has_frames)
			print_frame(printer, node->frame);
		const struct frame *frame = model_frame(model, node->frame);
		depth +=
			frame->kind == FRAME_OMITTED && frame->line > 0 ? (uint32_t)frame->line : 0;
		number += stack && frame_line(printer, node->frame)->length;
		stack = node->parent;
		for (; next_lock < thread->lock_count; next_lock++) {
			const struct dump_lock *lock = model_dump_lock(model, thread, next_lock);
			if (lock->mounted != mounted || lock->kind == LOCK_SYNCHRONIZER)
				continue;
			if (lock->depth > depth && stack)
				break;
			if (!has_frames && number > 1)
				buffer_printf(&printer->out, "\t" TEXT_IN_FRAME "%u]", number);
			lock_print(model, lock, &printer->out);
		}
		depth++;
	} while (stack && (has_frames || next_lock < thread->lock_count));
}

static void print_stack_or_number(struct printer *printer, const struct dump_thread *thread,
				  bool mounted)
{
	stack_id stack = mounted ? thread->mounted_stack : thread->stack;
	struct table *uses = &printer->stack_uses;
	struct stack_use *use = table_row(uses, table_find(uses, &stack));
	if (use && use->number) {
		buffer_printf(&printer->out, "\t" TEXT_SAME_STACK "%u]\n", use->number);
		print_stack(printer, thread, mounted, false);
		return;
	}
	if (use && use->threads > 1) {
		use->number = ++printer->numbered_stacks;
		buffer_printf(&printer->out, "\t" TEXT_STACK "%u, of %u threads]\n", use->number,
			      use->threads);
	}
	print_stack(printer, thread, mounted, true);
}

static void print_synchronizers(struct printer *printer, const struct dump_thread *thread)
{
	buffer_append_text(&printer->out, "   " TEXT_SYNCHRONIZERS "\n");
	bool any = false;
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(printer->model, thread, i);
		if (lock->kind == LOCK_SYNCHRONIZER) {
			lock_print(printer->model, lock, &printer->out);
			any = true;
		}
	}
	buffer_append_text(&printer->out, any ? "\n" : "\t" TEXT_NO_SYNCHRONIZERS "\n\n");
}

static void print_thread(struct printer *printer, uint32_t index)
{
	const struct model *model = printer->model;
	const struct dump_thread *thread = model_dump_thread(model, printer->dump, index);
	struct buffer *out = &printer->out;
	print_name(printer, index);
	header_print(model, printer->dump, thread, out);
	state_print(model, thread, out);
	if (thread->mounted_java_id)
		buffer_printf(out, "   " TEXT_CARRYING "%" PRIu64 "\n", thread->mounted_java_id);
	if (thread->task.method)
		compile_task_print(model, &thread->task, out);
	if (thread->flags & DUMP_THREAD_IDLE_COMPILER)
		buffer_append_text(out, "   " TEXT_IDLE_COMPILER "\n");

	print_stack_or_number(printer, thread, false);
	if (thread->mounted_stack) {
		buffer_printf(out, "   " TEXT_MOUNTED "%" PRIu64 "\n", thread->mounted_java_id);
		print_stack_or_number(printer, thread, true);
	}
	buffer_append_byte(out, '\n');
	if (thread->flags & DUMP_THREAD_LISTS_SYNCHRONIZERS)
		print_synchronizers(printer, thread);
}

static void print_wait(struct printer *printer, const struct dump_wait *wait)
{
	struct buffer *out = &printer->out;
	print_name(printer, wait->waiter);
	buffer_append_text(out, ":\n  ");
	if (wait->kind == WAIT_RAW_MONITOR) {
		buffer_printf(out, TEXT_WAIT_RAW_MONITOR "0x%016" PRIx64, wait->monitor);
	} else {
		if (wait->kind == WAIT_SYNCHRONIZER)
			buffer_printf(out, TEXT_WAIT_SYNCHRONIZER "0x%016" PRIx64 ", (a ",
				      wait->object);
		else
			buffer_printf(out,
				      TEXT_WAIT_MONITOR "0x%016" PRIx64 " (object 0x%016" PRIx64
							", a ",
				      wait->monitor, wait->object);
		text_append_printable(out, model_text(printer->model, wait->class_name));
		buffer_append_byte(out, ')');
	}
	buffer_append_text(out, wait->kind == WAIT_JNI_MONITOR ? "\n  " TEXT_IN_JNI : ",\n  ");
	buffer_append_text(out, TEXT_HELD_BY);
	if (wait->holder == TABLE_NONE)
		buffer_append_text(out, TEXT_UNKNOWN_HOLDER "0x0000000000000000");
	else
		print_name(printer, wait->holder);
	buffer_append_byte(out, '\n');
}

/* Prints the steps from `first` to before `end`. */
static int print_deadlock(struct printer *printer, uint32_t first, uint32_t end, struct error *err)
{
	const struct model *model = printer->model;
	const struct dump *dump = printer->dump;
	struct buffer *out = &printer->out;
	buffer_append_text(out, "\n" TEXT_DEADLOCK "\n=============================\n");
	for (uint32_t i = first; i < end; i++) {
		print_wait(printer, model_dump_wait(model, dump, i));
		if (i + 1 == end || !(dump->flags & DUMP_NO_GAPS_IN_REPORT))
			buffer_append_byte(out, '\n');
	}
	buffer_append_text(out, TEXT_DEADLOCK_STACKS
			   "\n===================================================\n");
	for (uint32_t i = first; i < end; i++) {
		uint32_t waiter = model_dump_wait(model, dump, i)->waiter;
		print_name(printer, waiter);
		buffer_append_text(out, ":\n");
		print_stack(printer, model_dump_thread(model, dump, waiter), false, true);
		if (sink_drain_when_full(printer->sink, out, err) < 0)
			return -1;
	}
	return 0;
}

static int print_trailer(struct printer *printer, struct error *err)
{
	const struct dump *dump = printer->dump;
	struct buffer *out = &printer->out;
	if (dump->flags & DUMP_HAS_WEAK_REFS)
		buffer_printf(out, TEXT_JNI "refs: %u, weak refs: %u\n\n", dump->jni_refs,
			      dump->jni_weak_refs);
	else if (dump->flags & DUMP_HAS_JNI_REFS)
		buffer_printf(out, TEXT_JNI "references: %u\n\n", dump->jni_refs);

	for (uint32_t deadlock = 0, end = 0; deadlock < dump->deadlock_count; deadlock++) {
		uint32_t first = end;
		while (end < dump->wait_count &&
		       model_dump_wait(printer->model, dump, end)->deadlock == deadlock)
			end++;
		if (print_deadlock(printer, first, end, err) < 0)
			return -1;
	}
	if (dump->deadlock_count)
		buffer_printf(out, "\nFound %u deadlock%s.\n\n", dump->deadlock_count,
			      dump->deadlock_count == 1 ? "" : "s");
	if (dump->flags & DUMP_CUT_OFF)
		buffer_append_text(out, TEXT_CUT_OFF "\n\n");
	if (dump->withheld_lines)
		buffer_printf(out, TEXT_WITHHELD "%u\n\n", dump->withheld_lines);
	return 0;
}

static int print_dump(struct printer *printer, struct error *err)
{
	print_banner(printer);
	for (uint32_t i = 0; i < printer->dump->thread_count; i++) {
		print_thread(printer, i);
		if (sink_drain_when_full(printer->sink, &printer->out, err) < 0)
			return -1;
	}
	if (print_trailer(printer, err) < 0 || buffer_check(&printer->frame_lines, err) < 0)
		return -1;
	return sink_drain(printer->sink, &printer->out, err);
}

/* A stack that does not fit in the table is printed in full. */
static void count_use(struct printer *printer, stack_id stack)
{
	if (!stack)
		return;
	struct table *uses = &printer->stack_uses;
	struct stack_use *use =
		table_row(uses, table_intern(uses, &(struct stack_use){.stack = stack}));
	if (use && ++use->threads > 1)
		printer->has_shared_stacks = true;
}

static int print(const struct capture *capture, uint32_t index, bool is_compact, struct sink *sink,
		 struct error *err)
{
	const struct model *model = capture_model(capture);
	AUTO_FREE struct line_location *locations =
		calloc(model_frame_count(model), sizeof *locations);
	if (!locations)
		return error_no_memory(err);
	struct printer printer = {.model = model,
				  .dump = model_dump(model, index),
				  .sink = sink,
				  .locations = locations,
				  .stack_uses = table_of(sizeof(struct stack_use), sizeof(stack_id),
							 DUMP_THREADS_MAX_ROWS)};
	for (uint32_t i = 0; is_compact && i < printer.dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(model, printer.dump, i);
		count_use(&printer, thread->stack);
		count_use(&printer, thread->mounted_stack);
	}
	int result = print_dump(&printer, err);
	buffer_deinit(&printer.out);
	buffer_deinit(&printer.frame_lines);
	table_deinit(&printer.stack_uses);
	return result;
}

/* `sizes` has the result for each stack that was already measured. */
static uint64_t stack_bytes(struct printer *printer, uint64_t *sizes, stack_id stack)
{
	const struct model *model = printer->model;
	uint64_t bytes = 0;
	stack_id known = stack;
	for (; known && !sizes[known]; known = model_stack(model, known)->parent)
		bytes += frame_line(printer, model_stack(model, known)->frame)->length;
	bytes += sizes[known];
	for (stack_id at = stack; at != known; at = model_stack(model, at)->parent) {
		sizes[at] = bytes;
		bytes -= frame_line(printer, model_stack(model, at)->frame)->length;
	}
	return sizes[stack];
}

/* Counts what can be printed many times although it is stored once: frames and locks. */
static uint64_t dump_bytes(struct printer *printer, uint64_t *sizes, const struct dump *dump)
{
	const struct model *model = printer->model;
	uint64_t bytes = 0;
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(model, dump, i);
		bytes += stack_bytes(printer, sizes, thread->stack) +
			 stack_bytes(printer, sizes, thread->mounted_stack);
	}
	for (uint32_t i = 0; i < dump->wait_count; i++) {
		const struct dump_thread *thread =
			model_dump_thread(model, dump, model_dump_wait(model, dump, i)->waiter);
		bytes += stack_bytes(printer, sizes, thread->stack) +
			 (uint64_t)thread->lock_count * LOCK_LINE_MIN_BYTES;
	}
	return bytes;
}

/* Prints the selected dumps from `first` to before `end`, unless they are too large together. */
static int print_in_full(const struct capture *capture, uint32_t first, uint32_t end,
			 const bool *selected, struct sink *sink, struct error *err)
{
	const struct model *model = capture_model(capture);
	AUTO_FREE struct line_location *locations =
		calloc(model_frame_count(model), sizeof *locations);
	AUTO_FREE uint64_t *sizes = calloc(model_stack_count(model), sizeof *sizes);
	if (!locations || !sizes)
		return error_no_memory(err);
	struct printer measurer = {.model = model, .locations = locations};
	uint64_t bytes = 0;
	for (uint32_t i = first; i < end; i++)
		if (!selected || selected[i])
			bytes += dump_bytes(&measurer, sizes, model_dump(model, i));
	buffer_deinit(&measurer.frame_lines);
	if (bytes > THREADDUMP_MAX_PRINTED_BYTES)
		return error_set(
			err, ERROR_LIMIT,
			"use 'jdiag report' without --format, for a summary of the threads",
			"the thread dumps would be %" PRIu64
			" GiB of text, which is over the limit of %" PRIu64 " GiB",
			((bytes - 1) >> 30) + 1, THREADDUMP_MAX_PRINTED_BYTES >> 30);
	for (uint32_t i = first; i < end; i++)
		if ((!selected || selected[i]) && print(capture, i, false, sink, err) < 0)
			return -1;
	return 0;
}

int threaddump_print(const struct capture *capture, uint32_t index, struct sink *sink,
		     struct error *err)
{
	return print_in_full(capture, index, index + 1, NULL, sink, err);
}

int threaddump_print_all(const struct capture *capture, const bool *selected, struct sink *sink,
			 struct error *err)
{
	return print_in_full(capture, 0, model_dump_count(capture_model(capture)), selected, sink,
			     err);
}

int threaddump_print_compact(const struct capture *capture, uint32_t index, struct sink *sink,
			     struct error *err)
{
	return print(capture, index, true, sink, err);
}

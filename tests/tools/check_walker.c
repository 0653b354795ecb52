/*
 * Usage: check_walker PID SECONDS
 * Takes CPU samples with AsyncGetCallTrace and has the stack walker read the same stacks. Prints
 * the pairs whose Java frames differ, and then "SAMPLES n SAME_METHODS n SAME_LINES n".
 */
#include <stdio.h>

#include "collectors/collect.h"
#include "core/clock.h"
#include "helper/server.h"

struct tally {
	unsigned samples, same_methods, same_lines;
};

static stack_id java_part(const struct model *model, stack_id stack)
{
	while (stack && model_frame(model, model_stack(model, stack)->frame)->kind != FRAME_JAVA)
		stack = model_stack(model, stack)->parent;
	return stack;
}

static void print_stack(const struct model *model, const char *label, stack_id stack)
{
	AUTO_BUFFER struct buffer text = {0};
	for (; stack; stack = model_stack(model, stack)->parent) {
		frame_id frame = model_stack(model, stack)->frame;
		model_append_frame_name(model, frame, &text);
		buffer_printf(&text, ":%d ", model_frame(model, frame)->line);
	}
	printf("%s %s\n", label, buffer_text(&text));
}

static size_t java_depth(const struct model *model, stack_id stack)
{
	size_t depth = 0;
	for (stack = java_part(model, stack); stack;
	     stack = java_part(model, model_stack(model, stack)->parent))
		depth++;
	return depth;
}

static void compare(void *context, const struct model *model, stack_id agct, stack_id walked)
{
	struct tally *tally = context;
	bool same_methods = true, same_lines = true;
	stack_id a = java_part(model, agct), b = java_part(model, walked);

	/* In a loop with no PcDesc, AGCT guesses the inlined frames. Only their callers must agree.
	 */
	bool has_candidates =
		model_frame(model, model_stack(model, walked)->frame)->kind == FRAME_CANDIDATE;
	for (size_t certain = java_depth(model, b);
	     has_candidates && java_depth(model, a) > certain;)
		a = java_part(model, model_stack(model, a)->parent);
	while (a || b) {
		const struct frame *one = model_frame(model, model_stack(model, a)->frame);
		const struct frame *other = model_frame(model, model_stack(model, b)->frame);
		same_methods &= one->class_name == other->class_name && one->name == other->name;
		same_lines &= one->file == other->file && one->line == other->line;
		a = java_part(model, model_stack(model, a)->parent);
		b = java_part(model, model_stack(model, b)->parent);
	}
	tally->samples++;
	tally->same_methods += same_methods;
	tally->same_lines += same_methods && same_lines;
	if (!same_methods || has_candidates) {
		print_stack(model, "agct  ", agct);
		print_stack(model, "walker", walked);
	}
}

int main(int argc, char **argv)
{
	int status = helper_server_main(argc, argv);
	if (status >= 0)
		return status;

	struct tally tally = {0};
	struct error err;
	struct collect_request request = {.engine = ENGINE_AGCT,
					  .cpu_budget_percent = 100,
					  .stop_fd = -1,
					  .cross_check = compare,
					  .context = &tally};
	if (argc != 3 || collect_choose_pid(argv[1], &request.pid, &(bool){false}, &err) < 0 ||
	    !clock_parse_duration(argv[2], &request.duration_ns))
		return 2;
	request.profiles[PROFILE_CPU] =
		(struct profile_request){request.duration_ns, NS_PER_MS, .named = true};

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	if (collect_run(&request, &raw, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return 1;
	}
	printf("SAMPLES %u SAME_METHODS %u SAME_LINES %u\n", tally.samples, tally.same_methods,
	       tally.same_lines);
	return 0;
}
